"""Each distinct pattern, and whether a record could entitle a text to it."""

import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import pairwise

from treeplan.mining.evidence import RELIABLE, Evidence, Value
from treeplan.mining.forms import Forms, Table
from treeplan.mining.mined import DOES, Section
from treeplan.mining.segments import Segment, Segmenter, Words
from treeplan.mining.sentences import Text
from treeplan.mining.style import is_mark
from treeplan.phrases.values.texts import BARE_NUMBER
from treeplan.text.tokens import piece

_FEW_VALUES = 8
"""With more, a pattern that quotes a key is not asked which of its values it suits."""
MANY = "many"
"""Stands for every number but 1, under a key that has too many to tell apart."""


@dataclass(eq=False)
class Pattern:
    section: Section
    words: Words
    uses: list[Segment] = field(default_factory=list)
    slots: tuple[str, ...] = ()
    """Without the subject."""
    values: dict[str, Counter[Value]] = field(default_factory=dict)
    """How often it is used for each value of a closed key, and for one and `MANY` of a number."""
    unsuited: dict[str, set[Value]] = field(default_factory=dict)
    """The values for which texts avoid it."""
    paraphrased: tuple[str, ...] = ()
    tables: dict[int, tuple[str, Table]] = field(default_factory=dict)
    has: set[str] = field(default_factory=set)
    lacks: set[str] = field(default_factory=set)
    support: int = 0
    """The different subjects that it is used for, or the different values if those are fewer."""
    doubt: str = ""
    """Why it must stay off."""

    @property
    def keys(self) -> frozenset[str]:
        return frozenset(self.slots + self.paraphrased)

    @property
    def opens(self) -> bool:
        return self.words[-1] == DOES

    @property
    def own_words(self) -> list[str]:
        return [item.word for item in self.uses[0].items if not item.quotes and item.word != DOES]


class Examiner:
    def __init__(self, evidence: Evidence, forms: Forms, segmenter: Segmenter, names: dict[str, str]) -> None:
        self._evidence, self._forms, self._segmenter, self._names = evidence, forms, segmenter, names
        self._quoted_as: dict[str, Counter[str]] = defaultdict(Counter)
        """The keys that have a word as their whole value."""
        self._literal = Counter[str]()
        self._slot_contexts = Counter[Words]()
        for sentence in (sentence for text in evidence.texts for sentence in text.sentences):
            self._literal.update(item.word.casefold() for item in sentence if not item.quotes)
            for before, item in zip(["", *(item.word for item in sentence)], sentence, strict=False):
                for quote in item.quotes:
                    self._quoted_as[quote.surface.casefold()][quote.key] += 1
                    self._slot_contexts[before, item.word] += 1
        self.pronoun, self.decided, self._personal = _pronouns(segmenter.pronouns, evidence)

    def examine(self, pattern: Pattern) -> None:
        evidence, uses = self._evidence, pattern.uses
        places = {place: item.quotes[0].key for place, item in enumerate(uses[0].items) if item.quotes}
        pattern.slots = tuple(key for key in places.values() if key != evidence.subject)
        if len(uses) < 2:
            pattern.doubt = "only one text has it"
            return
        pattern.tables = {place: table for place in places if (table := self._forms.table(uses, place))}
        pattern.support = len({use.text.values.get(evidence.subject, [""])[0] for use in uses})
        for place, key in places.items():
            quotes = [use.items[place].quotes[0] for use in uses]
            usable = [quote.value for quote in quotes if place in pattern.tables or self._forms.is_as_it_is(quote)]
            if key in evidence.closed and len(evidence.closed[key]) <= _FEW_VALUES:
                pattern.values[key] = Counter(evidence.value(key, value) for value in usable)
            elif key != evidence.subject:
                pattern.support = min(pattern.support, len(set(usable)))
                if all(map(BARE_NUMBER.fullmatch, usable)):
                    pattern.values[key] = Counter("1" if value == "1" else MANY for value in usable)
        paraphrases = (
            evidence.paraphrases(uses, pattern.slots, [word.casefold() for word in pattern.own_words])
            if pattern.own_words
            else {}
        )
        pattern.values |= paraphrases
        pattern.paraphrased = tuple(sorted(paraphrases))
        pattern.doubt = self._flaw(pattern) or next(
            filter(None, (self._word_doubt(pattern, word) for word in pattern.own_words)), ""
        )
        if not (pattern.doubt or pattern.keys or pattern.opens or pattern.has) and len(uses) < RELIABLE * len(
            evidence.texts
        ):
            pattern.doubt = "no attribute supports it"

    def _flaw(self, pattern: Pattern) -> str:
        marks = "".join(piece(word)[0] for word in pattern.own_words if is_mark(word))
        if (
            re.search(r"[{}\[\]<>|\\]", marks)
            or marks.count("(") != marks.count(")")
            or marks.count('"') % 2
            or "`" in marks
        ):
            return "its brackets or quotation marks do not pair up"
        if len(set(pattern.slots)) < len(pattern.slots) or (
            pattern.section != "sentences" and f"{{{self._evidence.subject}}}" in pattern.words
        ):
            return "it says a key twice"
        if pattern.section != "sentences" and (not pattern.own_words or pattern.words[0][0] == "{"):
            return "it opens with a value"
        if pattern.section == "more" and self._segmenter.opens_a_clause(pattern.words[0]):
            return "it runs on"
        if sum(use.is_final for use in pattern.uses) < len(pattern.uses) / 20:
            return "texts never end there"
        if pattern.section == "does" and sum(use.is_of_subject for use in pattern.uses) < 0.25 * len(pattern.uses):
            return "it is mostly said of something else"
        if (
            pattern.section == "more"
            and all(map(self._segmenter.is_joint, pattern.own_words))
            and len(pattern.uses) < 20
        ):
            return "it has no words of its own"
        if pattern.opens and self._segmenter.is_joint(pattern.words[-2]):
            return "it holds a clause"
        if pattern.opens and pattern.paraphrased:
            return "an opening cannot paraphrase"
        vague = (key for key in pattern.paraphrased if len(pattern.values[key]) == len(self._evidence.closed[key]) > 1)
        return next((f"it fits every value of {self._names[key]}" for key in vague), "")

    def _word_doubt(self, pattern: Pattern, word: str) -> str:
        evidence, folded = self._evidence, word.casefold()
        if folded in self._personal and pattern.words not in self.decided:
            return f'no attribute decides on "{word}"'
        if word[0].isdigit() and not any(
            all(word in str(value).split() for value in pattern.values[key]) for key in pattern.paraphrased
        ):
            return f"the record may not hold the number {word}"
        before = ["", *pattern.words][pattern.words.index(word)]
        for key, count in self._quoted_as.get(folded, Counter()).items():
            is_in_its_place = self._slot_contexts[before, f"{{{key}}}"] > 2 and count > 2 and folded not in ("a", "an")
            if (
                key not in pattern.keys
                and key != evidence.subject
                and pattern.keys.isdisjoint(self._quoted_as[folded])
                and (is_in_its_place or count >= self._literal[folded])
            ):
                return f'"{word}" is a value of {self._names[key]}'
        if pattern.opens and not pattern.slots:
            return ""
        own = pattern.slots[0] if pattern.slots else ""
        is_in_a_name = any(folded[:4] in self._names[key].casefold() for key in pattern.keys)
        if (
            word[0].isupper()
            and pattern.words[0] != word
            and not is_in_a_name
            and evidence.share_with(own, folded) < 0.3
        ):
            return f'"{word}" is a name that the record may not hold'
        if pattern.paraphrased and not pattern.slots:
            strays = set(evidence.hints(folded))
            return f'"{word}" may speak of {self._names[min(strays)]}' if strays and not strays & pattern.keys else ""
        found = [] if is_in_a_name or is_mark(word) else evidence.dependence(own, folded)
        if found and found[0].key not in pattern.keys:
            if not found[0].is_reliable:
                return f'"{word}" depends on {self._names[found[0].key]}, but not reliably'
            (pattern.has if found[0].is_present else pattern.lacks).add(found[0].key)
        return ""


def _pronouns(
    uses: dict[Words, list[Text]], evidence: Evidence
) -> tuple[Words | None, dict[Words, dict[str, list[Value]]], set[str]]:
    """The opening that fits every subject, if one does; else those that an attribute decides, and the words to avoid.

    Two pronouns mean the same if the subjects of one get the other too.
    """
    subjects = {
        word: Counter(text.values.get(evidence.subject, [""])[0] for text in texts) for word, texts in uses.items()
    }
    usual = max(uses, key=lambda word: (len(uses[word]), word), default=None)
    if usual is None:
        return None, {}, set()
    rivals = [word for word, own in subjects.items() if len(own.keys() & subjects[usual].keys()) < 0.2 * len(own)]
    if not rivals:
        return (*usual, DOES), {}, set()
    rivals.append(usual)
    personal = {word.casefold() for [word] in rivals}
    for key in evidence.closed:
        values = {
            word: Counter(evidence.value(key, text.values.get(key, [""])[0]) for text in uses[word]) for word in rivals
        }
        everyone = sum(values.values(), Counter[Value]())
        own = {
            word: [v for v, count in each.items() if v != "" and count >= max(2, 0.95 * everyone[v])]
            for word, each in values.items()
        }
        if all(sum(values[word][value] for value in own[word]) >= 0.8 * len(uses[word]) for word in rivals):
            return (
                None,
                {(*word, DOES): {key: own[word]} for word in rivals},
                personal | _tied_words(evidence.texts, subjects, rivals, evidence.subject),
            )
    return None, {}, personal | _tied_words(evidence.texts, subjects, rivals, evidence.subject)


def _tied_words(
    texts: Sequence[Text], subjects: dict[Words, Counter[str]], rivals: list[Words], subject: str
) -> set[str]:
    """Words such as "his": they stand before the values of many keys, and only for the subjects of one pronoun."""
    users: dict[str, set[str]] = defaultdict(set)
    nexts: dict[str, set[str]] = defaultdict(set)
    for text in texts:
        for sentence in text.sentences:
            for item, after in pairwise(sentence):
                users[item.word.casefold()].add(text.values.get(subject, [""])[0])
                nexts[item.word.casefold()].add(after.word)
    tied = set()
    for word, own in users.items():
        counts = [len(own & subjects[rival].keys()) for rival in rivals]
        if word.isalpha() and len(nexts[word]) >= 10 and max(counts) >= max(3, 0.95 * sum(counts)):
            tied.add(word)
    return tied
