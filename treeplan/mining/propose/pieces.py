"""A clause as a head, the modifiers of its noun, and the tails that follow it. Each piece is a whole phrase."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import groupby, pairwise

from treeplan.mining.align.corpus import Corpus, Item
from treeplan.mining.align.spelling import TEXTS
from treeplan.mining.propose.clauses import ClauseFinder
from treeplan.mining.propose.patterns import MODIFIERS, Use, Words
from treeplan.mining.thresholds import MOST, NOISE

Items = Sequence[Item]


class Cutter:
    def __init__(self, corpus: Corpus, finder: ClauseFinder, clauses: Sequence[Use]) -> None:
        self._corpus, self._lexicon, self._verbs = corpus, corpus.lexicon, finder.verbs
        clauses = [each for each in clauses if each.role != "start"]
        self._words = Counter(word for clause in clauses for word in clause.words)
        self._pairs = Counter[Words](pair for clause in clauses for pair in pairwise(clause.words))
        self._endings = Counter(clause.words[-2:] for clause in clauses)
        self._nouns = Counter[Words]()
        for clause in clauses:
            if end := self._noun_end(clause):
                self._nouns[tuple(item.word for item in _last_words(clause.items[2:end]))] += 1

    def pieces(self, clause: Use) -> Iterator[Use]:
        if clause.role == "start":
            yield clause
            return
        noun_end = self._noun_end(clause)
        first, *tails = (clause.items[a:b] for a, b in pairwise(self._cuts(clause, noun_end)))
        modifiers = list[Items]()
        if noun_end:
            *modifiers, noun = self._noun_phrase(first[2:])
            first = [*first[:2], MODIFIERS, *noun]
        is_cancelled = not self._lexicon.cancelling.isdisjoint(clause.words[:noun_end])
        head = replace(clause, items=first, is_cancelled=is_cancelled)
        yield head
        yield from _chained(replace(clause, role="modifier", items=each, host=head) for each in modifiers)
        if tails and clause.role == "clause" and not noun_end and (rest := self._with_its_verb(first, tails[0])):
            later = [item for each in tails[1:] for item in each]
            yield from self.pieces(replace(clause, items=[*rest, *later], is_joined=True))
            return
        yield from _chained(replace(clause, role="tail", items=each, host=head) for each in tails)
        for tail in tails if noun_end else ():
            # Further from the noun, only a value of the record shows that the clause is about the subject.
            if (rest := self._relative_clause(tail)) and (tail is tails[0] or any(item.key for item in rest)):
                yield replace(clause, items=rest, is_joined=False)

    def _noun_end(self, clause: Use) -> int:
        """Where the noun ends in "is a ... NOUN". 0 for any other clause, and for "is a member of"."""
        lexicon, words = self._lexicon, clause.words
        if clause.role != "clause" or len(words) < 3 or words[0] not in lexicon.copulas:
            return 0
        if words[1] not in lexicon.indefinite:
            return 0
        for at in range(3, len(words)):
            is_among_modifiers = words[at] == "," and not self._links(words, at + 1)
            if self._links(words, at) and not is_among_modifiers:
                return 0 if words[at] in lexicon.binders and not clause.items[at - 1].key else at
        return len(words)

    def _links(self, words: Words, at: int) -> bool:
        """Whether a tail can start here."""
        lexicon, (word, following) = self._lexicon, (*words[at : at + 2], "", "")[:2]
        if "-" in (words[at - 1], following):
            return False
        if word in lexicon.joints or word in lexicon.relatives or word == "(":
            return True
        if lexicon.is_participle(word) and not self._belongs_to_value(words[at - 1], word):
            leads_on = following[:1] == "{" or following in lexicon.small_words
            is_plain_verb = word in lexicon.neutral or word.endswith("ing")
            return leads_on and (following[:1] != "{" or is_plain_verb) and not self._endings[words[at - 1], word]
        return lexicon.is_preposition(word) or word in lexicon.binders

    def _belongs_to_value(self, slot: str, word: str) -> bool:
        """As "priced" does in "{price} priced": it seldom stands elsewhere, and is no verb of its own."""
        name = self._corpus.spellings[slot[1:-1]].name.casefold() if slot[1:-1] in self._corpus.spellings else ""
        return bool(name) and word[:3] in name and self._pairs[slot, word] > NOISE * self._words[word]

    def _cuts(self, clause: Use, noun_end: int) -> list[int]:
        cuts = [0, noun_end] if 0 < noun_end < len(clause.items) else [0]
        for at in range(noun_end + 1, len(clause.items)):
            if self._links(clause.words, at) and self._can_cut(clause, cuts[-1], at):
                cuts.append(at)
        return [*cuts, len(clause.items)]

    def _can_cut(self, clause: Use, start: int, at: int) -> bool:
        lexicon, words = self._lexicon, clause.words
        before, after = clause.items[start:at], clause.items[at:]
        values = [item for item in before if item.key and item.key != self._corpus.subject]
        is_joint = words[at] in lexicon.joints or words[at] in lexicon.relatives
        if words[at - 1] in lexicon.small_words or words[start:at].count("(") > words[start:at].count(")"):
            return False
        if clause.role == "sentence" and not start and not any(word in self._verbs for word in words[:at]):
            return False
        if not values and not (is_joint and self._endings[words[at - 2 : at]]):
            return False
        if self._endings[words[at - 2 : at]] >= max(2, NOISE * self._pairs[words[at - 2 : at]]):
            return True
        # No text ends here. "In {town}" can go all the same, but not "to {high}", nor what holds the verb.
        coming = next((item for item in after if item.key), None)
        if not lexicon.has_participles and not after[-1].key and (before[-1].key or not is_joint):
            return False
        if is_joint:
            return len(after) > 2 or not (coming and before[-1].key)
        is_range = coming and before[-1].key and self._type(coming) == self._type(before[-1]) not in TEXTS
        return bool(coming) and words[at] not in lexicon.binders and not is_range

    def _type(self, slot: Item) -> str:
        return self._corpus.spellings[slot.key].type

    def _noun_phrase(self, items: Items) -> list[Items]:
        """Its modifiers, and then its noun."""
        last = _last_words(items)
        if not last:
            noun = items[-1:]
        else:  # "American film" has a modifier, since "film" stands alone too, or the word is a name or praise.
            sizes = range(1, len(last) + 1)
            known = (size for size in sizes if self._is_noun(last[-size:], last))
            noun = last[-next(known, len(last)) :]
        pieces: list[list[Item]] = []
        for is_slot, run in groupby(items[: -len(noun)], lambda item: bool(item.key)):
            own = [item for item in run if item.word != ","]
            if is_slot:
                pieces += [[item] for item in own]
                continue
            size = self._words_of_value(pieces[-1][-1], own) if pieces and own else 0
            if size:
                pieces[-1] += own[:size]
            pieces += self._modifiers(own[size:])
        if pieces and pieces[-1][-1].key and (size := self._words_of_value(pieces[-1][-1], noun[:-1])):
            pieces[-1], noun = pieces[-1] + list(noun[:size]), noun[size:]
        return [*pieces, noun]

    def _modifiers(self, words: Items) -> list[list[Item]]:
        """A name or an opinion is one by itself, unless it is part of a compound."""
        is_compound = any(item.word == "-" for item in words)
        runs = groupby(words, lambda item: item.word if self._stands_alone(item) and not is_compound else "")
        return [list(run) for _, run in runs]

    def _is_noun(self, end: Items, run: Items) -> bool:
        before = run[: -len(end)]
        if not before or "-" in (before[-1].word, end[0].word):
            return not before
        count, whole = (self._nouns[tuple(item.word for item in each)] for each in (end, run))
        return count >= max(1, NOISE**2 * whole) or self._stands_alone(before[-1])

    def _stands_alone(self, item: Item) -> bool:
        return item.word in self._lexicon.opinions or (self._lexicon.names_have_capitals and item.token.istitle())

    def _words_of_value(self, slot: Item, following: Items) -> int:
        """How many of them make one modifier with the slot: "{size}-inch", "{rooms} bedroom"."""
        if not following or following[0].word == "-":
            return min(2, len(following))
        word = following[0].word
        is_bound = self._pairs[slot.word, word] >= MOST * self._words[word] and not self._stands_alone(following[0])
        return int(self._belongs_to_value(slot.word, word) or (is_bound and self._type(slot) not in (*TEXTS, "date")))

    def _with_its_verb(self, head: Items, tail: Items) -> Items:
        """ "Has a lid and no strap" is two clauses. "Is the son of {mother} and {father}" is one."""
        lexicon = self._lexicon
        rest = tail[next((at for at, item in enumerate(tail) if item.word not in lexicon.joints), 0) :]

        def opens_object(item: Item) -> bool:
            return bool(item.key and item.quotes[0].is_plain) or item.word in lexicon.indefinite or item.word == "no"

        verb = next((at for at, item in enumerate(head) if opens_object(item)), 0)
        is_second_object = 1 < len(rest) < len(tail) and opens_object(rest[0])
        return [*head[:verb], *rest] if is_second_object and 0 < verb <= 2 else []

    def _relative_clause(self, tail: Items) -> Items:
        """ "A sofa that seats 3" shows that the subject "seats 3"."""
        rest = tail[tail[0].word == "," :]
        return rest[1:] if len(rest) > 2 and rest[0].word in self._lexicon.relatives and self._is_verb(rest[1]) else []

    def _is_verb(self, item: Item) -> bool:
        return item.word in self._verbs or (item.word.endswith("s") and not self._lexicon.is_small(item.word))


def _last_words(items: Items) -> Items:
    """Those after the last slot or comma."""
    return items[max((at + 1 for at, item in enumerate(items) if item.key or item.word == ","), default=0) :]


def _chained(uses: Iterator[Use]) -> Iterator[Use]:
    before = None
    for use in uses:
        use.after, before = before, use
        yield use
