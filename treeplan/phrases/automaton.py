"""Which phrases a record entitles a text to, and which may follow which.

A text is a row of steps, and a step is one whole phrase. A set of phrases is an integer, with a bit for each.
"""

import re
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from functools import cached_property, lru_cache
from typing import NamedTuple

from treeplan.phrases.book import Conditions, Phrase, Phrasebook
from treeplan.phrases.values import BARE_NUMBER, EMPTY_MARKS, MAX_CHARS, TRUTH, fits, without_markup
from treeplan.records.infobox import Record, canonical_key

Fault = tuple[str, str]
"""An issue code, and a canonical key or nothing."""
START = -1
KIND = ""
"""Stands for the key of all phrases that state none, such as "is a film". A text has one of them at most."""


class Field(NamedTuple):
    """One key of a record, with its values in the record's order."""

    key: str
    label: str
    """The key as the input spells it."""
    values: tuple[str, ...]
    """Empty if they cannot be written."""
    allows: int
    """The phrases that these values do not rule out."""
    issue: str = ""


class Fields(dict[str, Field]):
    """A record, by canonical key."""

    nulls: Sequence[str] = ()
    """The keys, as the input spells them, that were dropped because they held only a placeholder."""


def members(phrases: int) -> Iterator[int]:
    while phrases:
        yield (lowest := phrases & -phrases).bit_length() - 1
        phrases ^= lowest


class Automaton:
    def __init__(self, book: Phrasebook) -> None:
        self.book = book
        off = [
            re.compile(rf"(?<![\w\[{{|]){re.escape(words)}(?![\w\]}}|])") for words, on in book.claims.items() if not on
        ]
        self.phrases = [p for p in book.phrases if p.on and not any(words.search(p.say) for words in off)]
        self.marks = [self._marks(phrase) for phrase in self.phrases]
        """What each phrase states that no other may state again. The subject may come again."""
        self.everything, self.openers = self._where(lambda _: True), self._where(lambda phrase: phrase.opens)
        self.stating = {key: self._holding(key) for key in (*book.keys, KIND)}
        self.follows = [*map(self._followers, self.phrases), self._where(self._can_start)]
        """For each phrase, then for `START`."""
        self._needing = {key: self._where(lambda p, key=key: key in (*p.keys, *p.when, *p.has)) for key in book.keys}  # type: ignore[misc]
        self._in_company = {
            key: (frozenset(style.company), self.stating[key] & self._where(lambda phrase: not phrase.neutral))
            for key, style in book.keys.items()
            if style.company
        }
        self._barring = {key for phrase in self.phrases for key in (*phrase.lacks, *phrase.unless)}
        self._tests = {key: self._tests_of(key) for key in book.keys}
        self.field = lru_cache(maxsize=1 << 15)(self._field)
        self._unsayable = lru_cache(maxsize=1 << 10)(self._without_words)

    @cached_property
    def leaders(self) -> list[int]:
        """For each phrase, those that it may follow."""
        steps = range(len(self.phrases))
        return [sum(1 << last for last, follows in enumerate(self.follows) if follows >> step & 1) for step in steps]

    def fields(self, record: Record, dropped: Collection[str] = ()) -> Fields:
        """Without its placeholders, and without keys that the file lacks, unless those tell its kind."""
        grouped: dict[str, list[str]] = {}
        for label, value in record:
            key = canonical_key(label)
            if key in self._barring if key in dropped else key in self.book.keys or self._in_company:
                grouped.setdefault(key, [label]).append(value)
        fields = Fields({key: found for key in sorted(grouped) if (found := self.field(key, *grouped[key]))})
        # A key that is dropped is not absent: without its date of death, a record still says "was".
        fields.update({key: self._unsayable(key, fields[key].label, "") for key in dropped if key in fields})
        if len(fields) < len(grouped):
            fields.nulls = [grouped[key][0] for key in sorted(grouped.keys() - fields.keys())]
        # The items of a list of objects were taken apart, so two of their keys could pair the wrong values.
        for listed in [each for each in fields.values() if "." in each.label and len(grouped[each.key]) > 2]:
            parent = listed.label.rpartition(".")[0] + "."
            if listed.allows & self.stating.get(listed.key, 0) and fields[listed.key] is listed:
                others = (each for each in fields.values() if each is not listed and each.label.startswith(parent))
                fields.update({each.key: self._unsayable(each.key, each.label, "unpaired") for each in others})
        return fields

    def entitled(self, fields: Fields) -> int:
        phrases = self.everything
        for key in self._needing.keys() - fields.keys():
            phrases &= ~self._needing[key]
        for key, field in fields.items():
            phrases &= field.allows
            if key in self._in_company:
                company, specific = self._in_company[key]
                others = fields.keys() - {key, self.book.subject}
                phrases &= ~specific if 2 * len(others & company) < len(others) else phrases
        return phrases

    def sayable(self, entitled: int) -> list[str]:
        """The keys that some of these phrases state, in the file's order."""
        return [key for key, phrases in self.stating.items() if phrases & entitled]

    def without_repeats(self, phrases: int, step: int) -> int:
        """Those of the phrases that can still be said after this one."""
        for key in self.marks[step]:
            phrases &= ~self.stating[key]
        return phrases

    def stated(self, steps: Iterable[int]) -> list[str]:
        return list(dict.fromkeys(key for step in steps for key in self.phrases[step].keys))

    def faults(
        self, steps: Sequence[int], fields: Fields, required: Collection[str], order: Sequence[str]
    ) -> list[Fault]:
        """Why the text of these steps must be held; nothing if it may be published."""
        faults: list[Fault] = []
        entitled, marked = self.entitled(fields), set[str]()
        for last, step in zip([START, *steps], steps, strict=False):
            if not (entitled & self.follows[last]) >> step & 1:
                faults.append(("unsupported", ""))
            faults += [("repeated", key) for key in self.marks[step] if key in marked]
            marked.update(self.marks[step])
        if steps and self.phrases[steps[-1]].opens:
            faults.append(("unfinished", ""))
        stated, subject = self.stated(steps), self.book.subject
        if subject not in fields or not fields[subject].values:
            faults.append(("missing", subject))
        elif not marked:
            faults.append(("missing", ""))
        faults += [("missing", key) for key in fields if key in required and key not in (*stated, subject)]
        faults += [("contradicted", key) for key, field in fields.items() if field.issue == "contradicted"]
        others = [key for key in stated if key != subject]
        wanted = [key for key in order if key in others]
        faults += [("misordered", key) for key, actual in zip(wanted, others, strict=False) if key != actual][:1]
        return list(dict.fromkeys(faults))

    def _field(self, key: str, label: str, *given: str) -> Field | None:
        style = self.book.keys.get(key)
        if style is None:
            return Field(key, label, (), self.everything)
        nulls = {
            each.casefold() for each in (self.book.null_values if style.null_values is None else style.null_values)
        }
        marks = EMPTY_MARKS if "-" in nulls else ""
        cleaned = [
            each
            for each in map(without_markup, given)
            if each is None or (each.strip(marks) and each.casefold() not in nulls)
        ]
        values = tuple({value.casefold(): value for value in reversed(cleaned) if value}.values())[::-1]
        if not cleaned:
            return None
        if None in cleaned:
            return self._unsayable(key, label, "truncated" if max(map(len, given)) > MAX_CHARS else "markup")
        tests, is_yes_or_no = self._tests[key]
        if len(values) > 1 and (key == self.book.subject or (is_yes_or_no and len({*map(_truth, values)}) > 1)):
            return self._unsayable(key, label, "contradicted")
        allows = self.everything
        for phrase, phrases in tests:
            allows &= self.everything if self._passes(phrase, key, values) else ~phrases
        return Field(key, label, values, allows)

    def _without_words(self, key: str, label: str, issue: str) -> Field:
        return Field(key, label, (), self._where(lambda p: key not in (*p.keys, *p.when, *p.unless, *p.lacks)), issue)

    def _tests_of(self, key: str) -> tuple[list[tuple[Phrase, int]], bool]:
        """One phrase for each test that is made of the key's values, with all that make it; and if it is yes or no."""
        alike: dict[object, tuple[Phrase, int]] = {}
        for place, phrase in enumerate(self.phrases):
            test = (
                tuple(s for s in phrase.slots if s.key == key),
                phrase.when.get(key),
                phrase.unless.get(key),
                key in phrase.lacks,
            )
            if any(test):
                alike[test] = phrase, alike.get(test, (phrase, 0))[1] | 1 << place
        return list(alike.values()), any(isinstance(v, bool) for p in self.phrases for v in p.when.get(key, ()))

    def _passes(self, phrase: Phrase, key: str, values: tuple[str, ...]) -> bool:
        slots = [slot for slot in phrase.slots if slot.key == key]
        return (
            key not in phrase.lacks
            and (key not in phrase.when or all(_among(value, phrase.when, key) for value in values))
            and (key not in phrase.unless or not any(_among(value, phrase.unless, key) for value in values))
            and all(fits(self.book.keys[key], slot, values[: slot.first]) for slot in slots)
            and all(sum(map(len, values[: slot.first])) <= MAX_CHARS for slot in slots)
        )

    def _marks(self, phrase: Phrase) -> tuple[str, ...]:
        own = tuple(key for key in phrase.keys if key != self.book.subject)
        return own or (() if phrase.opens else (KIND,))

    def _holding(self, key: str) -> int:
        return sum(1 << place for place, marks in enumerate(self.marks) if key in marks)

    def _can_start(self, phrase: Phrase) -> bool:
        return phrase.section == "sentences" and self.book.subject in phrase.keys

    def _followers(self, last: Phrase) -> int:
        if last.opens:
            return self._where(lambda phrase: phrase.section == "does")

        def follows(phrase: Phrase) -> bool:
            if phrase.section == "does":
                return phrase.joins and last.section != "sentences"
            return phrase.section == "sentences" or not phrase.after or bool({*last.keys[-1:]} & {*phrase.after})

        # A whole sentence takes nothing more, so `more` is always inside a list of `does`.
        return self._where(
            lambda phrase: follows(phrase) and (last.section != "sentences" or phrase.section == "sentences")
        )

    def _where(self, test: Callable[[Phrase], bool]) -> int:
        return sum(1 << place for place, phrase in enumerate(self.phrases) if test(phrase))


def _truth(value: str) -> bool | None:
    return TRUTH.get(value.casefold())


def _among(value: str, conditions: Conditions, key: str) -> bool:
    whole = re.sub(r"\.0+$", "", value) if BARE_NUMBER.fullmatch(value) else value
    return not {value.casefold(), whole, _truth(value)}.isdisjoint(conditions[key])
