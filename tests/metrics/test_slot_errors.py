import pytest

from benchmarks.slot_errors import find_matches, slot_errors

RECORD = {
    "name": "The Italian Job",
    "eatType": "pub",
    "food": "Peruvian",
    "priceRange": "less than £20",
    "familyFriendly": "no",
    "near": "St. Olaf's Café 東屋",
}
TEXT = "The Italian Job is a cheap pub near St. Olaf's Café 東屋. It serves Peruvian food and is not kid friendly."


def test_a_sound_text_has_a_match_for_each_attribute_and_no_error():
    assert slot_errors(RECORD, TEXT).total == 0
    assert {match.key: TEXT[match.start : match.end] for match in find_matches(RECORD, TEXT)} == RECORD | {
        "priceRange": "cheap",
        "familyFriendly": "not kid friendly",
    }


@pytest.mark.parametrize(
    ("old", "new", "kind", "keys"),
    [
        ("cheap ", "", "missing", ["priceRange"]),
        ("Italian Job", "Job", "missing", ["name"]),
        ("cheap", "high-priced", "wrong", ["priceRange"]),
        ("Peruvian", "Indian", "wrong", ["food"]),
        ("Peruvian", "Bolivian", "wrong", ["food"]),
        ("not kid", "kid", "wrong", ["familyFriendly"]),
        ("cheap", "cheap, highly rated riverside", "added", ["customer rating", "area"]),
        ("It serves", "It is cheap, serves", "repeated", ["priceRange"]),
    ],
)
def test_each_kind_of_error_is_told_apart(old, new, kind, keys):
    errors = slot_errors(RECORD, TEXT.replace(old, new))
    assert (getattr(errors, kind), errors.total) == (keys, len(keys))


def test_swapped_roles_and_an_invented_landmark_are_errors():
    assert slot_errors({"name": "Aromi", "near": "Cotto"}, "Cotto is near Aromi.").wrong == ["near"]
    assert slot_errors({"name": "Aromi"}, "Aromi is near Quarnby Cross.").added == ["near"]
