"""Learn the stock phrases of the texts. The decoder writes one in a single step."""

from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from itertools import groupby, pairwise

from treeplan.paper.align.lexicon import Lexicon
from treeplan.paper.align.quotes import Alignment
from treeplan.paper.vocabulary import JOINT
from treeplan.text.tokens import is_stop, piece, tokenize

MOST_NGRAMS = 200
LEAST_USES = 40
"""In a sample of at most `_SAMPLE` texts."""
_SAMPLE = 6000


def learn_ngrams(lexicon: Lexicon, alignments: Sequence[Alignment], writable: Collection[str]) -> list[str]:
    """Byte-pair encoding, on words. A phrase ends with its sentence at the latest."""
    runs = Counter(run for alignment in alignments[:_SAMPLE] for run in _runs(lexicon, alignment, writable))
    for _ in range(2 * MOST_NGRAMS):
        neighbours: Counter[tuple[str, str]] = Counter()
        for run, count in runs.items():
            for pair in pairwise(run):
                neighbours[pair] += 0 if is_stop(piece(pair[0].rpartition(JOINT)[2])[0]) else count
        best = max(neighbours, key=lambda pair: (neighbours[pair], pair), default=None)
        if best is None or neighbours[best] < LEAST_USES:
            break
        for run in [run for run in runs if best[0] in run and best[1] in run]:
            count = runs.pop(run)
            runs[_merged(run, best)] += count
    uses: Counter[str] = Counter()
    for run, count in runs.items():
        uses.update({part: count for part in run if JOINT in part})
    return sorted(uses, key=lambda phrase: (-uses[phrase], phrase))[:MOST_NGRAMS]


def _runs(lexicon: Lexicon, alignment: Alignment, writable: Collection[str]) -> Iterator[tuple[str, ...]]:
    """The stretches of words that are neither copied nor in need of a ground."""
    copied = {
        place
        for start, end, index, _ in alignment.mentions
        if alignment.facts[index].unit or alignment.facts[index].cue < 0
        for place in range(start, end)
    }
    tokens = tokenize(alignment.text)

    def is_free(place: int) -> bool:
        return place not in copied and tokens[place] in writable and alignment.words[place] not in lexicon.inferred

    return (tuple(tokens[place] for place in run) for free, run in groupby(range(len(tokens)), is_free) if free)


def _merged(run: tuple[str, ...], pair: tuple[str, str]) -> tuple[str, ...]:
    parts: list[str] = []
    for part in run:
        if parts and (parts[-1], part) == pair:
            parts[-1] = JOINT.join(pair)
        else:
            parts.append(part)
    return tuple(parts)
