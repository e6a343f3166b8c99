"""How the texts are laid out: the order of their keys, their paragraphs, and the keys that they never leave out."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from itertools import combinations, takewhile
from statistics import mode

import numpy as np

from treeplan.mining.align.spelling import TEXTS
from treeplan.mining.select.lines import Line
from treeplan.mining.select.order import in_order
from treeplan.mining.select.scope import Scope
from treeplan.mining.thresholds import ALWAYS, ENOUGH, LEAST, MOST, NOISE
from treeplan.mining.verify.evidence import Evidence, Mask


class Layout:
    def __init__(self, scope: Scope, lines: Sequence[Line]) -> None:
        self._scope = scope
        self._wordings = list(dict.fromkeys(wording for line in lines for wording in line.wordings()))
        facts = list(dict.fromkeys(fact for wording in self._wordings for fact in wording.facts))
        places, self._paragraphs = defaultdict[int, dict[str, int]](dict), defaultdict[str, list[int]](list)
        for wording in scope.wordings:
            for use in (each for each in wording.uses if scope.rows[each.row]):
                for fact in wording.facts:
                    places[use.row].setdefault(fact, use.position)
                    self._paragraphs[fact].append(use.paragraph)
        before = Counter(two for own in places.values() for two in combinations(sorted(own, key=own.__getitem__), 2))
        nouns = {fact for line in lines if line.head.defines for fact in line.head.facts}
        beside_name = {fact for line in lines if line.head.role == "start" for fact in line.head.facts}
        # What a record is comes first, with what stands beside its name and what can follow only that.
        order = in_order(facts, before)
        clitics, firsts = (
            scope.evidence.corpus.lexicon.clitics,
            {line.head.facts: line.head for line in reversed(lines) if line.head.role == "clause"},
        )
        unjoined = {fact for facts, head in firsts.items() if head.pattern.words[0] in clitics for fact in facts}
        early = {*unjoined, *takewhile(beside_name.__contains__, order), *nouns}
        self.order = sorted(order, key=lambda fact: fact not in early)

    def paragraphs(self) -> list[list[str]]:
        """Empty where texts mostly have one."""
        usual = defaultdict[int, list[str]](list)
        for fact in self.order:
            usual[mode(self._paragraphs[fact] or [0])].append(fact)
        return [usual[each] for each in sorted(usual)] if len(usual) > 1 else []

    def required(self) -> list[str]:
        """Those that texts hardly leave out, and that the lines can say of every record."""
        scope, evidence, shares = self._scope, self._scope.evidence, {}
        for fact in self.order:
            present = evidence.present(fact) & scope.rows
            heads = [each for each in self._wordings if fact in each.facts and each.role in ("clause", "sentence")]
            sayable = np.logical_or.reduce([~present, *map(scope.fits, heads)])
            stated = np.logical_or.reduce(
                [evidence.quoting(fact), *(each.said for each in scope.wordings if fact in each.implies)]
            )
            if evidence.count(present) >= ENOUGH and sayable.all() and not evidence.corpus.spellings[fact].pattern:
                shares[fact] = evidence.share(stated, present)
        states_all = sum(share >= MOST for share in shares.values()) >= MOST * len(evidence.keys)
        # A garbled number or date goes unsaid, and does not hold its row.
        types = {fact: evidence.corpus.spellings[fact].type for fact in shares}
        return [
            fact for fact, share in shares.items() if states_all and share >= NOISE and types[fact] in (*TEXTS, "flag")
        ]


def companies(evidence: Evidence, lines: Sequence[Line]) -> dict[str, list[str]]:
    """Where records are of untold kinds: for each key, the others that its records have had.

    One is left out if the texts of such records never use the key's lines, though they had the chances.
    """
    said = defaultdict[str, Mask](lambda: ~evidence.everywhere)
    for wording in (each for line in lines for each in line.wordings() if evidence.has_untold_kinds):
        for key in wording.facts:
            said[key] |= wording.said

    def is_company(key: str, other: str) -> bool:
        both, rate = evidence.present(key, other), evidence.share(said[key], evidence.present(key))
        return evidence.count(both) > 1 and ((said[key] & both).any() or rate * evidence.count(both) < LEAST)

    return {
        key: [other for other in evidence.keys if other != key and is_company(key, other)]
        for key in said
        if evidence.share(evidence.present(key), evidence.everywhere) < ALWAYS
    }
