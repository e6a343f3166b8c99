"""The key that says what a record is."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from itertools import pairwise

from treeplan.mining.align.spelling import TEXTS, is_measure, unit_of
from treeplan.mining.lexicon import names_a_kind
from treeplan.mining.propose.patterns import Pattern
from treeplan.mining.thresholds import ALWAYS, MOST, NOISE, SURE, SUSPECT
from treeplan.mining.verify.evidence import Evidence, Mask


def find_kind(evidence: Evidence, patterns: Sequence[Pattern]) -> str:
    """Its value tells which other keys a record has, and in which units. Empty if no key tells two such things."""
    signs = _signs(evidence)

    def odds(kind: str) -> list[float]:
        return [
            gap.odds
            for key, uses, chances in signs
            for gap in evidence.gaps(uses, chances, SUSPECT, [kind] * (key != kind), ())
            if gap.test.operator == "=" and gap.odds >= MOST * evidence.entropy(uses, chances) - SURE
        ]

    found = {key: own for key in _candidates(evidence, patterns) if len(own := odds(key)) > 1}
    return max(found, key=lambda key: sum(found[key]), default="")


def _candidates(evidence: Evidence, patterns: Sequence[Pattern]) -> list[str]:
    """A brand may go with the kind, and is none: a kind is a common word, the texts' noun, or named as one."""
    spellings, everywhere, nouns = evidence.corpus.spellings, evidence.everywhere, Counter[str]()
    for pattern in (each for each in patterns if each.uses[0].defines):
        nouns[pattern.items[-1].key] += len(pattern.uses)
    return [
        key
        for key in evidence.keys
        if spellings[key].type in TEXTS and evidence.share(evidence.present(key), everywhere) >= ALWAYS
        if spellings[key].type == "words" or nouns[key] >= NOISE * len(everywhere) or names_a_kind(key)
        if sum(evidence.by_label(key, everywhere).values()) >= MOST * evidence.count(everywhere)
    ]


def _signs(evidence: Evidence) -> list[tuple[str, Mask, Mask]]:
    """A key, the pairs that have it or one of its units, and those that could."""
    corpus, units = evidence.corpus, defaultdict[tuple[str, str], list[int]](list)
    for row, pair in enumerate(corpus.pairs):
        for slot, after in (each for items, _ in pair.sentences for each in pairwise(items)):
            if slot.key and is_measure(unit := unit_of(after.word, corpus.lexicon)):
                units[slot.key, unit].append(row)
    signs = [(key, evidence.present(key), evidence.everywhere) for key in evidence.keys]
    return signs + [(key, evidence.rows(rows), evidence.quoting(key)) for (key, _), rows in units.items()]
