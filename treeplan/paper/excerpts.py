"""Parts of a text that could stand alone. They teach records with fewer attributes than the training set has."""

import random
from collections import Counter
from collections.abc import Sequence

from treeplan.paper.align.quotes import Mention
from treeplan.paper.dataset import Pair, Token
from treeplan.paper.language import FreeLanguage
from treeplan.text.vocabulary import UNKNOWN

CLOSING = 0.2
"""A sentence may be cut short after words that close one at least this often."""
CUT_SHORT = 0.4
"""The share of excerpts whose last sentence is cut short."""


class Excerpts:
    def __init__(self, language: FreeLanguage, sample: Sequence[Pair]) -> None:
        stop = language.lexicon.final_stop
        self._stop = [Token(language.vocabulary.writable_ids.get(stop, UNKNOWN))] if stop else []
        tokens = [token for pair in sample for token in pair.tokens if token.context]
        seen, closed = Counter(t.context for t in tokens), Counter(t.context for t in tokens if t.is_stop)
        self._closers = {context for context, count in closed.items() if count >= max(3, CLOSING * seen[context])}

    def draw(self, pair: Pair, rng: random.Random) -> Pair:
        """Some sentences in a row, the last of them perhaps cut short; or the pair itself, if it has no such part."""
        tokens, stop = pair.tokens, []
        starts = [place for place, token in enumerate(tokens) if token.opens_sentence]
        start, end = sorted(rng.sample([0, *starts, len(tokens)], 2))
        inside = [mention for mention in pair.mentions if start <= mention.start < end]
        if self._stop and rng.random() < CUT_SHORT and len(inside) > 2:
            cuts = [
                place
                for place in range(inside[1].end, inside[-1].start + 1)
                if tokens[place].context in self._closers
                and not tokens[place].is_stop
                and not _splits_list(pair, place)
            ]
            if cuts:
                end, stop = rng.choice(cuts[:2]), self._stop
        kept = [
            Mention(m.start - start, m.end - start, m.fact, max(-1, m.quote - start)) for m in inside if m.end <= end
        ]
        whole = not kept or end - start == len(tokens)
        return pair if whole else pair._replace(tokens=[*tokens[start:end], *stop], mentions=kept)


def _splits_list(pair: Pair, place: int) -> bool:
    before = {pair.facts[mention.fact].key for mention in pair.mentions if mention.start < place}
    return any(pair.facts[mention.fact].key in before for mention in pair.mentions if mention.start >= place)
