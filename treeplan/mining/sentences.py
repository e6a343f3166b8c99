"""Reference texts as sentences in which each value of the record has become a slot."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from treeplan.mining.other_words import take_other_words
from treeplan.mining.scan import Scan
from treeplan.text.spelling import Spelling
from treeplan.text.tokens import is_stop, join, piece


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


def find_sentences(texts: Sequence[Text], spellings: dict[str, Spelling], subject: str | None) -> str:
    """Fill in each text's sentences. Returns the subject, which by default is the key that texts state first."""
    scans = [Scan(text.values, text.text, spellings) for text in texts]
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
    take_other_words(scans, subject)
    for text, scan in zip(texts, scans, strict=True):
        text.sentences = [sentence for sentence in _split(scan, text.stops) if sentence]
        text.quoted = {match.key for match in scan.taken if match}
    return subject


def _first_stated(scans: Sequence[Scan]) -> str:
    earliness, values = defaultdict[str, float](float), defaultdict[str, set[str]](set)
    for scan in scans:
        for (key, value), found in scan.found.items():
            earliness[key] += bool(found) and 1 / (3 + found[0].start) / len(scan.values[key])
            values[key].add(value)
    return max(sorted(earliness), key=lambda key: earliness[key] * min(len(values[key]), 10), default="")


def _split(scan: Scan, stops: list[str]) -> Iterator[list[Item]]:
    sentence: list[Item] = []
    for place, (token, match) in enumerate(zip(scan.tokens, scan.taken, strict=True)):
        if match and place == match.start:
            quote = Quote(match.key, match.value, join(scan.tokens[match.start : match.end]), match.is_plain)
            sentence.append(Item(f"{{{match.key}}}", (quote,)))
        elif not match and is_stop(scan.words[place]) and not (piece(token)[2] and token[1].isascii()):
            stops.append(token)
            yield sentence
            sentence = []
        elif not match:
            sentence.append(Item(token))
    yield sentence
