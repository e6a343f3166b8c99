"""Read the lists of phrases in a phrasebook's file, and note which keys they name."""

import difflib
import json
import re
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from itertools import count
from typing import Any

from treeplan.phrases.book import DOES, Bracket, Line, Node, Part, Slot, Test, as_tuple, walk
from treeplan.phrases.source import Source
from treeplan.phrases.syntax import COMPARISON, TAG, Mistake, claim_of, parse_phrase, parse_tests, slot_names
from treeplan.phrases.tables import Entry, convert, suggest
from treeplan.records.infobox import canonical_key

MAX_LINES = 5000
"""In one list."""


class KeyNames:
    """The keys that a file names. One that is not `known`, and is close to one of `usual`, is taken for a slip."""

    def __init__(self, known: Iterable[str], usual: Iterable[str]) -> None:
        self.known, self._usual = ({canonical_key(name): name for name in each} for each in (known, usual))
        self.spellings: dict[str, str] = {}

    def add(self, name: str) -> str:
        key = canonical_key(name)
        if not name.strip():
            raise Mistake("a key has no name.", "Name one, as in {price}.")
        if key not in self.spellings and key not in self.known:
            self.refuse_slip(name, self._usual)
        self.spellings.setdefault(key, name)
        return key

    def add_all(self, names: Iterable[str]) -> tuple[str, ...]:
        return tuple(map(self.add, names))

    def refuse_slip(self, name: str, among: Mapping[str, str]) -> None:
        if close := difflib.get_close_matches(canonical_key(name), list(among), 1, 0.75):
            fix = f'Did you mean "{among[close[0]]}"? If it is a new key, add it to order.'
            raise Mistake(f'there is no key "{name}".', fix)


class LineReader:
    def __init__(
        self, source: Source, names: KeyNames, stop: str, claims: Collection[str], parts: Collection[str]
    ) -> None:
        self._source, self._names, self._stop, self._claims, self._parts = source, names, stop.strip(), claims, parts
        self._entries = count()

    def read(self, place: tuple[str, ...], section: Any, entries: Sequence[object]) -> Iterator[Line]:
        if len(entries) > MAX_LINES:
            self._source.fail(place, f"{place[-1]} has more than {MAX_LINES:,} phrases.", "Divide them among kinds.")
        for given in entries:
            table = {"say": given} if isinstance(given, str) else given
            wordings = as_tuple(table.get("say", ())) if isinstance(table, dict) else ()
            is_said = [isinstance(say, str) and bool(say.strip() or section == "parts") for say in wordings]
            if not wordings or not all(is_said):
                near = next(iter(table.values()), "") if isinstance(table, dict) else ""
                cause = f"{place[-1]} holds {given!r:.80}, which says nothing."
                self._source.fail((*place, str(near)), cause, 'Write "words", or { say = "words" }.')
            entry, number = convert(self._source, (*place, wordings[0]), table, Entry), next(self._entries)
            weights = entry.weight if isinstance(entry.weight, tuple) else (entry.weight,) * len(wordings)
            if len(weights) != len(wordings):
                cause = f"there are {len(weights)} weights for {len(wordings)} wordings."
                self._source.fail((*place, wordings[0]), cause, "Give one for each.")
            for say, weight in zip(wordings, weights, strict=True):
                with self._source.at(*place, say):
                    yield self._line((*place, say), section, entry, number, weight)

    def tests(self, given: str | Sequence[str]) -> tuple[Test, ...]:
        parsed = [each for text in as_tuple(given) for each in parse_tests(text)]
        self._names.add_all(name for _, names in parsed for name in names)
        return tuple(test for test, _ in parsed)

    def _line(self, place: tuple[str, ...], section: Any, entry: Entry, number: int, weight: float) -> Line:
        say = re.sub(r"\s+", " ", place[-1]) if section == "parts" else _tidy(place[-1], self._stop)
        has, lacks, after = map(self._names.add_all, (entry.has, entry.lacks, entry.after))
        when, unless = self._values(entry.when), self._values(entry.unless)
        tests = [Test(key, "=", values) for key, values in when.items()]
        tests += [Test(key, "unless", values) for key, values in unless.items()]
        tests += [Test(key, "present") for key in has] + [Test(key, "absent") for key in lacks]
        others = self.tests(entry.tests)
        named = {
            "when": _folded(when),
            "unless": _folded(unless),
            "has": has,
            "lacks": lacks,
            "after": after,
            "if": others,
        }
        line = Line(
            section,
            say,
            parse_phrase(say),
            place,
            (*tests, *others),
            tuple(when),
            entry.fact or as_tuple(entry.say)[0],
            after,
            entry.joins,
            entry.neutral,
            entry.on,
            spell_conditions(named),
            number,
            weight,
        )
        self._check(line)
        return line

    def _check(self, line: Line) -> None:
        say, nodes = line.say, list(walk(line.nodes))
        has_tag = any(TAG.search(node) for node in nodes if isinstance(node, str)) or Part("does") in nodes
        if has_tag or (line.opens and line.section not in ("openings", "sentences")):
            raise Mistake(f'"{say}" has a <...> where none can stand.', "Write <does> only at the end of a sentence.")
        if say.endswith("{does}") and "does" not in self._names.known:
            raise Mistake(f'"{say}" ends with {{does}}, which is no key.', f"Write {DOES}.")
        self._names.add_all(slot_names(say))
        for node in nodes:
            self._check_node(say, node)
        unquoted = {*line.states} - {node.key for node in line.nodes if isinstance(node, Slot)}
        has_words = any(isinstance(node, Part) or (isinstance(node, str) and node.strip()) for node in line.nodes)
        is_all_optional = all(isinstance(node, Bracket) and claim_of(node) is None for node in line.nodes)
        if is_all_optional and line.section != "parts":
            raise Mistake(f'"{say}" has no words of its own.', "Add some, or remove the phrase.")
        if unquoted and not has_words and not line.opens:
            fix = 'Add some, or test the key without stating it, as in if = "KEY = VALUE".'
            raise Mistake(f'"{say}" has no words of its own to state the key of its `when`.', fix)
        if line.after and line.section != "more":
            raise Mistake(
                f'"{say}" has `after`, but is under {line.section}.', "Move it under more, or remove `after`."
            )

    def _check_node(self, say: str, node: Node) -> None:
        if isinstance(node, Part) and node.name not in self._parts:
            fix = (
                suggest(node.name, self._parts)
                or f"Add it under [parts], or write {{{node.name}}} for a key. Only <does> needs none."
            )
            raise Mistake(f'"{say}" has a <...> that names no part: <{node.name}>.', fix)
        if not isinstance(node, Bracket):
            return
        if (claim := claim_of(node)) is not None and claim not in self._claims:
            fix = f'If it is true of every record, add "{claim}" = true under [claims]. For the signs, write [[ and ]].'
            raise Mistake(f'"{say}" has the claim [{claim}], which is not listed.', fix)
        if claim is None and not any(isinstance(inner, Slot | Part) for inner in node.nodes):
            raise Mistake(f'"{say}" has an optional part with no value of its own.', "Take its outer brackets away.")

    def _values(self, table: Mapping[str, Any]) -> dict[str, tuple[str | bool, ...]]:
        tests = {}
        for name, given in table.items():
            values = as_tuple(given)
            if not values or not all(isinstance(value, str | int | float) for value in values):
                fix = 'Give a value or a list of them, and put a key with a full stop in "quotes".'
                raise Mistake(f"the condition on {name} is {given!r:.80}.", fix)
            if compared := [value for value in values if isinstance(value, str) and COMPARISON.match(value)]:
                fix = f'To compare, write if = "{name} {compared[0]}", with format = 2. '
                fix += f"For these very signs, write \"'{compared[0]}'\"."
                raise Mistake(f'the condition on {name} is "{compared[0]}", and would match only that text.', fix)
            tests[self._names.add(name)] = tuple(map(_literal, values))
        return tests


def spell_conditions(conditions: Mapping[str, object]) -> str:
    """Stored token tables hold this spelling, so it must never change."""
    spelled = {name: json.dumps(test, sort_keys=True, ensure_ascii=False) for name, test in conditions.items() if test}
    return "; ".join(f"{name} {test}" for name, test in sorted(spelled.items()))


def _literal(value: str | float) -> str | bool:
    return value if isinstance(value, bool) else re.sub(r"^'(.+)'$", r"\1", str(value))


def _folded(tests: Mapping[str, tuple[str | bool, ...]]) -> dict[str, list[str | bool]]:
    return {
        key: [each if isinstance(each, bool) else each.casefold() for each in values] for key, values in tests.items()
    }


def _tidy(say: str, stop: str) -> str:
    """People end a phrase with a full stop or a comma, which are the writer's to add. "U.S." keeps its own."""
    say = " ".join(say.split())
    bare = say.removesuffix(",").removesuffix(stop).rstrip()
    return say if not bare or re.search(rf"{re.escape(stop)}\w*$", bare) else bare
