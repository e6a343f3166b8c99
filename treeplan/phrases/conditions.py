"""Whether a key's values pass a test. An answer is yes, no, or in doubt, and only yes entitles a phrase."""

import operator
import re
import unicodedata
from collections.abc import Sequence
from typing import Any

from treeplan.phrases.articles import ARTICLES
from treeplan.phrases.book import Slot, Test
from treeplan.phrases.syntax import ORDERINGS, Mistake
from treeplan.phrases.values.base import TRUTH, Flag, ValueType
from treeplan.phrases.values.dates import Dates, Periods
from treeplan.phrases.values.fields import Field, FieldReader
from treeplan.phrases.values.texts import Text

NO, DOUBT, YES = 0, 1, 2
"""In this order, "and" is the least of the answers, "or" the greatest, and "not" is YES less the answer."""
TIMED = ("past", "future", "current")
LOOKING_INSIDE = ("contains", "contain", "resembles")
"""How the tests of a value's words end."""

_COMPARE = dict(zip(ORDERINGS, (operator.lt, operator.le, operator.gt, operator.ge), strict=True))
_NEGATIONS = {"!=": "includes", "unless": "includes", "does not contain": "contains"}


class Tester:
    """One test of one key. Making it raises `Mistake` if the test does not suit the key's type."""

    def __init__(self, test: Test, reader: FieldReader) -> None:
        self._test, self._reader, self._type = test, reader, reader.type
        name = reader.key.name
        if test.form and test.form not in (*reader.forms, *reader.type.options):
            raise Mistake(f'{name} has no form "{test.form}" to test.', "Add it to the key's word list.")
        if test.form or test.operator.endswith(LOOKING_INSIDE):
            self._type = Text(reader.key, reader.type.style, reader.type.today)
        if test.operator in TIMED and not isinstance(self._type, Dates | Periods):
            raise Mistake(
                f"{name} is tested for {test.operator}, and is no date.", 'Give it type = "date" under [keys].'
            )
        self._operands = [each if isinstance(each, bool) else self._type.read_operand(each) for each in test.operands]
        for given, operand in zip(test.operands, self._operands, strict=True):
            if operand is None or (isinstance(operand, bool) and not isinstance(self._type, Text | Flag)):
                fix = "Write a number as 1234.5 with no unit, a date as 1999-12-31, and a flag as yes or no."
                raise Mistake(f"{name} is of type {reader.key.type}, and {given!r} is not.", fix)
            if test.operator in ORDERINGS and (isinstance(operand, bool) or not self._type.bounds(operand)):
                raise Mistake(f"{name} cannot be compared with {given!r}.", "Give a number, or give the key a type.")

    def answer(self, field: Field) -> int:
        return self._answer(field, self._operands)

    def beside(self, field: Field, other: Field, reader: FieldReader) -> int:
        """Against another key of the record. Texts are compared as they are written."""
        if field.is_absent or other.is_absent:
            return NO
        if other.is_in_doubt or isinstance(reader.type, Text) != isinstance(self._type, Text):
            return DOUBT
        if not isinstance(self._type, Text):
            units = [
                (each.type.__class__ is Dates, each.key.unit, each.key.currency) for each in (reader, self._reader)
            ]
            return self._answer(field, other.values) if units[0] == units[1] else DOUBT
        return self._answer(field, [reader.write_one(value, ()) or value for value in other.values], as_written=True)

    def _answer(self, field: Field, operands: Sequence[Any], as_written: bool = False) -> int:
        name, values = self._test.operator, field.values
        if field.is_absent:
            return YES if name in ("absent", "unless") else NO
        if not values:
            return DOUBT
        if name in ("present", "absent"):
            return YES if name == "present" else NO
        if self._test.form or as_written or not isinstance(self._type, type(self._reader.type)):
            options = [self._test.form] if self._test.form else []
            values = tuple(
                self._reader.write_one(value, options) if options or as_written or not isinstance(value, str) else value
                for value in values
            )
        rest = [DOUBT] * field.is_in_doubt
        if name in ("one", "several"):
            is_one = min([YES if len(values) == 1 else NO, *rest])
            return is_one if name == "one" else YES - is_one
        answers = [self._value(_NEGATIONS.get(name, name), value, operands) for value in values] + rest
        if name in _NEGATIONS:
            return YES - max(answers)
        return max(answers) if name in ("includes", "contains", "resembles") else min(answers)

    def _value(self, name: str, value: Any, operands: Sequence[Any]) -> int:
        if value is None:
            return DOUBT
        if name in TIMED:
            return _in_time(self._type, name, value)
        if name in ORDERINGS:
            return min(_ordered(self._type, name, value, operand) for operand in operands)
        if name == "contains":
            return YES * any(re.search(rf"(?i)(?<!\w){re.escape(str(each))}(?!\w)", value) for each in operands)
        if name == "resembles":
            return YES * any(_resembles(value, str(each)) for each in operands)
        return max(_equal(self._type, value, operand) for operand in operands)


def fits(field: Field, has_words: bool) -> int:
    """The answer of a slot."""
    return DOUBT if field.is_in_doubt and not field.values else YES * has_words


def check_slot(slot: Slot, reader: FieldReader) -> None:
    known = [*reader.forms, *reader.type.options, "bare"]
    if wrong := [option for option in slot.options if option not in known]:
        cause = f'{reader.key.name} has no form "{wrong[0]}".'
        raise Mistake(cause, f"Use one of {', '.join(sorted(known))} or first N, give the key a type, or add the form.")


def _resembles(one: str, other: str) -> bool:
    """Whether they share a word of three letters or more, or one holds the other or spells its initials."""
    own, others = (
        re.findall(r"[^\W_]+", re.sub("[\u0300-\u036f]", "", unicodedata.normalize("NFKD", each)).casefold())
        for each in (one, other)
    )
    shorter, longer = sorted(("".join(own), "".join(others)), key=len)
    shared = {word for word in own if len(word) > 2 and word not in ARTICLES}.intersection(others)
    initials = ("".join(word[0] for word in words) for words in (own, others))
    is_short_form = len(shorter) > 1 and any(each.startswith(shorter) for each in initials)
    return bool(shared) or is_short_form or (bool(shorter) and shorter in longer)


def _equal(type: ValueType, value: Any, operand: Any) -> int:
    if isinstance(operand, bool) and isinstance(value, str):
        truth = TRUTH.get(value.casefold())
        return DOUBT if truth is None else YES * (truth == operand)
    if isinstance(type, Text | Flag):
        return YES * (type.identity(value) == type.identity(operand))
    own, other = type.bounds(value), type.bounds(operand)
    if not own or not other:
        return DOUBT
    return YES if other[0] <= own[0] and own[1] <= other[1] else NO if own[1] < other[0] or other[1] < own[0] else DOUBT


def _ordered(type: ValueType, name: str, value: Any, operand: Any) -> int:
    """A year is neither before nor after one of its own days."""
    own, other = type.bounds(value), type.bounds(operand)
    if not own or not other:
        return DOUBT
    edge = other[0] if name in ("<", ">=") else other[1]
    return sum(_COMPARE[name](each, edge) for each in own)


def _in_time(type: ValueType, name: str, value: Any) -> int:
    """Today counts as past."""
    first, last = type.bounds(value)  # type: ignore[misc]
    has_begun, has_ended = first <= type.today, last <= type.today
    if name == "current" or isinstance(type, Periods):
        return YES * {"past": has_ended, "future": not has_begun, "current": has_begun and not has_ended}[name]
    is_past = has_begun + has_ended
    return is_past if name == "past" else YES - is_past
