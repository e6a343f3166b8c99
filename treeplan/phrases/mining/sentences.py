"""Reference texts as sentences in which each value of the record has become a slot."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from treeplan.phrases.values import without_aside
from treeplan.text.spelling import Spelling
from treeplan.text.tokens import fold, is_punctuation, is_stop, join, piece, tokenize

_STEM = 4
"""Words that share this many first letters are taken for forms of one word."""
_OTHER_WORD_PRECISION, _OTHER_WORD_RECALL, _BY_LUCK = 0.8, 0.25, 1e-3
"""A stem is another word for a value if it nearly always comes with it, often enough, and not by luck."""


class Quote(NamedTuple):
    """A value, and the words that a text has for it."""

    key: str
    value: str
    surface: str
    is_plain: bool
    """The words are the value's own, but for case, spelling and an aside."""


class Item(NamedTuple):
    """A token, or a slot, whose word is `{key}` and which has a quote for each value of its list."""

    word: str
    quotes: tuple[Quote, ...] = ()
    claim: str = ""
    """A word that stood before it and was taken out."""


@dataclass(eq=False)
class Text:
    values: dict[str, list[str]]
    """The record, by canonical key."""
    text: str
    sentences: list[list[Item]] = field(default_factory=list)
    quoted: set[str] = field(default_factory=set)
    stops: list[str] = field(default_factory=list)


class _Match(NamedTuple):
    start: int
    end: int
    key: str
    value: str
    is_plain: bool = True


class _Scan:
    """One text, and where its record's values may stand in it."""

    def __init__(self, text: Text, spellings: dict[str, Spelling]) -> None:
        self.text, self.tokens = text, tokenize(text.text)
        self.words = [fold(piece(token)[0]) for token in self.tokens]
        self.taken: list[_Match | None] = [None] * len(self.words)
        self._places = [place for place, word in enumerate(self.words) if word != "-"]
        self._bare = [self.words[place] for place in self._places]
        self.found = {
            (key, value): self._find(key, value, spellings[key])
            for key, values in text.values.items()
            if not spellings[key].boolean
            for value in values
        }

    def _find(self, key: str, value: str, spelling: Spelling) -> list[_Match]:
        for form in dict.fromkeys([spelling.apply(value), value, without_aside(value)]):
            wanted = [word for token in tokenize(form) if (word := fold(piece(token)[0])) != "-"]
            starts = [
                at
                for at, word in enumerate(self._bare)
                if wanted and word == wanted[0] and self._bare[at : at + len(wanted)] == wanted
            ]
            if starts:
                return [_Match(self._places[at], self._places[at + len(wanted) - 1] + 1, key, value) for at in starts]
        # A date that is stored as text may have its three parts in another order.
        if len(wanted) == 3 and sum(map(str.isdigit, wanted)) == 2:
            for start in (at for at, word in enumerate(self.words) if word in wanted):
                for end in start + 3, start + 4:
                    if sorted(word for word in self.words[start:end] if not is_punctuation(word)) == sorted(wanted):
                        return [_Match(start, end, key, value)]
        return []

    def find_longer_name(self, subject: str, frequent: set[str]) -> None:
        """A text may open with a fuller name than the record has, which ends in the same word."""
        for value in self.text.values.get(subject, ())[:1]:
            last = fold(without_aside(value).rpartition(" ")[2])
            if not self.found.get((subject, value), True) and last in self.words[1:8]:
                end = self.words.index(last, 1) + 1
                self.found[subject, value] = [_Match(0, end, subject, value)] * frequent.isdisjoint(self.words[:end])

    def context(self, match: _Match) -> tuple[tuple[str, ...], ...]:
        before, after = self.words[max(0, match.start - 1) : match.start], self.words[match.end : match.end + 1]
        return (match.key, "<", *before), (match.key, ">", *after)

    def take(self, match: _Match) -> bool:
        if any(self.taken[match.start : match.end]):
            return False
        self.taken[match.start : match.end] = [match] * (match.end - match.start)
        return True

    def unquoted(self) -> set[tuple[str, str]]:
        return self.found.keys() - {(match.key, match.value) for match in self.taken if match}

    def stems(self) -> set[str]:
        return {
            word[:_STEM] for word, match in zip(self.words, self.taken, strict=True) if not match and _has_stem(word)
        }


def find_sentences(texts: Sequence[Text], spellings: dict[str, Spelling], subject: str | None) -> str:
    """Fill in each text's sentences. Returns the subject, which by default is the key that texts state first."""
    scans = [_Scan(text, spellings) for text in texts]
    subject = subject or _first_stated(scans)
    frequent = {
        word for word, _ in Counter(word for scan in scans for word in scan.words if word.isalpha()).most_common(30)
    }
    for scan in scans:
        scan.find_longer_name(subject, frequent)
    # "High" may be the price or the rating, and "a" a grade or an article. The values that stand once show where.
    usual = Counter(
        each for scan in scans for found in scan.found.values() if len(found) == 1 for each in scan.context(found[0])
    )
    for scan in scans:
        matches, done = [match for found in scan.found.values() for match in found], set()
        fits = {match: sum((usual[each] + 1) ** 0.5 for each in scan.context(match)) for match in matches}
        for match in sorted(
            matches, key=lambda m: (m.start - m.end if m.key != subject else m.start - m.end - 2, -fits[m], m)
        ):
            if (match.key == subject or match[2:4] not in done) and scan.take(match):
                done.add(match[2:4])
    stems = _other_words(scans, subject)
    for scan in scans:
        for key, value in sorted(scan.unquoted() & stems.keys()):
            _take_other_words(scan, key, value, stems[key, value])
    _take_their_nouns(scans)
    for scan in scans:
        scan.text.sentences = [sentence for sentence in _split(scan) if sentence]
        scan.text.quoted = {match.key for match in scan.taken if match}
    return subject


def _first_stated(scans: Sequence[_Scan]) -> str:
    earliness, values = defaultdict[str, float](float), defaultdict[str, set[str]](set)
    for scan in scans:
        for (key, value), found in scan.found.items():
            earliness[key] += bool(found) and 1 / (3 + found[0].start) / len(scan.text.values[key])
            values[key].add(value)
    return max(sorted(earliness), key=lambda key: earliness[key] * min(len(values[key]), 10), default="")


def _has_stem(word: str) -> bool:
    return len(word) >= _STEM and word.isalpha()


def _other_words(scans: Sequence[_Scan], subject: str) -> dict[tuple[str, str], set[str]]:
    """The stems of the words that texts have in place of a value: an inflection, a translation, a synonym."""
    unquoted, stems = [scan.unquoted() for scan in scans], [scan.stems() for scan in scans]
    of_value, of_stem = Counter(v for each in unquoted for v in each), Counter(s for each in stems for s in each)
    together: dict[tuple[tuple[str, str], str], list[str]] = defaultdict(list)
    for scan, values, own in zip(scans, unquoted, stems, strict=True):
        for value in (value for value in values if of_value[value] > 1):
            for stem in own:
                together[value, stem].append(scan.text.values.get(subject, [""])[0])
    found = defaultdict(set)
    for (value, stem), subjects in together.items():
        count, is_kin = len(subjects), any(fold(word).startswith(stem) for word in value[1].split())
        is_tied = count >= _OTHER_WORD_PRECISION * of_stem[stem] and count >= _OTHER_WORD_RECALL * of_value[value]
        is_sure = (of_value[value] / len(scans)) ** count < _BY_LUCK and (value[0] == subject or len(set(subjects)) > 1)
        if count > 1 and ((is_tied and is_sure) or (is_kin and count >= _OTHER_WORD_RECALL * of_value[value])):
            found[value].add(stem)
    return found


def _take_other_words(scan: _Scan, key: str, value: str, stems: set[str]) -> None:
    kin = {fold(word)[: _STEM - 1] for word in value.split()}
    free = [word if not match else "" for word, match in zip(scan.words, scan.taken, strict=True)]
    start = next((place for place, word in enumerate(free) if _has_stem(word) and word[:_STEM] in stems), None)
    if start is None:
        return
    end = start + 1
    while start and (free[start - 1][: _STEM - 1] in kin):
        start -= 1
    while end < len(free) and (free[end][:_STEM] in stems or free[end][: _STEM - 1] in kin):
        end += 1
    # A form never drops a number.
    if sorted(filter(str.isdigit, value)) == sorted(filter(str.isdigit, "".join(free[start:end]))):
        scan.take(_Match(start, end, key, value, False))


def _take_their_nouns(scans: Sequence[_Scan]) -> None:
    """A word that keeps following the other words of one value, and not those of its key's others, is part of them."""
    found = [
        (
            scan,
            match,
            scan.words[match.end][:_STEM]
            if match.end < len(scan.words) and not scan.taken[match.end] and _has_stem(scan.words[match.end])
            else "",
        )
        for scan in scans
        for match in dict.fromkeys(scan.taken)
        if match and not match.is_plain
    ]
    counts = Counter(
        each for _, m, stem in found for each in ((m.key,), (m.key, "", stem), (m.key, m.value), (m.key, m.value, stem))
    )
    uses_of_stem = Counter(stem for scan in scans for stem in scan.stems())
    for scan, match, stem in found:
        own, uses = counts[match.key, match.value, stem], counts[match.key, match.value]
        others, other_uses = counts[match.key, "", stem] - own, counts[match.key,] - uses
        if (
            stem
            and own > 1
            and uses_of_stem[stem] < len(scans) / 10
            and other_uses > 2
            and own / uses >= 0.35 + 2 * others / other_uses
        ):
            scan.taken[match.start : match.end + 1] = [match._replace(end=match.end + 1)] * (
                match.end + 1 - match.start
            )


def _split(scan: _Scan) -> Iterator[list[Item]]:
    sentence: list[Item] = []
    for place, (token, match) in enumerate(zip(scan.tokens, scan.taken, strict=True)):
        if match and place == match.start:
            quote = Quote(match.key, match.value, join(scan.tokens[match.start : match.end]), match.is_plain)
            sentence.append(Item(f"{{{match.key}}}", (quote,)))
        elif not match and is_stop(scan.words[place]) and not (piece(token)[2] and token[1].isascii()):
            scan.text.stops.append(token)
            yield sentence
            sentence = []
        elif not match:
            sentence.append(Item(token))
    yield sentence
