"""A first phrasebook for a table that has no texts, in English, from its keys and the look of their values."""

import re
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Iterator
from dataclasses import replace
from statistics import fmean

from treeplan.errors import UsageError
from treeplan.mining.mined import DOES, NULL_VALUES, KeyStyle, Phrase, Phrasebook
from treeplan.phrases.values.base import TRUTH
from treeplan.phrases.values.texts import BARE_NUMBER
from treeplan.records.infobox import Record, canonical_key
from treeplan.text.articles import article_for
from treeplan.text.spelling import DATE

_MONTHS = "January February March April May June July August September October November December"
_NAMING = {"name", "title", "label"}
_KINDS = {"type", "kind", "category"}
_COUNTING = {"num", "n", "number", "no", "of", "count", "total"}
_PLURAL = re.compile(r"(?<![siu])s$")
_UNITS = {each.lower(): each for each in ("kg", "g", "lb", "oz", "km", "m", "cm", "mm", "ml", "GB", "MB", "kW", "mAh")}
_UNITS |= {each.lower(): each for each in ("USD", "EUR", "GBP", "seconds", "minutes", "hours", "days", "years")}
_INITIALS = {"sku", "isbn", "ean", "cpu", "gpu", "ram", "os", "id", "url"}
_UNFIT = re.compile(r"://|@|^\w{20,}$|\d\d:\d\d|^.{120}")
"""Links, addresses, hashes, timestamps and prose."""
_AMOUNT = re.compile(r"^\W?\d[\d.,]* ?\S*$")
_ANY_DATE = re.compile(r"^\d+[-/. ]\w+[-/. ]\d+")
MAX_KEYS = 1000


def draft(
    records: Iterable[Record],
    subject: str | None,
    null_values: tuple[str, ...] = NULL_VALUES,
    partitions: Collection[str] = (),
) -> tuple[Phrasebook, dict[Phrase, str]]:
    """The phrasebook, and a note for each phrase. Those of the table's `partitions` are switched off."""
    off = set(map(canonical_key, partitions))
    values, names, rows = defaultdict[str, list[str]](list), dict[str, str](), Counter[str]()
    nulls = set(map(str.casefold, null_values))
    for record in records:
        own = [
            (canonical_key(label), label, value)
            for label, value in record
            if value.casefold() not in nulls and not re.search(r"[{}|]", label)
        ]
        rows.update({key for key, _, _ in own})
        for key, label, value in own:
            names.setdefault(key, label)
            values[key].append(value)
    if len(names) < 2:
        raise UsageError(
            "The table needs a key to be the subject, and one more to say something of it.",
            "Check its columns with `treeplan inspect`.",
        )
    key = (
        canonical_key(subject)
        if subject
        else max(names, key=lambda each: (each not in off, _as_subject(names[each], values[each], rows[each])))
    )
    if key not in names:
        raise UsageError(
            f'--subject is "{subject}", and the table has no such key.',
            f"Name one of {', '.join(list(names.values())[:20])}.",
        )
    common = {each for each, _ in rows.most_common(MAX_KEYS)}
    others = sorted(
        (each for each in names if each != key and each in common),
        key=lambda each: _words(names[each])[-1] not in _KINDS,
    )
    notes = {
        Phrase("sentences", f"{{{names[key]}}} {DOES}"): "",
        Phrase("sentences", f"It {DOES}"): "For people, delete this line.",
    }
    for each in others:
        samples = ", ".join(value[:30] for value, _ in Counter(values[each]).most_common(3))
        phrases = (replace(p, on=False) if each in off else p for p in _phrases(each, names[each], values[each]))
        notes |= dict.fromkeys(phrases, "A partition key. " * (each in off) + f"{rows[each]:,} records: {samples}")
    styles = {
        each: KeyStyle(names[each], date="{day} {month} {year}" * _mostly(DATE, values[each]))
        for each in (key, *others)
    }
    months = tuple(_MONTHS.split()) if any(style.date for style in styles.values()) else ()
    return Phrasebook(key, tuple(notes), styles, months=months, null_values=null_values), notes


def _as_subject(name: str, values: list[str], rows: int) -> float:
    """A subject is one short run of words in every record, and differs from record to record."""
    is_words = fmean(sum(map(str.isalpha, value)) > len(value) / 2 and not _UNFIT.search(value) for value in values)
    words = _words(name)
    return (
        is_words
        * (len(set(values)) / len(values)) ** 0.5
        * rows**2
        / len(values)
        * (1 + (words[-1] in _NAMING) * (1 + 1 / len(words)))
    )


def _phrases(key: str, name: str, values: list[str]) -> Iterator[Phrase]:
    first, *rest = words = _words(name)
    label, slot = " ".join(word.upper() if word in _INITIALS else word for word in words), f"{{{name}}}"
    counted = " ".join(word for word in words if word not in _COUNTING)
    on = not (_mostly(_UNFIT, values) and not _mostly(DATE, values)) and words[-1] not in ("id", "uuid", "url")
    is_flag = first in ("is", "has") or not all(value.isdigit() for value in values) or {"0", "1"} == set(values)
    if is_flag and all(value.casefold() in TRUTH for value in values):
        yes, no = {"is": ("is", "is not"), "has": ("has", "has no")}.get(
            first if rest else "", ("is marked as", "is not marked as")
        )
        what = " ".join(rest) if yes in ("is", "has") else label
        yield from (Phrase("does", f"{verb} {what}", {key: (truth,)}) for verb, truth in ((yes, True), (no, False)))
    elif words[-1] in _KINDS and not _mostly(BARE_NUMBER, values) and len(words) == 1:
        yield Phrase("does", f"is a {slot}", on=on)
    elif _mostly(_ANY_DATE, values) and re.fullmatch(r"(\w+[^e]ed|born)( at| on| date)?", label):
        yield Phrase("does", f"was {first} on {slot}", on=on)
    elif re.fullmatch(r"\w+(ed|en|ade|ilt|old) (by|in|for|from|of|with)", label):
        yield Phrase("does", f"is {label} {slot}", on=on)
    elif rest and words[-1] in _UNITS and _mostly(BARE_NUMBER, values):
        what = label.rpartition(" ")[0].removesuffix(" in")
        yield Phrase("does", f"has {article_for(what) or 'a'} {what} of {{{name}|number}} {_UNITS[words[-1]]}", on=on)
    elif _PLURAL.search(counted) and all(value.removesuffix(".0").isdigit() for value in values):
        yield Phrase("does", f"has {slot} {counted}", unless={key: ("1",)}, on=on)
        yield Phrase("does", f"has {slot} {re.sub('ie$', 'y', counted[:-1])}", when={key: ("1",)}, on=on)
    elif _mostly(_AMOUNT, values) and not _mostly(DATE, values) and not _PLURAL.search(label):
        yield Phrase("does", f"has {article_for(label) or 'a'} {label} of {slot}", on=on)
    else:
        yield Phrase("does", f"has {slot} as its {label}", on=on)


def _mostly(pattern: re.Pattern[str], values: list[str]) -> bool:
    return 2 * sum(
        bool(pattern.search(value) if pattern is not BARE_NUMBER else pattern.fullmatch(value)) for value in values
    ) > len(values)


def _words(name: str) -> list[str]:
    """`roomCount`, `room_count` and `ROOM COUNT` are all "room count"."""
    return re.findall(r"[^\W_]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).lower()) or ["value"]
