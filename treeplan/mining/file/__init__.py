"""After the three stages: the lines as the table of a phrasebook's file, with those that are off and why."""

import re
from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any

from treeplan.mining.align.spelling import TEXTS
from treeplan.mining.file.entries import Entry, EntryWriter, plain
from treeplan.mining.file.layout import Layout, companies
from treeplan.mining.propose.patterns import MODIFIERS, OWNER, Use
from treeplan.mining.select.lines import Line
from treeplan.mining.select.scope import Scope
from treeplan.mining.thresholds import ENOUGH, MOST_LISTED_OFF, NOISE
from treeplan.mining.verify.evidence import Evidence
from treeplan.mining.verify.odds import Test
from treeplan.mining.verify.wording import Wording
from treeplan.phrases.book import DOES, NULL_VALUES, UNKNOWN_VALUES, WHOLE_VALUE
from treeplan.phrases.writing import Noted
from treeplan.text.tokens import join

_SECTIONS = {"start": "sentences", "sentence": "sentences", "clause": "does", "modifier": "does", "tail": "more"}
Table = dict[str, Any]


class FileWriter:
    def __init__(self, evidence: Evidence, wordings: Sequence[Wording], lines: Mapping[Scope, list[Line]]) -> None:
        self._evidence, self._corpus, self._wordings, self._lines = evidence, evidence.corpus, wordings, lines
        self._entries = EntryWriter(evidence, wordings)
        self.examples: dict[str, tuple[int, str]] = {}
        """For each phrase, how many texts have it, and one of them."""

    def table(self) -> Table:
        corpus, name, (everyone, *of_kinds) = self._corpus, self._entries.name, self._lines
        shared = self._scope(everyone, {})
        kinds = self._kinds(of_kinds, shared)
        for wording in self._listed_off():
            shared.setdefault(_SECTIONS[wording.role], []).append(self._off(wording))
        top: Table = {"locale": corpus.lexicon.locale, "subject": name(corpus.subject)}
        top |= {"kind": name(self._evidence.kind)} if kinds else {}
        book = corpus.spellings[corpus.subject].book
        if (book.null_values, book.unknown_values) != (NULL_VALUES, UNKNOWN_VALUES):
            top |= {"null_values": book.null_values, "unknown_values": book.unknown_values}
        top |= {"months": list(book.style.months)} if book.style.months else {}
        keys = self._keys()
        words = {each.name: each.families for each in corpus.spellings.values() if "words" in keys.get(each.name, ())}
        tables = {"parts": self._entries.parts, "claims": self._entries.claims, "keys": keys}
        tables |= {"words": words, "kinds": kinds}
        return top | corpus.style | self._verbs() | shared | {name: own for name, own in tables.items() if own}

    def _kinds(self, scopes: Sequence[Scope], shared: Table) -> Table:
        """Kinds that have the same lines are one."""
        kinds: Table = {}
        for scope in sorted(scopes, key=lambda each: -self._evidence.count(each.rows)):
            own = self._only_if(scope) | self._scope(scope, shared)
            if not own.keys() & {"openings", *_SECTIONS.values()}:
                continue
            same = (each for each in kinds.values() if _is_same(each, own))
            name = "_".join(re.findall(r"[^\W_]+", str(scope.kind).casefold())) or "kind"
            table = next(same, None) or kinds.setdefault(name + "_" * (name in kinds), {"match": [], **own})
            table["match"].append(str(scope.kind))
        return kinds

    def _only_if(self, scope: Scope) -> Table:
        """A few lamps that all had the same mount do not show the words for another."""
        evidence = self._evidence
        tests = [
            Test(key, "=", tuple(evidence.labels[key]))
            for key in evidence.keys
            if len(evidence.labels[key]) == 1 and self._corpus.spellings[key].type == "words"
            if not evidence.quoting(key).any() and (evidence.present(key) == scope.rows).all()
        ]
        is_few = evidence.count(scope.rows) < 2 * ENOUGH
        own = [self._entries.test(each) for each in tests if is_few and evidence.passing(each)[scope.rows].all()]
        return {"only_if": own[0]} if own else {}

    def _scope(self, scope: Scope, shared: Table) -> Table:
        """A kind leaves out what it takes from the top of the file."""
        name, layout = self._entries.name, Layout(scope, self._lines[scope])
        places = {fact: place for place, fact in enumerate(layout.order)}

        def rank(line: Line) -> tuple:
            head = line.head
            first = -1 if head.defines else min(map(places.__getitem__, head.facts), default=len(places))
            return head.role != "start", first * (head.role != "start"), bool(line.relative)

        lines = sorted(self._lines[scope], key=rank)
        has_kinds = self._evidence.kind or self._evidence.has_untold_kinds
        table: Table = {"required": [] if has_kinds else list(map(name, layout.required()))}
        table["order"] = list(map(name, layout.order)) if scope.kind is not None or not self._evidence.kind else []
        table["paragraphs"] = [list(map(name, own)) for own in layout.paragraphs()]
        table |= {"openings": self._openings(scope, lines), "sentences": [], "does": []}
        inherited = _phrases(shared)
        for line in (each for each in lines if not _is_opening(each)):
            section, entry = _SECTIONS[line.head.role], self._entries.line(scope, line) | self._joins(line)
            if plain(entry) not in inherited.get(section, ()):
                table[section].append(self._noted(scope, entry, line.relative or line.head))
        return {name: own for name, own in table.items() if own}

    def _openings(self, scope: Scope, lines: Sequence[Line]) -> list[Noted]:
        """A noun that states no key would come last in a text. So it opens one, and else any start does."""
        nouns = [line for line in lines if _is_opening(line) and not line.relative]
        starts = [line for line in lines if line.head.role == "start" and line.head.quotes(self._corpus.subject)]
        starts.sort(key=lambda line: -len(line.head.keys))
        openings = list[Noted]()
        for start, noun in [(start, noun) for noun in (*nouns, None) for start in starts] if nouns else ():
            say = self._entries.line(scope, start)["say"]
            entry = {"say": say.replace(DOES, self._entries.line(scope, noun)["say"]) if noun else say}
            entry |= self._entries.conditions(scope.kind, [start.head, *([noun.head] if noun else [])])
            is_usual = not start.head.keys or self._evidence.share(start.head.said, scope.fits(start.head)) > 0.5
            if is_usual and (not noun or (scope.fits(start.head) & scope.fits(noun.head)).any()):
                openings.append(
                    self._noted(scope, entry | {"neutral": True} if openings else entry, (noun or start).head)
                )
        return openings

    def _joins(self, line: Line) -> Entry:
        """Not where the texts of an unknown language join no clauses, nor before a word such as the Czech "se"."""
        lexicon, clauses = self._corpus.lexicon, (each for each in self._wordings if each.role == "clause")
        are_joined = lexicon.is_known or any(use.is_joined for each in clauses for use in each.uses)
        joins = line.head.role != "clause" or (are_joined and line.head.pattern.words[0] not in lexicon.clitics)
        return {} if joins else {"joins": False}

    def _verbs(self) -> Table:
        """ "Has a lid and a strap", unless a clause such as "has sold" would share the verb too."""
        lexicon = self._corpus.lexicon
        heads = {line.head.pattern.words for lines in self._lines.values() for line in lines}
        objects = [words[1] for words in heads if words[0] == "has" and words[1:]]
        is_safe = len(objects) > 1 and all(word[0] == "{" or word in lexicon.indefinite | {"no"} for word in objects)
        return {"verbs": ["has"]} if is_safe and lexicon.locale == "en" else {}

    def _noted(self, scope: Scope, entry: Entry, wording: Wording) -> Noted:
        uses = [use for use in wording.uses if scope.rows[use.row]] or wording.uses
        self.examples[entry["say"]] = len(uses), self._corpus.pairs[uses[0].row].text
        return Noted(plain(entry), self._entries.note(wording, len(uses)))

    def _listed_off(self) -> list[Wording]:
        """The commonest, and two at most for the same keys."""
        on = {each.pattern for lines in self._lines.values() for line in lines for each in line.wordings()}
        listed, counts = list[Wording](), Counter[tuple[str, ...]]()
        passed_over = {each for scope in self._lines for each in scope.passed_over}
        for wording in (each for each in self._wordings if each.doubt or each in passed_over):
            is_whole = not {*"{}[]<>"} & {*wording.pattern.words} and len(wording.keys) < 2
            if wording.pattern not in on and is_whole and counts[wording.keys] < (2 if wording.keys else ENOUGH):
                counts[wording.keys] += 1
                listed.append(wording)
        return listed[:MOST_LISTED_OFF]

    def _off(self, wording: Wording) -> Noted:
        use, say = wording.uses[0], self._entries.say(wording).replace(OWNER.token, self._entries.named_owner())
        if wording.role == "modifier" and use.host:
            noun = join(f"{{{self._entries.name(each.key)}}}" if each.key else each.token for each in use.host.items)
            say = noun.replace(MODIFIERS.token, say)
        entry = (
            {"say": say.replace(f"{MODIFIERS.token} ", "")} | self._entries.conditions(None, [wording]) | {"on": False}
        )
        self.examples.setdefault(str(entry["say"]), (len(wording.uses), self._corpus.pairs[use.row].text))
        doubt = wording.doubt or "texts mostly say it otherwise, so it may say more"
        return Noted(entry, f'{self._entries.note(wording)}; {doubt}. As in "{self._sentence(use)}"')

    def _sentence(self, use: Use) -> str:
        sentences = (items for items, _ in self._corpus.pairs[use.row].sentences)
        items = next(each for each in sentences if any(item is use.items[-1] for item in each))
        text = join(", ".join(quote.surface for quote in item.quotes) or item.token for item in items)
        return text if len(text) <= 100 else text[:99] + "…"

    def _keys(self) -> Table:
        corpus, entries, keys = self._corpus, self._entries, {}
        lines = [line for own in self._lines.values() for line in own]
        quoted = {key for line in lines for each in line.wordings() for key in each.keys}
        nouns = {key for line in lines if line.head.defines for key in line.head.keys}
        # Where the words go by the value, as with a rating, two values contradict each other.
        usual = {
            key: each
            for each in reversed(self._wordings)
            if not each.doubt and each.role == "clause"
            for key in each.keys
        }
        graded = {key for key, each in usual.items() if any(test.key == key and test.operands for test in each.tests)}
        company, named = companies(self._evidence, lines), set(entries.keys)
        for key, spelling in corpus.spellings.items():
            if key in named:
                shapes = spelling.pattern if key in quoted else ""
                pattern = (self._singular(key) if key in nouns else "") + shapes
                settings = dict(spelling.settings)
                settings |= {"pattern": pattern + ".*" * (not shapes)} if pattern else {}
                settings |= self._word_list(key) if spelling.families and key in quoted else {}
                settings |= {"single": True} if key in graded and not self._has_lists(key) else {}
                settings |= {"forms": entries.forms[key]} if entries.forms.get(key) else {}
                settings |= (
                    {"company": [corpus.spellings[each].name for each in company[key]]} if company.get(key) else {}
                )
                keys[spelling.name] = settings
        return keys

    def _word_list(self, key: str) -> Table:
        """Where many freely typed names take "the", one of no known family is not said."""
        spelling = self._corpus.spellings[key]
        is_listed = self._corpus.is_freely_typed and WHOLE_VALUE in spelling.families.values()
        strict = {"listed": True} | ({"skip": True} if spelling.options else {})
        return {"words": spelling.name} | (strict if is_listed else {})

    def _has_lists(self, key: str) -> bool:
        spelling = self._corpus.spellings[key]
        return spelling.type not in TEXTS or any(pair.values.get(key, ())[1:] for pair in self._corpus.pairs)

    def _singular(self, key: str) -> str:
        """After "is a", a new value such as "boots" is not said."""
        lexicon = self._corpus.lexicon
        others = "|".join([lexicon.plural_noun, *lexicon.mass_nouns])
        pattern = rf"(?!(?i:(?:.* )?(?:{others}))$)"
        values = (str(each) for pair in self._corpus.pairs for each in pair.values.get(key, ()))
        is_free = lexicon.plural_noun and not self._entries.forms.get(key) and key != self._evidence.kind
        unfit = [not re.match(pattern, each) for each in values]
        return pattern if is_free and sum(unfit) <= NOISE**2 * len(unfit) else ""


def _is_opening(line: Line) -> bool:
    return line.head.defines and not line.head.facts


def _is_same(kind: Table, other: Table) -> bool:
    return _phrases(kind) == _phrases(other) and kind.get("only_if") == other.get("only_if")


def _phrases(table: Table) -> dict[str, list]:
    return {name: [each.value for each in table.get(name, ())] for name in ("openings", "sentences", "does")}
