"""Slot errors in E2E texts, by patterns that share nothing with the product's own check.

    python benchmarks/slot_errors.py PREDICTIONS [--input RECORDS] [--ok-only] [--show N]

The rate is (missing + added + wrong + repeated attributes) / attributes. Names, landmarks and cuisines may be any text.
As in the E2E challenge's own count, a price or rating in words equals its band in figures: "cheap" is "less than £20".
"""

import argparse
import re
import sys
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from functools import lru_cache
from typing import NamedTuple

Record = Mapping[str, str] | Iterable[tuple[str, str]]


class Match(NamedTuple):
    """`text[start:end]` says that `key` is `value`."""

    key: str
    value: str
    start: int
    end: int


class SlotErrors(NamedTuple):
    """The keys with each kind of error, and the number of attributes in the record."""

    missing: list[str]
    added: list[str]
    wrong: list[str]
    repeated: list[str]
    slots: int

    @property
    def total(self) -> int:
        return len(self.missing) + len(self.added) + len(self.wrong) + len(self.repeated)


_BANDS = {
    "priceRange": {"less than £20": "cheap", "£20-25": "moderate", "more than £30": "high"},
    "customer rating": {"1 out of 5": "low", "3 out of 5": "average", "5 out of 5": "high"},
    "familyFriendly": {"true": "yes", "false": "no"},
}

# In the patterns, a space also matches a hyphen.
_LINK = r"(?: (?:is|are|of|in|at|as|the|a|an|being|to|be|it|only|just|very|quite|fairly|rather|pretty|on|range|\w+ly))"
_PRICE = r"(?:pric\w+|costs?|costing)"
_RATING = r"(?:ratings?|rated?|reviews?|reviewed|ranked|rankings?|satisfaction|scores?|feedback|approval)"
_BY_WHOM = r"(?: (?:by|for|from|customers|this|place|establishment|was|were|has|been))"
_RATERS = r"(?: (?:customers?'?s?|costumer|consumer|user|service|star|overall|average))"
_OF_FIVE = r" ?(?:out of|of|/|out|on) ?(?:a possible )?(?:5|five)"
_STARS = rf"(?:(?: stars?)?{_OF_FIVE}(?: stars?)?| stars?|(?= (?:customer )?rat))"
_YOUNG = r"(?:famil(?:y|ies)|kids?|child(?:ren)?s?)(?:'s)?"
_NOT = r"(?:not|non|no|never|cannot|\w+n'?t|unsuitable|without)"
_NEAR = r"(?:near(?:by| to| by)?|close (?:to|by)|next (?:door )?to|beside|opposite|not far from|adjacent to)"


def _priced(level: str) -> str:
    return (
        rf"(?:{level})(?: (?:range|end|ranged))? {_PRICE}(?: range)?"
        rf"|{_PRICE}{_LINK}{{0,5}} (?:{level})(?!{_RATERS}* {_RATING})"
    )


def _rated(level: str) -> str:
    return (
        rf"(?:{level}){_RATERS}{{0,3}} {_RATING}"
        rf"|(?:{_RATING}|rates|ranks?)(?:{_LINK}|{_BY_WHOM}){{0,5}} (?:{level})(?! {_PRICE})"
    )


def _starred(figure: str) -> str:
    return rf"(?<!£)(?:{figure}){_STARS}|{_RATING}{_LINK}{{0,3}} (?:{figure})(?!{_STARS})"


# Earlier patterns claim their characters first, so "not cheap" is never also "cheap".
_PATTERNS = [
    ("priceRange", "less than £20", r"(?:less th[ae][nt]|under|below|lower than|cheaper than|up to) £? ?(?:20|twenty)"
     r"|£?(?:20|twenty)(?: pounds)? (?:or|and) (?:less|under|below)"),
    ("priceRange", "£20-25", r"£?(?:20|twenty)(?: pounds)? ?(?:[-–]|to|and) ?£?(?:25|twenty five)"),
    ("priceRange", "more than £30", r"(?:more th[ae]n|over|above|higher than|upwards of|exceed\w*|from|at least"
     r"|start\w* at|greater than|excess of) £? ?(?:30|thirty)"
     r"|£?(?:30|thirty)(?: pounds)? (?:plus|(?:or|and) (?:more|up|over|above))"),
    ("customer rating", "1 out of 5", _starred("1|one")),
    ("customer rating", "3 out of 5", _starred("3|three")),
    ("customer rating", "other", _starred("[024]|two|four")),
    ("customer rating", "5 out of 5", _starred("5|five")),
    ("priceRange", "other", r"£ ?\d+"),
    ("customer rating", "low",
     _rated(r"low(?:ly|er)?|poor(?:ly)?|bad(?:ly)?|below average|not (?:very )?(?:well|highly)")),
    ("customer rating", "high",
     _rated(r"high(?:ly|er|est)?|well|great|excellent|top|perfect|outstanding|above average")
     + "|highly (?:recommended|regarded)"),
    ("customer rating", "average", _rated(r"average(?:ly)?|moderate(?:ly)?|medium|mid|decent|mediocre|okay")),
    ("priceRange", "cheap", _priced(r"low(?:ly|er)?|(?:below|less than|lower than) average")
     + r"|not (?:very |too )?expensive|(?<!not\s)cheap(?:ly|er)?|inexpensive|affordabl[ey]|budget"),
    ("priceRange", "high", _priced(r"high(?:ly|er)?|upper|(?:above|higher than|more than) average")
     + r"|not cheap|(?<!moderately\s)expensive|pricey|pricier|costly|high(?:er)? end|upscale"),
    ("priceRange", "moderate", _priced(r"moderate(?:ly)?|average(?:ly)?|mid|medium|middle|reasonabl[ey]|fair(?:ly)?")
     + r"|mid ?ranged?|moderately expensive"),
    ("familyFriendly", "no",
     rf"{_NOT}(?:{_LINK}| considered| known| for| good| suitable| friendly| open| allow| welcome"
     rf"| cater| accept| recommended| place| so| too| bring| your| offer| have| provide| suited){{0,4}} {_YOUNG}"
     rf"(?: friendly)?|{_YOUNG} (?:unfriendly|free|(?:are|is)(?: not|n't)"
     r"|not (?:allowed|welcome)|(?:are )?prohibited)"
     r"|adults?(?: only| oriented)?"),
    ("familyFriendly", "yes", rf"{_YOUNG}(?: ?friendly)?|all ages"),
    ("area", "city centre",
     r"(?:city|town)(?:'s)? cent(?:re|er)|(?:cent(?:re|er)|heart|middle) of (?:the )?(?:city|town)"
     r"|cent(?:re|er)|downtown|centrally"),
    ("area", "riverside", r"river(?: ?side|front|bank)?|water ?(?:front|side)"),
    ("eatType", "coffee shop", r"coffee(?: ?(?:shop|house)s?)?|caf[eé]"),
    ("eatType", "pub", r"pubs?|public house"),
    ("eatType", "restaurant", r"restaurants?"),
    ("food", "Fast food", r"fast ?foods?"),
    ("food", "English", r"english|british"),
    ("food", "Japanese", r"japanese|sushi"),
    *(("food", cuisine, cuisine.lower()) for cuisine in ("Chinese", "French", "Indian", "Italian")),
]  # fmt: skip
_GAP = r"(?:[ -]{1,3})"
_COMPILED = [
    (key, value, re.compile(rf"(?<!\w)(?:{pattern.replace(' ', _GAP)})(?!\w)", re.IGNORECASE))
    for key, value, pattern in _PATTERNS
]
_CUISINES = {value.lower() for key, value, _ in _PATTERNS if key == "food"}
_BEFORE_LANDMARK = re.compile(rf"\b{_NEAR} (?:the )?\Z", re.IGNORECASE)
_STRANGERS = [
    ("near", re.compile(rf"\b(?i:{_NEAR}) (?:the )?((?!City|River)[A-Z]\w*(?: [A-Z]\w*)*)")),
    ("name", re.compile(r"\b(?:called|named) ([A-Z]\w*(?: [A-Z]\w*)*)")),
    ("food", re.compile(r"\b([A-Z]\w+(?:an|ese|ish|ch)) (?:food|cuisine)")),
]
_MASK = "\0"


def find_matches(record: Record, text: str) -> list[Match]:
    """Every statement in the text, in order. One that agrees with the record carries the record's own value."""
    slots = dict(record)
    matches = []

    def claim(key: str, value: str, start: int, end: int) -> None:
        nonlocal text
        agrees = key in slots and _band(key, value) == _band(key, slots[key])
        matches.append(Match(key, slots[key] if agrees else value, start, end))
        text = text[:start] + _MASK * (end - start) + text[end:]

    quoted = [key for key in ("name", "near", "food") if key in slots]
    for key in sorted(quoted, key=lambda key: -len(slots[key])):
        if key != "food" or slots[key].lower() not in _CUISINES:
            for found in _quotation(slots[key]).finditer(text):
                claim(_role(key, text[: found.start()], slots), slots[key], *found.span())
    for key, value, pattern in _COMPILED:
        for found in pattern.finditer(text):
            claim(key, value, *found.span())
    for key, pattern in _STRANGERS:
        for found in pattern.finditer(text):
            claim(key, found[1], *found.span(1))
    return sorted(matches, key=lambda match: match.start)


def slot_errors(record: Record, text: str) -> SlotErrors:
    """Compare what the text states with a record whose keys are spelled as in E2E."""
    slots = dict(record)
    stated: dict[str, list[str]] = {}
    for match in find_matches(slots, text):
        stated.setdefault(match.key, []).append(match.value)
    return SlotErrors(
        missing=[key for key in slots if key not in stated],
        added=[key for key in stated if key not in slots],
        wrong=[key for key in slots if any(value != slots[key] for value in stated.get(key, ()))],
        repeated=[key for key in slots if key != "name" and stated.get(key, []).count(slots[key]) > 1],
        slots=len(slots),
    )


def slot_error_rate(records: Iterable[Record], texts: Iterable[str]) -> float:
    """In percent."""
    errors = [slot_errors(record, text) for record, text in zip(records, texts, strict=True)]
    return 100 * sum(error.total for error in errors) / max(1, sum(error.slots for error in errors))


def _band(key: str, value: str) -> str:
    return _BANDS.get(key, {}).get(value.lower(), value.lower())


@lru_cache(maxsize=4096)
def _quotation(value: str) -> re.Pattern[str]:
    """The value whole. People drop a leading "The" and the accent of "Café"."""
    article, rest = re.fullmatch(r"(The )?(.*)", value, re.DOTALL).groups()
    body = re.escape(rest).replace("Café", "Caf[eé]")
    return re.compile(rf"(?<!\w){'(?:The )?' if article else ''}{body}(?!\w)", re.IGNORECASE)


def _role(key: str, before: str, slots: Mapping[str, str]) -> str:
    """Whatever follows "near" is the landmark, and whatever follows "called" is the name."""
    if key == "food":
        return key
    if _BEFORE_LANDMARK.search(before):
        return "near"
    same = slots.get("name") == slots.get("near")
    return "name" if same or before.endswith(("called ", "named ")) else key


def _read(predictions: str, records: str | None, ok_only: bool) -> Iterator[tuple[Record, str]]:
    from treeplan.records.infobox import Rejection
    from treeplan.records.parquet import survey
    from treeplan.reports.predictions import read_predictions
    from treeplan.settings import Columns
    from treeplan.tables.e2e import parse_meaning

    known = {str(id): record for id, record in survey(records, Columns()).records()} if records else {}
    for id, prediction in read_predictions(predictions).items():
        record = known[id] if records else parse_meaning(id)
        if not isinstance(record, Rejection) and (prediction.status == "ok" or not ok_only):
            yield record, prediction.text


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("predictions", help="an output folder, or any file that `treeplan evaluate` takes")
    parser.add_argument("--input", help="the records, unless the ids are E2E meaning representations")
    parser.add_argument("--ok-only", action="store_true", help="leave out the drafts of held rows")
    parser.add_argument("--show", type=int, default=0, metavar="N", help="print the first N texts with errors")
    args = parser.parse_args()

    counts: Counter[str] = Counter()
    for record, text in _read(args.predictions, args.input, args.ok_only):
        errors = slot_errors(record, text)
        kinds = {kind: keys for kind, keys in errors._asdict().items() if kind != "slots" and keys}
        counts.update({kind: len(keys) for kind, keys in kinds.items()}, rows=1, slots=errors.slots)
        counts.update(errors=errors.total, faulty=bool(kinds))
        if kinds and counts["faulty"] <= args.show:
            print(f"{dict(record)}\n  {text!r}\n  {kinds}", file=sys.stderr)
    parts = ", ".join(f"{counts[kind]} {kind}" for kind in ("missing", "added", "wrong", "repeated"))
    rate = counts["errors"] / max(1, counts["slots"])
    print(f"{rate:.2%} slot errors: {parts} in {counts['slots']:,} attributes of {counts['rows']:,} records")


if __name__ == "__main__":
    main()
