"""The habits of the texts: capitals, articles, what joins a list, and which words are claims about the whole table."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise

from treeplan.mining.sentences import Item, Text
from treeplan.text.articles import article_for
from treeplan.text.tokens import is_punctuation, piece

_CLAIM_TEXTS, _CLAIM_ABSENT = 0.05, 0.04
"""A claim stands in this share of the texts, and is missing from this share of the places where it could stand."""
_FEW_TEXTS = 200
"""With fewer, that no text does without a name-like word does not show that it is true of every record."""
_JOINING = 3
"""With a lower score no word is the conjunction, and commas join."""


@dataclass(frozen=True)
class Habits:
    """Joints are tokens. The empty one means that the texts have none."""

    capitals: bool
    articles: bool
    stop: str
    comma: str
    conjunction: str
    serial_comma: bool
    joins: dict[str, Counter[tuple[str, ...]]]
    """For each key, what stands between the values of its lists."""
    claims: list[str]
    is_spaced: bool


def is_mark(word: str) -> bool:
    return is_punctuation(piece(word)[0])


def normalize(texts: Sequence[Text], subject: str) -> Habits:
    """Find the habits, and take them out of the sentences, so that equal patterns become equal."""
    sentences = [sentence for text in texts for sentence in text.sentences]
    firsts = [sentence[0].word[0] for sentence in sentences if not sentence[0].quotes]
    inner = Counter(item.word for sentence in sentences for item in sentence[1:])
    capitals = sum(text.text[0].isupper() for text in texts) + sum(map(str.isupper, firsts)) > sum(
        map(str.islower, firsts)
    )
    for sentence in sentences:
        if inner[word := sentence[0].word] <= max(1, inner[word.lower()]) and word.istitle() and not sentence[0].quotes:
            sentence[0] = Item(word.lower())
    comma, conjunction = _joints(sentences, subject)
    joins: dict[str, Counter[tuple[str, ...]]] = defaultdict(Counter)
    serial = Counter[bool]()
    for sentence in sentences:
        sentence[:] = _with_lists(sentence, {comma, conjunction}, joins, serial, subject)
    claims, articles = _claims(sentences, len(texts), capitals), _has_articles(sentences)
    adjectives = _values_of_others(texts, subject) if articles else set()
    for sentence in sentences:
        for place in range(len(sentence) - 2, 0, -1):
            if (
                sentence[place].word in adjectives
                and sentence[place - 1].word in ("a", "an")
                and not is_mark(sentence[place + 1].word)
            ):
                sentence[place - 1 : place + 1] = [Item("a")]
        sentence[:] = [
            item._replace(claim=before.word) if before.word in claims else item
            for before, item in pairwise([Item(""), *sentence])
            if item.word not in claims or item is sentence[-1]
        ]
        for place, (item, after) in enumerate(pairwise(sentence)):
            if articles and item.word == "an" and (after.quotes or after.claim):
                sentence[place] = item._replace(word="a")
    stops = Counter(stop[:2] + " " for text in texts for stop in text.stops)
    stop = stops.most_common(1)[0][0] if stops else "<. "
    is_spaced = sum(text.text.count(" ") for text in texts) > sum(len(text.text) for text in texts) / 20
    return Habits(capitals, articles, stop, comma, conjunction, serial[True] > serial[False], joins, claims, is_spaced)


def _joints(sentences: Sequence[list[Item]], subject: str) -> tuple[str, str]:
    """The mark and the word that, after many different keys, lead on to another verb or another value of the key."""
    name = f"{{{subject}}}"
    inner = Counter(item.word for sentence in sentences for item in sentence[1:-1])
    nexts = Counter(
        after.word for s in sentences for item, after in pairwise(s) if item.word == name and not after.quotes
    )
    verbs = {w for w, count in nexts.items() if count > max(nexts.total() / 100, inner[w] / 15) and not is_mark(w)}
    uses: dict[str, Counter[str]] = defaultdict(Counter)
    for sentence in sentences:
        last = name
        for item, after in pairwise(sentence):
            if item.quotes:
                last = item.word
            elif last != name and item.word not in verbs and (after.word in verbs or after.word == last):
                uses[item.word][last] += 1
    scores = {word: sum(count**0.5 for count in own.values()) for word, own in uses.items()}
    ranked = sorted(uses, key=lambda word: (-scores[word], word))
    commas = (word for word in ranked if is_mark(word) and piece(word)[0] not in "-/()'\"`’")
    # Where there are no spaces, a token is one character, and that after one key only is part of a word.
    words = [word for word in ranked if not is_mark(word) and (len(uses[word]) > 1 or not piece(word)[1])]
    # A pronoun also opens sentences, and a noun ends them.
    outer = Counter(item.word for sentence in sentences for item in (sentence[0], sentence[-1]))
    words = [word for word in words if 5 * outer[word] < inner[word] and scores[word] >= _JOINING]
    # "Who" may lead on to a verb more often than "and" does, which has other uses as well.
    likely = (word for word in words if 4 * scores[word] > scores[words[0]])
    return next(commas, ""), max(likely, key=inner.__getitem__, default="")


def _with_lists(
    sentence: list[Item],
    joints: set[str],
    joins: dict[str, Counter[tuple[str, ...]]],
    serial: Counter[bool],
    subject: str,
) -> Iterator[Item]:
    """Several values of one key in a row become one slot."""
    place = 0
    while place < len(sentence):
        item, gap = sentence[place], ()
        place += 1
        while item.quotes and item.quotes[0].key != subject:
            ahead = [each.word for each in sentence[place : place + 3]]
            between = tuple(ahead[: ahead.index(item.word)]) if item.word in ahead else None
            if between is None or not all(word in joints or (is_mark(word) and len(between) == 1) for word in between):
                break
            gap = between  # type: ignore[assignment]
            joins[item.quotes[0].key][gap] += 1
            item = item._replace(quotes=item.quotes + sentence[place + len(gap)].quotes)
            place += len(gap) + 1
        if len(item.quotes) > 2 and gap and not is_mark(gap[-1]):
            serial[len(gap) == 2] += 1
        yield item


def _claims(sentences: Sequence[list[Item]], texts: int, capitals: bool) -> list[str]:
    """Words that could be left out, and are written as names are or have rivals in front of a value."""
    between: dict[tuple[str, str], Counter[str]] = defaultdict(Counter)
    contexts: dict[str, Counter[tuple[str, str]]] = defaultdict(Counter)
    for sentence in sentences:
        words = ["a" if item.word == "an" else item.word for item in sentence]
        for pair in pairwise(words):
            between[pair][""] += 1
        for before, item, after in zip(words, sentence[1:], words[2:], strict=False):
            if not item.quotes and item.word.isalpha():
                between[before, after][item.word] += 1
                contexts[item.word][before, after] += 1
    claims = []
    for word, own in sorted(contexts.items()):
        [(context, count)] = own.most_common(1)
        others = between[context]
        is_optional = others[""] >= max(2, _CLAIM_ABSENT * others.total())
        is_optional |= (
            capitals and texts < _FEW_TEXTS and context[1][0] == "{" and (context[0][0] == "{" or context[0] == "a")
        )
        has_rivals = all(each[0] == "{" for each in context) and len(others) > 3 and count > own.total() / 2
        if own.total() >= max(3, _CLAIM_TEXTS * texts) and is_optional and (word.istitle() if capitals else has_rivals):
            claims.append(word)
    return claims


def _values_of_others(texts: Sequence[Text], subject: str) -> set[str]:
    """The values of open keys that mostly stand before a noun. A text whose record lacks one is read without it."""
    values, places = defaultdict[str, set[str]](set), defaultdict[str, list[bool]](list)
    for text in texts:
        for key, own in text.values.items():
            values[key].update(own)
        for sentence in text.sentences:
            for before, item, after in zip(sentence, sentence[1:], [*sentence[2:], Item(",")], strict=False):
                if item.quotes:
                    places[item.quotes[0].key].append(before.word in ("a", "an") and not is_mark(after.word))
    keys = (
        key for key, own in places.items() if key != subject and len(values[key]) > 20 and sum(own) > 0.8 * len(own)
    )
    return {value for key in keys for value in values[key] if value.isalpha()}


def _has_articles(sentences: Sequence[list[Item]]) -> bool:
    pairs = [
        (item.word, article)
        for sentence in sentences
        for item, after in pairwise(sentence)
        if item.word in ("a", "an")
        and (article := article_for(after.quotes[0].surface if after.quotes else after.word))
    ]
    return len(pairs) >= 3 and sum(word == article for word, article in pairs) >= 0.9 * len(pairs)
