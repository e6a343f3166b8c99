"""A line as the file spells it: its words, slots, optional parts and tests."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from typing import Any

from treeplan.mining.align.corpus import Item
from treeplan.mining.propose.patterns import MODIFIERS, OWNER
from treeplan.mining.select.heads import starts
from treeplan.mining.select.lines import Line
from treeplan.mining.select.places import Place
from treeplan.mining.select.scope import Scope
from treeplan.mining.verify.evidence import Evidence
from treeplan.mining.verify.odds import Test
from treeplan.mining.verify.wording import Wording
from treeplan.phrases.book import DOES
from treeplan.phrases.writing import Noted
from treeplan.text.tokens import join, piece

Entry = dict[str, Any]
_OPTIONS = ("number", "short", "bare", "year", "month", "day", "first", "say")


class EntryWriter:
    """It gathers the forms, named parts, claims and keys that its entries need."""

    def __init__(self, evidence: Evidence, wordings: Sequence[Wording]) -> None:
        self._owners = [each for each in wordings if each.is_owner_only]
        self._evidence, self._corpus = evidence, evidence.corpus
        self.forms = defaultdict[str, dict[str, dict[str, str]]](dict)
        self.parts: dict[str, list] = {}
        self.claims: dict[str, Noted] = {}
        self.keys = {self._corpus.subject}

    def line(self, scope: Scope, line: Line) -> Entry:
        head = line.head
        modifiers = "".join(self._optional(scope, place) for place in line.modifiers)
        say = self.say(head).replace(f"{MODIFIERS.token} ", modifiers)
        say = say.replace(OWNER.token, self._owner(scope), 1) if OWNER.token in say else say
        say += self._spaced(line.relative) if line.relative else ""
        say += "".join(self._optional(scope, place) for place in line.tails)
        return {"say": say} | self.conditions(scope.kind, [head, *filter(None, [line.relative])])

    def say(self, wording: Wording) -> str:
        """Each word in the spelling that most of its uses have."""
        tokens = []
        for at, item in enumerate(wording.pattern.items):
            usual = Counter(use.items[at].token for use in wording.uses).most_common(1)[0][0]
            suits_next = (item.word, usual) == ("a", "an") and "".join(wording.pattern.words[at + 1 :])[:1] in "{<"
            tokens.append(self._slot(wording, at, item) if item.key else "a" if suits_next else usual)
        say = join(tokens)
        if wording.role in ("start", "sentence") and self._corpus.style.get("capitals", True):
            say = say[0].upper() + say[1:]
        return say + self._corpus.style.get("space", " ") + DOES if wording.role == "start" else say

    def conditions(self, kind: Any, wordings: Sequence[Wording]) -> Entry:
        """In the lines of a kind, the kind's key is tested only to state it."""
        stated = {key for each in wordings for key in (*each.keys, *each.implies)}
        entry: Entry = {"when": {}, "unless": {}, "if": []}
        tests = [test for each in wordings for test in each.tests]
        for test in _simplified([test for test in tests if test.operands or test.operator != "="]):
            key, name = test.key, self.name(test.key)
            if kind is not None and key == self._evidence.kind:
                entry["when"] |= {name: kind} if any(key in each.implies for each in wordings) else {}
            elif self._corpus.spellings[key].type == "date" and test.operator == "unless":
                entry["if"].append(f"{name} is absent")
            elif self._corpus.spellings[key].type == "date" and test.operator in ("=", "!="):
                is_past = ("past" in test.operands) == (test.operator == "=")
                entry["if"].append(f"{name} is {'present' if test.operands[1:] else 'past' if is_past else 'future'}")
            elif test.operator == "unless" or (test.operator == "=" and key in stated):
                setting = "when" if test.operator == "=" else "unless"
                entry[setting][name] = _one_or_list([_literal(each) for each in test.operands])
            elif key not in stated or test.operator != "is present":
                entry["if"].append(self.test(test))
        entry["if"] = _one_or_list(entry["if"])
        return {name: value for name, value in entry.items() if value}

    def test(self, test: Test) -> str:
        other = f"{{{self.name(test.other)}}}" if test.other else " or ".join(map(_operand, test.operands))
        return f"{self.name(test.key)} {test.operator} {other}".strip()

    def note(self, wording: Wording, count: int | None = None) -> str:
        count = len(wording.uses) if count is None else count
        return f"{count:,} text{'s' * (count != 1)}"

    def name(self, key: str) -> str:
        self.keys.add(key)
        return self._corpus.spellings[key].name

    def _slot(self, wording: Wording, at: int, item: Item) -> str:
        spelling, options = self._corpus.spellings[item.key], item.word[1:-1].split("|")[1:]
        if at in wording.forms and not wording.doubt:
            options.append(self._form_name(item.key, wording.forms[at], wording.pattern.words[at - 1] if at else ""))
        elif self._is_before_noun(wording, at):
            options.append("bare")
        return "{" + "|".join(dict.fromkeys([self.name(item.key), *options, *spelling.options])) + "}"

    def _is_before_noun(self, wording: Wording, at: int) -> bool:
        """There a value does without its "the"."""
        lexicon, (before, _, after) = self._corpus.lexicon, ("", *wording.pattern.words, "")[at : at + 3]
        spelling, articles = (
            self._corpus.spellings[wording.pattern.items[at].key],
            lexicon.definite | lexicon.indefinite,
        )
        says = (spelling.settings.get("say", {}) | spelling.families).values()
        has_articles = any(" " in words and words.split()[0] in articles for words in says)
        return has_articles and (
            wording.role == "modifier" or before in {*articles, MODIFIERS.word} or not lexicon.is_small(after)
        )

    def _form_name(self, key: str, form: dict[Any, str], word_before: str) -> str:
        table, known = {str(value): form[value] for value in sorted(form, key=str)}, self.forms[key]
        name = next((name for name, own in known.items() if own == table), "")
        name = name or _unused(word_before if word_before.isalpha() else "word", [*known, *_OPTIONS])
        known[name] = table
        return name

    def _optional(self, scope: Scope, place: Place) -> str:
        [first, *others] = place.wordings
        if first.is_claim:
            self.claims[words := self.say(first)] = Noted(False, self.note(first))
            return f"[{words} ]"
        inner = "".join(self._optional(scope, each) for each in place.inner)
        entries = [{"say": self._spaced(each)} | self.conditions(scope.kind, [each]) for each in place.wordings]
        if not others and len(entries[0]) == 1:
            return f"[{entries[0]['say']}{inner}]"
        wordings = [Noted(plain(entry), self.note(each)) for entry, each in zip(entries, place.wordings, strict=True)]
        name = "-".join(re.findall(r"[^\W_]+", " ".join(map(self.name, first.facts))))
        return f"[{self._part(name or 'part', wordings)}{inner}]"

    def named_owner(self) -> str:
        return f"{{{self.name(self._corpus.subject)}}}{self._corpus.lexicon.owner}"

    def _owner(self, scope: Scope) -> str:
        """The possessive of each pronoun that is on, or else of the name."""
        possessive, wordings = self._corpus.lexicon.possessive, []
        for start in (each for each in (*starts(scope), *self._owners) if each.pattern.words[0] in possessive):
            word = possessive[start.pattern.words[0]]
            entry = {"say": word.capitalize() if self._corpus.style.get("capitals", True) else word}
            if len(entry := entry | self.conditions(scope.kind, [start])) == 1:
                return entry["say"]
            wordings.append(entry)
        return (
            self._part("whose", [*wordings, {"say": self.named_owner(), "neutral": True}])
            if wordings
            else self.named_owner()
        )

    def _part(self, wanted: str, wordings: list) -> str:
        name = next((name for name, own in self.parts.items() if own == wordings), "")
        self.parts[name := name or _unused(wanted, [*self.parts, "does"])] = wordings
        return f"<{name}>"

    def _spaced(self, wording: Wording) -> str:
        """A modifier has its space after it, and a tail before it."""
        say, space = self.say(wording), self._corpus.style.get("space", " ")
        if wording.role == "modifier":
            return say + space
        return say if piece(wording.pattern.items[0].token)[1] else space + say


def plain(entry: Entry) -> Entry | str:
    """An entry with no setting is just its words."""
    return entry["say"] if len(entry) == 1 else entry


def _simplified(tests: Sequence[Test]) -> list[Test]:
    """With one list of values for a key."""
    values: dict[str, list[Any]] = {}
    for test in (each for each in tests if each.operator == "="):
        values[test.key] = [each for each in values.get(test.key, test.operands) if each in test.operands]
    for test in (each for each in tests if each.operator in ("!=", "unless") and each.key in values):
        values[test.key] = [each for each in values[test.key] if each not in test.operands]
    merged = [Test(key, "=", tuple(own)) for key, own in values.items() if own]
    others = (each for each in tests if not values.get(each.key) or each.operator in ("<=", ">=", "<"))
    return list(dict.fromkeys([*merged, *others]))


def _literal(value: Any) -> Any:
    return f"'{value}'" if isinstance(value, str) and re.match(r"[<>≤≥!']", value) else value


def _operand(value: Any) -> str:
    if isinstance(value, bool):
        return "yes" if value else "no"
    if not isinstance(value, str):
        return f"{value:.9f}".rstrip("0").rstrip(".")
    is_plain = re.fullmatch(r"[^\W_]+", value) and value.lower() not in (
        "yes",
        "no",
        "true",
        "false",
        "or",
        "and",
        "is",
    )
    return value if is_plain else f'"{value}"' if "'" in value else f"'{value}'"


def _one_or_list(values: list) -> Any:
    return values[0] if len(values) == 1 else values


def _unused(name: str, taken: Iterable[str]) -> str:
    names = {*taken}
    return next(each for number in range(1, len(names) + 2) if (each := name + str(number) * (number > 1)) not in names)
