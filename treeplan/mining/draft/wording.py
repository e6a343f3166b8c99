"""From statements to the lines of a phrasebook."""

import re
from collections.abc import Iterator, Sequence
from typing import Any

import msgspec

from treeplan.mining.draft.knowledge import Domain
from treeplan.mining.draft.people import Entry, Tense
from treeplan.mining.draft.statements import Statement
from treeplan.mining.profile import ColumnProfile
from treeplan.phrases.articles import article_before
from treeplan.phrases.book import Bracket, Node, Part, Slot, as_tuple
from treeplan.phrases.style import Style, with_defaults
from treeplan.phrases.syntax import parse_phrase
from treeplan.phrases.writing import Noted
from treeplan.records.infobox import canonical_key

_VERBS = ("is", "was", "has")
"""Clauses with one of these stand together."""
_ENGLISH = msgspec.convert(with_defaults({}), Style)


class Wording:
    """For one domain. `statements` are all those that a line may quote."""

    def __init__(self, domain: Domain, statements: Sequence[Statement], tense: Tense | None = None) -> None:
        self._domain, self._tense = domain, tense if tense and tense.is_or_was else None
        self._by_id = {canonical_key(each.attribute.id): each for each in reversed(statements) if not each.off}
        self.parts: dict[str, list[Any]] = {"is": self._tense.is_or_was} if self._tense else {}
        """The named parts that the lines so far use."""

    def identity(self, noun: str) -> str:
        """Such as "is a {type}[ from {brand}]". `noun` holds for every record. "" if nothing says what they are."""
        if not (nouns := self._nouns(noun)):
            return ""
        if len(nouns) > 1 or "when" in nouns[0]:
            self.parts["noun"] = nouns
        tables = [each.table for each in self._domain.lineage]
        template = next((table.opening for table in tables if table.opening), "<noun>")
        for name, wordings in (part for table in tables for part in table.parts.items()):
            template = template.replace(f"<{name}>", next(filter(self._fill, wordings), ""))
        words = self._fill(template).replace("<noun>", "<noun>" if "noun" in self.parts else nouns[0]["say"])
        return words and f"{'<is>' if self._tense else 'is'} {_with_articles('a ' + words)}"

    def byline(self) -> str:
        return self._fill(self._domain.table.byline) if self._domain.table.byline else ""

    def lines(self, statements: Sequence[Statement], has_pronoun: bool) -> dict[str, list[Noted]]:
        """By section. A sentence that starts with "Its" is off unless the records are surely no people."""
        entries = [(each, entry) for each in statements for entry in self._entries(each)]
        entries.sort(key=lambda pair: _rank(*pair))
        sections: dict[str, list[Noted]] = {"does": [], "sentences": []}
        for statement, entry in entries:
            first = as_tuple(entry["say"])[0]
            entry |= {"on": False} if statement.off or (first.startswith("Its ") and not has_pronoun) else {}
            line = entry["say"] if entry.keys() == {"say"} and isinstance(entry["say"], str) else entry
            sections["sentences" if first[0].isupper() else "does"].append(Noted(line, examples(statement.column)))
        return sections

    def _nouns(self, noun: str) -> list[Entry]:
        """A column of kinds may know better than the table's own noun, so that one is then no fallback."""
        found: list[Entry] = []
        for each in reversed(self._by_id.values()):
            if each.attribute.type == "role":
                found.insert(0, {"say": f"{{{each.name}}}"})
            elif each.has_nouns:
                found.insert(0, {"say": f"{{{each.name}|noun}}"})
                noun = ""
            elif each.attribute.is_a:
                found.append({"say": each.attribute.is_a, "when": {each.name: True}})
        found += [{"say": noun}] if noun else []
        return found[:1] + [each | {"neutral": True} for each in found[1:]]

    def _entries(self, statement: Statement) -> Iterator[Entry]:
        attribute, name = statement.attribute, statement.name
        if attribute.type == "flag":
            for wordings, truth in (attribute.say, True), (attribute.no, False):
                yield from self._entry(statement, wordings, when={name: truth})
        elif attribute.future and "max" not in statement.settings:
            yield from self._entry(statement, attribute.say, f"{name} is past")
            yield from self._entry(statement, attribute.future, f"{name} is future")
        elif attribute.several:
            yield from self._entry(statement, attribute.say, f"{name} is one")
            yield from self._entry(statement, attribute.several, f"{name} is several")
        else:
            yield from self._entry(statement, attribute.say)

    def _entry(self, statement: Statement, wordings: str | Sequence[str], *tests: str, **more: Any) -> Iterator[Entry]:
        if not wordings:
            return
        says = [_with_articles(self._fill(each, statement)) for each in as_tuple(wordings)]
        verb = says[0].partition(" ")[0]
        if self._tense and verb == "is" and not statement.attribute.lasts:
            says = ["<is>" + each.removeprefix("is") for each in says]
        elif self._tense and verb.endswith("s") and verb != "was":
            more |= self._tense.while_lasting
        yield {"say": says[0] if len(says) == 1 else says} | statement.conditions(*tests) | more

    def _fill(self, template: str, own: Statement | None = None) -> str:
        """With the table's own keys, and without the optional parts for which it has none."""
        template = template.replace("{label}", own.match.label if own else "")
        return self._nodes(parse_phrase(template), own) or ""

    def _nodes(self, nodes: Sequence[Node], own: Statement | None) -> str | None:
        text = ""
        for node in nodes:
            if isinstance(node, Bracket):
                text += f"[{inner}]" if (inner := self._nodes(node.nodes, own)) else ""
            elif isinstance(node, Slot):
                if not (statement := self._by_id.get(node.key) if node.key else own):
                    return None
                text += self._slot(statement, node, is_own=not node.key)
            else:
                text += f"<{node.name}>" if isinstance(node, Part) else node
        return text

    def _slot(self, statement: Statement, slot: Slot, is_own: bool) -> str:
        """In another's line, a statement keeps its tests by standing in a named part."""
        options = ["plain" if each == "bare" and "forms" in statement.settings else each for each in slot.options]
        options += [f"first {most}"] if (most := slot.first or statement.attribute.most) else []
        is_detailed = statement.attribute.is_label and statement.attribute.type == "name"
        options += ["short"] if is_detailed and any(", " in value for value in statement.column.values) else []
        words = "{" + "|".join([statement.name, *options]) + "}"
        words += f" {{{statement.unit_key[0]}}}" if statement.unit_key else ""
        if is_own or not statement.conditions():
            return words
        part = "-".join(re.findall(r"\w+", " ".join([statement.attribute.id, *options])))
        self.parts[part] = [{"say": words} | statement.conditions()]
        return f"<{part}>"


def merged_verbs(statements: Sequence[Statement]) -> list[str]:
    """It "is vegan and organic". But "is an analyst and based in York" needs its second verb."""
    said = [each.attribute for each in statements if not each.off]
    qualities = [each for each in said if each.type == "flag" and each.say[:3] == "is "]
    events = [each for each in said if each.say[:4] == "was "]
    return ["is"] * (len(qualities) > 1) + ["was"] * (len(events) > 2) + ["has"]


def examples(column: ColumnProfile) -> str:
    values = ", ".join(value[:30] for value, _ in column.commonest[:3])
    return f"{column.filled:.0%} filled: {values}"


def _with_articles(text: str) -> str:
    """The writer suits an article to a value. To a word of the file it must be suited here."""
    return re.sub(r"\ba ([^\W\d][\w-]*)", lambda found: f"{article_before(found[1], _ENGLISH) or 'a'} {found[1]}", text)


def _rank(statement: Statement, entry: Entry) -> tuple[int, ...]:
    """By verb. "Has a height of 40 cm and 2 drawers" would mislead, so the drawers come first."""
    say, attribute = as_tuple(entry["say"])[0], statement.attribute
    verb = say.partition(" ")[0].strip("<>")
    by_verb = _VERBS.index(verb) if verb in _VERBS else len(_VERBS)
    return bool(statement.off), attribute.last, by_verb, attribute.type != "kind", verb == "has" and " of {" in say
