import pytest

from treeplan.editing.quoting import is_replacement, may_quote
from treeplan.editing.wording import Wording

QUOTES = {
    "1299": ["$1,299.", "1299.00", "1.299,00 €", "1 299", "1'299", "EUR1299", "１２９９", "١٢٩٩", "about 1,300"],
    "1299.00": ["twelve ninety-nine", "one thousand two hundred and ninety-nine", "1.3k", "a grand", "MCCXCIX"],
    "12": ["Twelve rooms", "a dozen", "the twelfth", "12th", "12.0", "XII", "10-12", "3x12cm"],
    "$12.50": ["12.5", "12,50", "under 13", "1250 cents", "twelve fifty", "12½"],
    "1.5": ["1500 g", "one and a half", "1½"],
    "0.25": ["25%", "a quarter"],
    "25": ["twenty-five", "the twenty-fifth"],
    "2000000": ["2m", "two million", "2,000,000"],
    "1987": ["the 1980s", "'87", "the eighties", "nineteen eighty-seven"],
    "1998-06-12": ["since 1998", "in June", "Jun", "the 12th", "06/98", "the nineties", "a Friday", "that summer"],
    "12/06/1998": ["in December", "in June"],
    "1998-06-12 21:30:00": ["at 9 pm"],
}
OTHERS = {
    "1299": ["A snug place.", "One of the best, for two.", "Sleeps 4, and open since 1920.", "5 out of 5", "24/7"],
    "120": ["Sleeps 12.", "Rated 4.5", "The first of three."],
    "1998-06-12": ["Sleeps 6.", "Costs 1,299.", "A junction."],
}


@pytest.mark.parametrize(("texts", "expected"), [(QUOTES, True), (OTHERS, False)])
def test_a_number_or_a_date_is_found_in_any_spelling(texts, expected):
    pairs = [(value, text) for value in texts for text in texts[value]]
    assert [(value, text) for value, text in pairs if may_quote(text, value, (), is_english=True) != expected] == []


def test_the_models_own_spelling_counts_and_other_languages_are_doubted():
    assert may_quote("A Lone room.", "1", ["lone"], is_english=True)
    found = [may_quote("Zwölf, im Juni.", value, (), is_english=False) for value in ("12", "1998-06-12", "12.99")]
    assert found == [True, True, False]


def test_only_a_like_number_or_a_date_replaces_one():
    like = "12>13.5", "$84.50>$90", "1,299>999", "12 kg>13 kg", "-3>-4", "1998-06-12>2001-02-03 09:30:00"
    unlike = "12>0", "0.00>3", "12>-1", "$12>€13", "12 kg>13 g", "12>1998-06-12", "1998-06-12>0000-00-00", "A1>A2"
    unlike += "12>twelve", "5 out of 5>3 out of 5", "1998-06-12>1970-01-01", "1998-06-12>1998-02-30", "3>" + "9" * 999
    assert [pair for pair in (*like, *unlike) if is_replacement(*pair.split(">"))] == list(like)


def wording(marked):
    """Values stand between bars."""
    text, spans = "", []
    for place, piece in enumerate(marked.split("|")):
        spans += [(len(text), len(text) + len(piece))] * (place % 2)
        text += piece
    return Wording(text, spans)


@pytest.mark.parametrize(
    ("first", "second", "is_same"),
    [
        ("|Heron| is a |pub|.", "|The Old Mill| is an |inn and hotel|.", True),
        ("The |Heron| serves |Thai| food.", "|A Mill| serves |street food|.", True),
        ("It is near |Ely|. It is old.", "It is near |Yum!| It is old.", True),
        ("|鷺|は|居酒屋|です。", "|川獺|は|宿|です。", True),
        ("|Heron| is a |pub|.", "|Heron| is a |pub| near |Ely|.", False),
        ("|Heron| is near the |Ely|.", "|Heron| is near |Ely|.", False),
        ("|Heron| is not cheap.", "|Heron| is cheap.", False),
    ],
)
def test_a_wording_is_a_text_with_its_values_blanked(first, second, is_same):
    assert wording(first).is_same(wording(second)) == wording(second).is_same(wording(first)) == is_same
