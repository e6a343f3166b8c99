"""Parts of a text that could stand alone. They teach records with fewer attributes than the training set has."""

import random
from collections import Counter
from collections.abc import Iterable

from treeplan.align.lexicon import Lexicon
from treeplan.align.quotes import Mention
from treeplan.text.tokens import is_stop, piece
from treeplan.training.pairs import Pair

CLOSING = 0.2
"""A sentence may be cut short after words that close one at least this often."""
CUT_SHORT = 0.4
"""How often an excerpt is."""
_CONTEXT = 3


class Excerpts:
    def __init__(self, lexicon: Lexicon, sample: Iterable[Pair]) -> None:
        self.lexicon = lexicon
        seen: Counter[tuple[str, ...]] = Counter()
        closed: Counter[tuple[str, ...]] = Counter()
        for pair in sample:
            for place, context in self._contexts(pair).items():
                seen[context] += 1
                closed[context] += is_stop(piece(pair.tokens[place])[0])
        self.closers = {context for context, count in closed.items() if count >= max(3, CLOSING * seen[context])}

    def draw(self, pair: Pair, rng: random.Random) -> Pair:
        """Some sentences in a row, the last of them perhaps cut short; or the pair itself, if it has no such part."""
        tokens, stop = pair.tokens, []
        start, end = sorted(rng.sample([0, *_sentence_starts(pair), len(tokens)], 2))
        if self.lexicon.final_stop and rng.random() < CUT_SHORT:
            inside = [mention for mention in pair.mentions if start <= mention.start < end]
            cuts = [
                place
                for place, context in self._contexts(pair).items()
                if context in self.closers and len(inside) > 2 and inside[1].end <= place <= inside[-1].start
                if not is_stop(piece(tokens[place])[0]) and not self._splits_list(pair, place)
            ]
            if cuts:
                end, stop = rng.choice(cuts[:2]), [self.lexicon.final_stop]
        kept = [
            Mention(m.start - start, m.end - start, m.fact, m.quote - start if m.quote >= 0 else -1)
            for m in pair.mentions
            if start <= m.start and m.end <= end
        ]
        whole = not kept or end - start == len(tokens)
        return pair if whole else pair._replace(tokens=tokens[start:end] + stop, mentions=kept)

    def _splits_list(self, pair: Pair, place: int) -> bool:
        facts = self.lexicon.facts(pair.record)
        before = {facts[mention.fact].key for mention in pair.mentions if mention.start < place}
        return any(facts[mention.fact].key in before for mention in pair.mentions if mention.start >= place)

    def _contexts(self, pair: Pair) -> dict[int, tuple[str, ...]]:
        """The words before each place that is not inside a mention. An open-ended value counts as its key."""
        facts = self.lexicon.facts(pair.record)
        opening = {mention.start: mention for mention in pair.mentions}
        contexts: dict[int, tuple[str, ...]] = {}
        before: list[str] = []
        place = 0
        while place < len(pair.tokens):
            contexts[place] = tuple(before[-_CONTEXT:])
            mention = opening.get(place)
            end = mention.end if mention else place + 1
            is_open = mention and (facts[mention.fact].unit or facts[mention.fact].cue < 0)
            before += [f"[{facts[mention.fact].key}]"] if mention and is_open else pair.tokens[place:end]
            place = end
        return contexts


def _sentence_starts(pair: Pair) -> list[int]:
    tokens = pair.tokens
    inside = {place for mention in pair.mentions for place in range(mention.start, mention.end)}
    return [
        place
        for place in range(1, len(tokens))
        if is_stop(piece(tokens[place - 1])[0]) and place - 1 not in inside and not tokens[place][0].islower()
        if not piece(tokens[place])[1]
    ]
