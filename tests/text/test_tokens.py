import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from treeplan.text.spelling import DAY, MONTH, YEAR, Spelling
from treeplan.text.tokens import join, piece, split, tokenize

TRICKY = st.text(alphabet=" \n\u00a0<>.,-−(1a東ก\u0301'")


@settings(derandomize=True, max_examples=600, deadline=None)
@given(st.text() | TRICKY)
def test_joining_the_tokens_gives_the_text_back(text):
    assert join(tokenize(text)) == text


@settings(derandomize=True, max_examples=200, deadline=None)
@given(st.text() | TRICKY)
def test_split_finds_the_same_tokens_and_where_they_stand(text):
    words, ends = split(text)
    assert (
        words
        == [piece(token)[0] for token in tokenize(text)]
        == [text[end - len(word) : end] for word, end in zip(words, ends, strict=True)]
    )


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("£20-25", ["£", "20", "-", "25"]),
        ("from -5 to 1,200.50.", ["from", "-5", "to", "1,200.50", "."]),
        ("मसाला घर", ["मसाला", "घर"]),
        ("東屋で", ["東", "屋", "で"]),
        ("<unknown>", ["<", "unknown", ">"]),
    ],
)
def test_words_and_numbers_stay_whole(text, words):
    assert split(text)[0] == words


@pytest.mark.parametrize(
    ("spelling", "value", "spelled"),
    [
        (Spelling(boolean=True), "False", "no"),
        (Spelling(boolean=True), "1", "yes"),
        (Spelling(boolean=True), "on Sundays", "on Sundays"),
        (Spelling(thousands=","), "-1234567.5", "-1,234,567.5"),
        (Spelling(thousands=".", point=","), "1234.50", "1.234,50"),
        (Spelling(thousands=","), "02134", "02134"),
        (Spelling(date=[DAY, " ", MONTH, " ", YEAR], months={"04": "April"}), "1998-04-02", "2 April 1998"),
        (Spelling(date=[DAY, " ", MONTH, " ", YEAR], months={"04": "April"}), "1998-05-02", "1998-05-02"),
        (Spelling(date=[DAY, " ", MONTH, " ", YEAR], months={"04": "April"}), "1998-04-02T09:30", "1998-04-02T09:30"),
    ],
)
def test_respelling_never_changes_what_a_value_means(spelling, value, spelled):
    assert spelling.apply(value) == spelled
