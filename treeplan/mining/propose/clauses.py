"""A sentence as a start and its clauses: "{name}" + "is a {kind}" + "costs {price}". Any other stays whole."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from itertools import pairwise

from treeplan.mining.align.corpus import Corpus, Item, Pair
from treeplan.mining.propose.patterns import OWNER, Use
from treeplan.mining.thresholds import ENOUGH, LEAST, MOST, NOISE

Items = Sequence[Item]


class ClauseFinder:
    def __init__(self, corpus: Corpus) -> None:
        self._subject, self._lexicon = corpus.subject, corpus.lexicon
        sentences = [items for pair in corpus.pairs for items, _ in pair.sentences]
        self._counts = Counter(item.word for items in sentences for item in items)
        self._leads = self._find_leads(sentences)
        self.pronouns = set(self._lexicon.pronouns)
        self.verbs = self._find_verbs(sentences)
        if not self._lexicon.is_known:
            self.pronouns = self._find_pronouns(sentences)
            self.verbs = self._find_verbs(sentences)

    def clauses(self, row: int, pair: Pair) -> Iterator[Use]:
        for items, paragraph in pair.sentences:
            # None unless the clauses have a start. A language with no pronouns leaves the subject out.
            is_sure = True if self._lexicon.is_known and not self.pronouns else None
            for number, part in enumerate(self._parts(items)):
                if owned := self._owned(part, follows=number > 0):
                    is_sure = None
                    yield Use(row, "sentence", [OWNER, *owned], paragraph)
                elif verb := self._first_verb(part):
                    is_sure = self._is_about_subject(part[:verb])
                    yield Use(row, "start", part[:verb], paragraph, is_joined=number > 0)
                    yield Use(row, "clause", part[verb:], paragraph, is_sure)
                elif part[0].word not in self.verbs or (is_sure is None and not number) or self._has_name(part):
                    is_sure = None
                    yield Use(row, "sentence", part, paragraph, is_joined=number > 0)
                elif is_sure is not None:
                    yield Use(row, "clause", part, paragraph, is_sure, is_joined=number > 0)

    def _parts(self, items: Items) -> Iterator[Items]:
        """Split where a joint leads on to a verb, or to another subject and its verb."""
        start = at = 0
        while at < len(items):
            end = at
            while at < len(items) and items[at].word in self._lexicon.joints:
                at += 1
            has_verb = start < end < at < len(items) and self._has_verb(items[start:end])
            if has_verb and (items[at].word in self.verbs or self._opens_sentence(items[at:])):
                yield items[start:end]
                start = at
            at += 1
        yield items[start:]

    def _owned(self, items: Items, follows: bool) -> Items:
        """ "Father was {father}", after "her" or "{name}'s", or after a clause that lends it that word."""
        lexicon, words = self._lexicon, _words(items)
        if words[0] in lexicon.possessive.values():
            rest = items[1:]
        elif items[0].key == self._subject and words[1:3] in (("'", "s"), ("’", "s")):
            rest = items[3:]
        else:
            rest = items if follows and words[0].isalpha() and words[0] not in lexicon.small_words | self.verbs else []
        return rest if lexicon.owner and rest[1:] and rest[0].word.isalpha() else []

    def _has_name(self, items: Items) -> bool:
        return any(item.key == self._subject for item in items)

    def _has_verb(self, items: Items) -> bool:
        return not self._lexicon.is_known or any(item.word in self.verbs for item in items)

    def _opens_sentence(self, items: Items) -> bool:
        lexicon, first = self._lexicon, items[0].word
        if first in lexicon.relatives or lexicon.is_preposition(first) or lexicon.is_participle(first):
            return False
        for item in items[1:]:
            if item.word in lexicon.joints or item.word in lexicon.relatives or item.word in self.verbs:
                return item.word in lexicon.verbs or (
                    item.word in self.verbs and item is items[1] and self._past_subject(items) > 0
                )
        return False

    def _past_name(self, items: Items) -> int:
        """0 unless the subject stands at the start, or after a word or two."""
        for at, item in enumerate(items[:LEAST]):
            if item.key == self._subject:
                return at + 1 if item.quotes[0].is_plain else 0
            if item.word in self._lexicon.joints or item.word in self._lexicon.prepositions:
                break
        return 0

    def _past_subject(self, items: Items) -> int:
        return 1 if items[0].word in self.pronouns else self._past_name(items)

    def _first_verb(self, items: Items) -> int:
        """0 unless a start stands before it: the subject, perhaps with values or an aside beside it."""
        past, depth = self._past_subject(items), 0
        for at in range(past or len(items), len(items)):
            word, before = items[at].word, items[at - 1]
            depth += (word == "(") - (word == ")")
            if word in self.verbs and not depth and before.word not in self._lexicon.relatives:
                is_noun = at == past + 1 and not self._lexicon.is_small(before.word)
                is_owner = items[past].word in ("'", "’")
                return at if (at == past or before.key or before.word in ")," or is_noun) and not is_owner else 0
        return 0

    def _is_about_subject(self, start: Items) -> bool:
        """ "The address of {name} is" is not, and "They are" takes other verbs."""
        past = self._past_subject(start)
        lead = _words(start[: past - 1])
        is_usual = lead in self._leads or all(each in self._lexicon.definite or each[0] == "{" for each in lead)
        has_noun = len(start) == past + 1 and not start[past].key
        return is_usual and not has_noun and start[0].word not in self._lexicon.plural

    def _find_leads(self, sentences: Sequence[Items]) -> set[tuple[str, ...]]:
        """The words before a name that leave it the subject: the commonest, and others that many verbs follow."""
        following = defaultdict[tuple[str, ...], Counter[str]](Counter)
        for items in sentences:
            if 0 < (at := self._past_name(items)) < len(items) and not any(item.key for item in items[: at - 1]):
                following[_words(items[: at - 1])][items[at].word] += 1
        varied = {
            lead
            for lead, own in following.items()
            if own.total() >= 2 * ENOUGH and max(own.values()) < MOST * own.total()
        }
        return varied | {max(following, key=lambda lead: following[lead].total(), default=())}

    def _find_verbs(self, sentences: Sequence[Items]) -> set[str]:
        """The words that follow the subject, unless a verb is then still to come, as after "{name} located near"."""
        lexicon, rests = self._lexicon, defaultdict[str, list[Items]](list)
        for items in sentences:
            past = self._past_subject(items)
            if 0 < past < len(items) and (items[past].word.isalpha() and self._is_about_subject(items[:past])):
                rests[items[past].word].append(items[past + 1 :])
        sure = lexicon.verbs | {max(rests, key=lambda word: len(rests[word]), default="")}

        def awaits_verb(rest: Items) -> bool:
            stops = (item.word for item in rest if item.word in sure | lexicon.relatives | lexicon.joints)
            return next(stops, None) in sure

        return {*lexicon.verbs} | {
            word
            for word, own in rests.items()
            if word not in lexicon.small_words and word not in lexicon.opinions
            if len(own) >= NOISE * self._counts[word] and sum(map(awaits_verb, own)) < (1 - MOST) * len(own)
        }

    def _find_pronouns(self, sentences: Sequence[Items]) -> set[str]:
        """Short words that start sentences with several different verbs."""
        joined = {b.word for items in sentences for a, b in pairwise(items) if a.word == self._lexicon.conjunction}
        following = defaultdict[str, Counter[str]](Counter)
        for first, second, *_ in (items for items in sentences if len(items) > 2):
            if first.word.isalpha() and self._lexicon.is_small(first.word) and first.token.istitle():
                following[first.word][second.word] += 1
        verbs = self.verbs | {word for word in joined if word.isalpha()}
        return {
            word
            for word, own in following.items()
            if len(own.keys() & verbs) > 1 and sum(own[each] for each in verbs) >= NOISE * own.total()
        }


def _words(items: Items) -> tuple[str, ...]:
    return tuple([item.word for item in items])
