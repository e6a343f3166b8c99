"""Which of a pattern's own words may claim something."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterator, Sequence

from treeplan.mining.align.spelling import unit_of
from treeplan.mining.lexicon import stem
from treeplan.mining.propose.patterns import OWNER, Pattern, Words
from treeplan.mining.thresholds import ENOUGH, LEAST, MOST, NOISE
from treeplan.mining.verify.evidence import Evidence, Mask
from treeplan.mining.verify.wording import Wording


class WordStudy:
    def __init__(self, evidence: Evidence, patterns: Sequence[Pattern]) -> None:
        self._evidence, self._corpus, self._lexicon = evidence, evidence.corpus, evidence.corpus.lexicon
        self.patterns = {(pattern.role, pattern.words): pattern for pattern in patterns}
        self._alike = defaultdict[tuple[str, Words, Words], list[Pattern]](list)
        """Patterns by all their words but one."""
        self._beside = defaultdict[str, defaultdict[str, set[int]]](lambda: defaultdict(set))
        """For a key and a stem, the pairs in which the two share a phrase."""
        self._in_the_same_sense = defaultdict[tuple[str, frozenset[str]], set[int]](set)
        for pattern in patterns:
            for frame in _frames(pattern) if len(pattern.uses) > 1 else ():
                self._alike[frame].append(pattern)
            negations = self._lexicon.negations.intersection(pattern.words)
            for word in self.content(pattern, ()):
                self._in_the_same_sense[stem(word), negations].update(use.row for use in pattern.uses)
            for key in {item.key for item in pattern.items} - {"", self._corpus.subject}:
                for word in (each for each in pattern.words if each.isalpha() and not self._lexicon.is_small(each)):
                    self._beside[key][stem(word)].update(use.row for use in pattern.uses)

    def content(self, pattern: Pattern, keys: Sequence[str]) -> frozenset[str]:
        lexicon = self._lexicon
        return frozenset(
            item.word
            for item in pattern.items
            if not (item.key or item == OWNER or lexicon.is_small(item.word) or item.word in lexicon.neutral)
            if not self.names_key(item.word, keys) and not (keys and unit_of(item.word, lexicon))
        )

    def names_key(self, word: str, keys: Collection[str]) -> bool:
        """As "weighs" names the weight, and "priced" the priceRange."""
        if not word.isalpha() or self._lexicon.is_small(word):
            return False
        root = stem(word.removesuffix("ed"))
        return len(root) >= LEAST and any(root in self._corpus.spellings[key].name.casefold() for key in keys)

    def beside(self, word: str, keys: Collection[str]) -> Mask:
        """The pairs that have a form of the word in a phrase for one of the keys."""
        return self._evidence.rows(row for key in keys for row in self._beside[key].get(stem(word), ()))

    def in_the_same_sense(self, word: str, pattern: Pattern) -> Mask:
        """The pairs that have a form of the word, negated if the pattern is and else not."""
        return self._evidence.rows(self._in_the_same_sense[stem(word), self._lexicon.negations & {*pattern.words}])

    def without_added_words(self, wording: Wording) -> Words | None:
        """Its words as texts also have them, or could: "weighs {x}" for "weighs only {x}"."""
        words = wording.pattern.words
        spare = {word for word in wording.content if not self._is_the_keys_word(word, wording.keys)}
        for start in range(wording.role != "tail", len(words)):
            for end in range(start + 1, len(words) + 1):
                if words[end - 1] not in spare:
                    break
                if self._can_do_without(wording, start, end):
                    return words[:start] + words[end:]
        return None

    def inflections(self, pattern: Pattern) -> Iterator[Pattern]:
        """The patterns that differ from it in one article, auxiliary or ending."""
        lexicon = self._lexicon
        for frame in _frames(pattern):
            at = len(frame[1])
            for other in self._alike[frame]:
                two = {pattern.words[at], other.words[at]}
                is_grammar = all(lexicon.is_small(each) and each not in lexicon.prepositions for each in two)
                if is_grammar or len(set(map(stem, two))) == 1:
                    yield other

    def _can_do_without(self, wording: Wording, start: int, end: int) -> bool:
        before, after = wording.pattern.words[:start], wording.pattern.words[end:]
        follows_value, leads_to_value = "".join(before[-1:]).startswith("{"), "".join(after).startswith("{")
        if before and before[-1] in self._lexicon.indefinite and leads_to_value:
            return True  # "A stunning {size}-inch display", whether or not a text does without it.
        is_its_noun = follows_value and end - start == 1
        is_only_word = all(word[0] == "{" or word in self._lexicon.joints for word in before + after)
        shorter = self.patterns.get((wording.pattern.role, before + after))
        least = len(wording.uses) * (NOISE if follows_value or not after else NOISE**2)
        return bool(shorter and len(shorter.uses) >= least) and not is_its_noun and not is_only_word

    def _is_the_keys_word(self, word: str, keys: Collection[str]) -> bool:
        """Its name in the language of the texts: the word that most often stands beside it, as "adresa" does."""
        for key in keys:
            [(usual, count)] = Counter({each: len(rows) for each, rows in self._beside[key].items()}).most_common(1)
            if usual == stem(word) and count >= (1 - MOST) * self._evidence.quoting(key).sum():
                is_optional = self._evidence.count(~self._evidence.present(key)) >= ENOUGH
                return is_optional and self._lexicon.locale != "en"
        return False


def _frames(pattern: Pattern) -> Iterator[tuple[str, Words, Words]]:
    words = pattern.words
    return ((pattern.role, words[:at], words[at + 1 :]) for at, item in enumerate(pattern.items) if not item.key)
