"""Cut each sentence into whole phrases: an opening, clauses, and what is added to a clause."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple

from treeplan.mining.mined import DOES, Section
from treeplan.mining.sentences import Item, Text
from treeplan.mining.style import Habits
from treeplan.text.tokens import piece

Words = tuple[str, ...]

_ENDING = 0.15
"""A phrase can end after two words if this share of their uses end a clause."""
_TAIL = 2
"""So many words more still belong to a phrase, if it can end after them too: "{size} square metres"."""
_LIKE_A_SUBJECT = 0.5
"""An opening is like the subject if this share of what follows it also follows the subject."""
_VERB = 0.13
"""The share of a word's uses that must follow the subject; a quarter of it will do if few follow other values."""
_CLOSINGS = ("<) ", " ) ")
_LONGEST_OPENING = 16


class Segment(NamedTuple):
    """One use of a phrase in a text."""

    text: Text
    section: Section
    items: tuple[Item, ...]
    is_final: bool = True
    """A clause ends with it."""
    is_of_subject: bool = False
    """It is a clause, and surely the subject's."""
    is_joined: bool | None = False
    """Whether a clause stands after a comma or the conjunction. None if it is cut out of another phrase."""

    @property
    def words(self) -> Words:
        return _words(self.items)


class Segmenter:
    def __init__(self, texts: Sequence[Text], subject: str, habits: Habits) -> None:
        self._name, self._joints = f"{{{subject}}}", {habits.comma, habits.conjunction} - {""}
        self._conjunction = habits.conjunction
        sentences = [sentence for text in texts for sentence in text.sentences]
        named = [(sentence, at) for sentence in sentences if (at := self._after_subject(sentence))]
        leads = Counter(
            _words(sentence[:at])
            for sentence, at in named
            if not any(i.quotes or piece(i.word)[0] in "{}[]<>" for i in sentence[: at - 1])
        )
        self.usual_opening: Words = leads.most_common(1)[0][0] if leads else (self._name,)
        self._elsewhere = Counter(item.word for sentence in sentences for item in sentence)
        clauses = [s[_past_apposition(s, at) :] for s, at in named if _words(s[:at]) == self.usual_opening]
        # The word after an inflected subject takes it as an object.
        inflected = (
            after.word
            for s in sentences
            for item, after in pairwise(s)
            if item.word == self._name and not item.quotes[0].is_plain
        )
        self._after_inflected = Counter(inflected)
        self._after_a_value = Counter(
            c.word
            for s in sentences
            for a, b, c in zip(s, s[1:], s[2:], strict=False)
            if b.quotes and self._name not in (a.word, b.word)
        )
        self._verbs = self._find_verbs(clauses)
        self.pronouns = self._find_pronouns(texts)
        clauses += [sentence[1:] for sentence in sentences if _words(sentence[:1]) in self.pronouns]
        self._verbs = self._find_verbs(clauses)
        anywhere = Counter[Words](pair for sentence in sentences for pair in pairwise(_words(sentence)))
        self._starts = {
            w for w, count in Counter(_words(clause[:2]) for clause in clauses).items() if count >= 0.2 * anywhere[w]
        }
        self._openings = self._find_openings(sentences)
        self._relatives = self._find_relatives(sentences)
        self._verbs |= self._find_verbs(
            [s[at + 1 :] for s in sentences for at, item in enumerate(s) if item.word in self._relatives]
        )
        self._tied = _tied_keys(texts)

        self._uses, self._endings, self._before_a_value = Counter[Words](), Counter[Words](), Counter[str]()
        for clause in (clause for sentence in sentences for clause in self._clauses(sentence)):
            words = _words(clause)
            for end in (at for at in range(1, len(words) + 1) if at == len(words) or self._is_relative(words[at:])):
                self._endings.update({words[max(0, end - 2) : end], words[end - 1 : end]})
            self._uses.update([*pairwise(words), *zip(words)])
            self._before_a_value.update(item.word for item, after in pairwise(clause) if after.quotes)

    def segments(self, text: Text) -> Iterator[Segment]:
        for sentence in text.sentences:
            opening = self._opening(sentence)
            if _words(sentence[:opening]) not in self._openings:
                opening = 0
            else:
                yield Segment(text, "sentences", (*sentence[:opening], Item(DOES)))
            lead = _words(sentence[:opening])
            is_usual = lead in self.pronouns or (
                lead[: len(self.usual_opening)] == self.usual_opening
                and self._is_bare(sentence[len(self.usual_opening) : opening])
            )
            for number, clause in enumerate(self._clauses(sentence[opening:])):
                parts = self._cut(clause, whole=not opening and not number)
                for place, part in enumerate(parts):
                    section: Section = "more" if place else "does" if opening or number else "sentences"
                    is_final = (
                        place + 1 == len(parts)
                        or self._is_relative(_words(parts[place + 1]))
                        or (
                            bool(part[-1].quotes)
                            if section != "sentences"
                            else parts[place + 1][0].word == self._conjunction
                        )
                    )
                    yield Segment(
                        text, section, part, is_final, is_usual and (not place or (place, number) == (1, 0)), number > 0
                    )

    def as_clause(self, segment: Segment) -> list[Segment]:
        """A use of "that weighs {weight}" also speaks for "weighs {weight}"."""
        is_relative = segment.section == "more" and self._is_relative(segment.words)
        return (
            [Segment(segment.text, "does", segment.items[1:], segment.is_final, segment.is_of_subject, None)]
            if is_relative
            else []
        )

    def is_joint(self, word: str) -> bool:
        return word in self._joints

    def opens_a_clause(self, word: str) -> bool:
        return word in self._verbs or (word,) in self.pronouns

    def _is_bare(self, beside_subject: list[Item]) -> bool:
        return _past_apposition(beside_subject, 0) == len(beside_subject)

    def _after_subject(self, sentence: list[Item]) -> int:
        """0 if the sentence lacks the subject, or has it in another form."""
        return next(
            (at + 1 for at, item in enumerate(sentence) if item.word == self._name and item.quotes[0].is_plain), 0
        )

    def _opening(self, sentence: list[Item]) -> int:
        """How many items stand before the verb, if they may be an opening."""
        start = self._after_subject(sentence) or int(_words(sentence[:1]) in self.pronouns)
        verbs = (
            at
            for at in range(_past_apposition(sentence, start), min(len(sentence), start + _LONGEST_OPENING))
            if sentence[at].word in self._verbs
        )
        return next(verbs, 0) if start else 0

    def _find_verbs(self, clauses: Sequence[list[Item]]) -> set[str]:
        """The words that open these clauses. "In" may follow the subject too, but mostly stands elsewhere."""
        firsts = Counter(clause[0].word for clause in clauses if clause and not clause[0].quotes)
        usual = (
            w
            for w, count in firsts.items()
            if count >= _VERB * self._elsewhere[w] / (4 if 2 * count > self._after_a_value[w] else 1)
        )
        verbs = {
            word
            for word in usual
            if piece(word)[0].isalpha() and firsts[word] > max(len(clauses) / 300, 2 * self._after_inflected[word])
        }
        leading = Counter(
            clause[0].word for clause in clauses if clause[1:] and firsts[clause[1].word] > 10 * firsts[clause[0].word]
        )
        return {word for word in verbs if leading[word] < firsts[word] / 2} - self._joints

    def _find_relatives(self, sentences: Sequence[list[Item]]) -> set[str]:
        """Words such as "that": a verb often follows them, and they are no noun, which may end a sentence."""
        inner = [_words(sentence[self._opening(sentence) :]) for sentence in sentences]
        leading = Counter(
            word for words in inner for word, after in pairwise(words) if after in self._verbs and word.isalpha()
        )
        nouns = Counter(words[-1] for words in inner if words)
        nouns.update(after for words in inner for word, after in pairwise(words) if word in ("a", "an", "the"))
        enough = (
            w
            for w, count in leading.items()
            if count > max(4, self._elsewhere[w] / 10) and nouns[w] <= self._elsewhere[w] / 100
        )
        return set(enough) - self._joints - self._verbs

    def _is_relative(self, words: Words) -> bool:
        return len(words) > 2 and words[1] in self._verbs and words[0] in self._relatives

    def _find_pronouns(self, texts: Sequence[Text]) -> dict[Words, list[Text]]:
        """The words that open a later sentence as the subject would, each with the texts that use it so."""
        uses: dict[Words, list[tuple[Text, str | None]]] = defaultdict(list)
        for text in texts:
            for sentence in text.sentences[1:]:
                if sentence[1:] and not sentence[0].quotes and self._name not in _words(sentence):
                    key = next((item.word for item in sentence if item.quotes), None)
                    uses[_words(sentence[:1])].append((text, key if sentence[1].word in self._verbs else None))
        pronouns = {}
        for word, found in uses.items():
            keys = [key for _, key in found if key]
            if len(keys) >= 0.35 * len(found) and len(set(keys)) > 1 and len(found) >= self._elsewhere[word[0]] / 4:
                pronouns[word] = [text for text, _ in found]
        return pronouns

    def _find_openings(self, sentences: Sequence[list[Item]]) -> set[Words]:
        alike: dict[Words, list[bool]] = defaultdict(list)
        for sentence in sentences:
            if at := self._opening(sentence):
                alike[_words(sentence[:at])].append(_words(sentence[at : at + 2]) in self._starts)
        found = {
            words for words, each in alike.items() if sum(each) >= _LIKE_A_SUBJECT * len(each) or words[-1] in _CLOSINGS
        }
        return found | {self.usual_opening, *self.pronouns}

    def _clauses(self, items: list[Item]) -> Iterator[list[Item]]:
        """Split where a comma or the conjunction leads on to a verb."""
        start = place = 0
        while place < len(items):
            end = place
            while place < len(items) and items[place].word in self._joints:
                place += 1
            place += place > end and _words(items[place : place + 1]) in self.pronouns
            if start < end < place < len(items) and items[place].word in self._verbs:
                yield items[start:end]
                start = place
            place += 1
        yield items[start:]

    def _cut(self, clause: list[Item], *, whole: bool) -> list[tuple[Item, ...]]:
        """A `whole` sentence is cut only before a joint, since its verb may come after a value."""
        words = _words(clause)
        ends = [at > 0 and self._can_end(clause, at) for at in range(len(words))] + [True]
        cuts = [0]
        for at in range(2, len(words)):
            reach = next(
                (n for n, item in enumerate(clause[at : at + _TAIL]) if item.quotes or item.word in self._joints), _TAIL
            )
            if (
                ends[at]
                and not clause[at].quotes
                and not any(ends[at + 1 : at + 1 + reach])
                and at - cuts[-1] > 1
                and (not whole or words[at] in self._joints)
            ):
                cuts.append(at)
        return [tuple(clause[start:end]) for start, end in pairwise([*cuts, len(clause)])]

    def _can_end(self, clause: list[Item], at: int) -> bool:
        tail, last, after = _words(clause[max(0, at - 2) : at]), clause[at - 1], clause[at].word
        tail = tail if self._uses[tail] > 2 else tail[-1:]
        if not last.quotes:  # "Has a rating" goes on with "of {rating}".
            coming = next((item.quotes[0].key for item in clause[at : at + 4] if item.quotes), None)
            return coming not in self._tied.get(last.word, ()) and self._endings[tail] >= max(
                2, _ENDING * self._uses[tail]
            )
        # "Is a {kind} in {town}" falls apart though no text ends there. "From {low} to {high}" does not.
        leads_on = clause[at + 1 :] and clause[at + 1].quotes and self._before_a_value[after] > 0.6 * self._uses[after,]
        if leads_on and after.isalpha() and not any(map(str.isdigit, last.quotes[0].value)):
            return True
        is_loose = self._uses[last.word, after] < 0.3 * self._uses[last.word,]
        return self._endings[tail] >= max(2, _ENDING / (1 + 3 * is_loose) * self._uses[tail])


def _past_apposition(sentence: list[Item], at: int) -> int:
    """A value or a bracket may stand beside the subject, as in "the {name} {type} weighs"."""
    marks = [piece(item.word)[0] for item in sentence[at:]]
    return (
        at + marks.index(")") + 1 if marks[:1] == ["("] and ")" in marks else at + bool(marks and sentence[at].quotes)
    )


def _tied_keys(texts: Sequence[Text]) -> dict[str, set[str]]:
    """For each word, the keys that its records nearly always have, though many others lack them."""
    everywhere, keys = Counter(key for text in texts for key in text.values), defaultdict[str, Counter[str]](Counter)
    words: dict[tuple[str, ...], Counter[str]] = defaultdict(Counter)
    for text in texts:
        words[*text.values, ""].update({item.word for each in text.sentences for item in each if not item.quotes})
    for held, counts in words.items():
        for word, count in counts.items():
            keys[word].update(dict.fromkeys(held, count))
    return {
        w: {k for k, n in own.items() if n > 0.93 * own[""] > 2 and everywhere[k] < 0.85 * len(texts)}
        for w, own in keys.items()
    }


def _words(items: Sequence[Item]) -> Words:
    return tuple([item.word for item in items])
