"""Learn how the texts treat each key: stated or not, quoted or paraphrased, from a closed set or an open one."""

import math
from collections import Counter, defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field, replace

from treeplan.paper.align.facts import KeyProfile
from treeplan.paper.align.lexicon import Lexicon
from treeplan.paper.align.quotes import Alignment
from treeplan.text.tokens import is_number

EVIDENCE = 10
"""Statements of a key before any rule is drawn from them."""
USUAL = 0.75
"""Keys stated this often are required."""
NEARLY_ALWAYS = 0.9
FREQUENT = 8
"""A value seen this often can have its paraphrases learnt."""
MANY_VALUES = 12
MAX_CLASSES = 256


@dataclass
class Usage:
    """Counts for one key."""

    values: Counter[str] = field(default_factory=Counter)
    pairs: int = 0
    stated: int = 0
    quoted: int = 0
    intact: int = 0
    repeated: int = 0
    position: float = 0.0

    @property
    def is_closed(self) -> bool:
        frequent = [count for count in self.values.values() if count >= FREQUENT]
        return len(frequent) <= 40 and sum(frequent) >= NEARLY_ALWAYS * self.values.total()

    @property
    def is_numeric(self) -> bool:
        return all(" " not in value and is_number(value) for value in self.values)

    @property
    def is_always_quoted(self) -> bool:
        """Texts quote it so often that no room is left for paraphrases."""
        return self.quoted >= 0.85 * self.values.total()


def measure(alignments: Sequence[Alignment]) -> dict[str, Usage]:
    usages: dict[str, Usage] = defaultdict(Usage)
    for alignment in alignments:
        for key in {fact.key for fact in alignment.facts}:
            usages[key].pairs += 1
        for index, fact in enumerate(alignment.facts):
            usage = usages[fact.key]
            usage.values[" ".join(fact.words)] += 1
            mentions = [mention for mention in alignment.mentions if mention.fact == index]
            if not mentions:
                continue
            start = mentions[0].start
            usage.stated += 1
            usage.quoted += any(mention.quote >= 0 for mention in mentions)
            usage.intact += fact.telling.issubset(alignment.words)
            usage.repeated += len(mentions) > 1
            usage.position += start / len(alignment.words)
    return usages


def cue_classes(usages: dict[str, Usage]) -> list[tuple[str, str]]:
    """The values whose paraphrases are worth learning: the frequent ones of closed keys that hold one value each."""
    classes: list[tuple[str, str]] = []
    for key, usage in sorted(usages.items(), key=lambda item: (-item[1].pairs, item[0])):
        open_ended = usage.is_always_quoted and (len(usage.values) >= MANY_VALUES or usage.is_numeric)
        if usage.is_closed and not open_ended and usage.values.total() <= 1.05 * usage.pairs:
            values = sorted(value for value, count in usage.values.items() if count >= FREQUENT)
            if len(classes) + len(values) <= MAX_CLASSES:
                classes += [(key, value) for value in values]
    return classes


def profile_keys(lexicon: Lexicon, usages: dict[str, Usage], settle: Collection[str] = ()) -> dict[str, KeyProfile]:
    """Once a key is a unit its partial matches are no longer looked for, so each key is settled in one pass only."""
    profiles = dict(lexicon.keys)
    for key, usage in usages.items():
        profile, total, stated = profiles[key], usage.values.total(), max(1, usage.stated)
        enough, cued = usage.stated >= EVIDENCE, key in lexicon.cues.keys
        if key in settle and enough:
            unit = usage.quoted >= NEARLY_ALWAYS * stated and not profile.spelling.boolean
            # Which small number it is may matter to the text: "1 room", "2 rooms".
            varied = len(usage.values) >= MANY_VALUES and not (usage.is_numeric and usage.is_closed)
            profile = replace(
                profile,
                unit=unit,
                anonymous=unit and varied and not cued and usage.is_always_quoted,
                intact=not cued and usage.intact >= 0.85 * stated,
                quoted=round(usage.quoted / stated, 4),
            )
        profiles[key] = replace(
            profile,
            stated=round(usage.stated / total, 4),
            quoted=profile.quoted if profile.unit else round(usage.quoted / stated, 4),
            position=round(usage.position / stated, 4),
            repeats=not cued and usage.repeated >= (0.005 if profile.anonymous else 0.02) * stated,
            required=enough and _surely(usage.stated, total) >= USUAL,
        )
    return profiles


def _surely(hits: int, trials: int) -> float:
    """A share, less two standard errors."""
    share = hits / trials
    return share - 2 * math.sqrt(share * (1 - share) / trials)
