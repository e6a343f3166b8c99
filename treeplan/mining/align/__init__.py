"""Before the three stages: each text as sentences in which the record's values have become slots."""

import random
from collections import Counter, defaultdict
from collections.abc import Sequence

from treeplan.mining.align.corpus import Cells, Corpus, Pair
from treeplan.mining.align.habits import learn_habits
from treeplan.mining.align.sentences import find_sentences
from treeplan.mining.align.shapes import learn_shapes
from treeplan.mining.align.spelling import learn_spellings
from treeplan.mining.lexicon import lexicon_of
from treeplan.mining.thresholds import LEAST, MOST_CELLS, MOST_KEYS, MOST_PAIRS, MOST_WORDS
from treeplan.phrases.values.texts import without_aside
from treeplan.records.infobox import Record, canonical_key

_TEXTS_FOR_A_GUESS = 500


def align(pairs: Sequence[tuple[Record, str]], subject: str | None, null_values: Sequence[str] | None) -> Corpus | None:
    """None if no text names its subject. By default that is the key which texts state first."""
    pairs = _sample([(record, text) for record, text in pairs if text.strip()])
    records = _with_common_keys(list(dict.fromkeys(record for record, _ in pairs)))
    cells = {given: _cells(record) for given, record in records.items()}
    rows = [(cells[record], " ".join(text.split(" ", MOST_WORDS)[:MOST_WORDS])) for record, text in pairs]
    subject = canonical_key(subject) if subject else _first_stated(rows[:_TEXTS_FOR_A_GUESS])
    if not any(subject in own for own in cells.values()):
        return None
    lexicon = lexicon_of(text for _, text in rows[:_TEXTS_FOR_A_GUESS])
    spellings = learn_spellings(list(records.values()), rows, subject, lexicon, null_values)

    texts_of = Counter(record for record, _ in pairs)
    fields = {record: {key: spellings[key].read(each) for key, each in own.items()} for record, own in cells.items()}
    aligned = [
        Pair(
            {key: field.values for key, field in fields[record].items() if field.values},
            frozenset(key for key, field in fields[record].items() if not field.values and field.is_in_doubt),
            text,
            1 / texts_of[record],
        )
        for (record, _), (_, text) in zip(pairs, rows, strict=True)
    ]
    corpus = Corpus(aligned, subject, spellings, lexicon)
    find_sentences(corpus)
    if not any(subject in pair.quoted for pair in aligned):
        return None
    learn_habits(corpus)
    learn_shapes(corpus)
    return corpus


def _sample(pairs: list[tuple[Record, str]]) -> list[tuple[Record, str]]:
    """In an order of their own, so that any first few stand for all."""
    pairs = random.Random(0).sample(pairs, min(len(pairs), MOST_PAIRS))
    seen, cells = set[Record](), 0
    for place, (record, _) in enumerate(pairs):
        cells += len(record) * (record not in seen)
        seen.add(record)
        if cells > MOST_CELLS:
            return pairs[: place + 1]
    return pairs


def _with_common_keys(records: list[Record]) -> dict[Record, Record]:
    """Each record without the keys that no slot can name, or that are too rare to learn from."""
    counts = Counter(key for record in records for key in {canonical_key(name) for name, _ in record})
    least = min(LEAST, len(records))
    common = {key for key, count in sorted(counts.items(), key=lambda each: (-each[1], each[0]))[:MOST_KEYS]}
    common = {key for key in common if counts[key] >= least and {*key}.isdisjoint("{}|")}
    return {record: tuple(each for each in record if canonical_key(each[0]) in common) for record in records}


def _cells(record: Record) -> Cells:
    cells = defaultdict[str, tuple[str, ...]](tuple)
    for name, value in record:
        cells[canonical_key(name)] += (value,)
    return dict(cells)


def _first_stated(rows: Sequence[tuple[Cells, str]]) -> str:
    earliness, values = defaultdict[str, float](float), defaultdict[str, set[str]](set)
    for cells, text in rows:
        for key, (value, *_) in cells.items():
            if (at := text.casefold().find(without_aside(value).casefold())) >= 0 and not value.isdigit():
                earliness[key] += 1 / (3 + text.count(" ", 0, at))
                values[key].add(value)
    return max(sorted(earliness), key=lambda key: earliness[key] * min(len(values[key]), 10), default="")
