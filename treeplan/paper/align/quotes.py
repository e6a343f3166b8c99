"""Find where a text uses the very words of its record's values."""

from dataclasses import dataclass, field
from typing import NamedTuple

from treeplan.paper.align.facts import Fact, Facts
from treeplan.text.tokens import fold, split


class Mention(NamedTuple):
    """The words from `start` up to `end` state the fact with this index."""

    start: int
    end: int
    fact: int
    quote: int
    """Where a whole quote of the value starts among those words, or -1."""


@dataclass(slots=True)
class Alignment:
    """A text, read against the facts of a record."""

    facts: Facts
    text: str
    surface: list[str]
    words: list[str]
    """Folded."""
    ends: list[int]
    taken: list[bool]
    """For each word, whether a mention accounts for it."""
    mentions: list[Mention] = field(default_factory=list)
    literals: list[Mention] = field(default_factory=list)
    """Quotes of values that have cues. "High" may be a price or a rating, so the cues have the last word."""
    faults: list[tuple[str, str]] = field(default_factory=list)
    """Issue codes with their canonical keys."""

    def record_words(self) -> set[str]:
        return {word for fact in self.facts for word in fact.words}

    def start(self, place: int) -> int:
        """Where a word starts in the text."""
        return self.ends[place] - len(self.surface[place])


def blank_alignment(facts: Facts, text: str) -> Alignment:
    surface, ends = split(text)
    return Alignment(facts, text, surface, list(map(fold, surface)), ends, [False] * len(surface))


def find_quotes(facts: Facts, text: str) -> Alignment:
    alignment = blank_alignment(facts, text)
    present = set(alignment.words)
    # Longest first, so that "Mill" does not claim a word of "Mill House".
    order = sorted((-len(fact.words), fact.cue >= 0, fact.profile.position, index) for index, fact in enumerate(facts))
    loose = []
    for *_, index in order:
        fact = facts[index]
        quotable = fact.unit or fact.cue >= 0 or (len(fact.words) > 1 and fact.telling)
        if quotable and fact.words[0] in present and _take_whole(alignment, index):
            continue
        if not fact.unit and fact.cue < 0 and (found := len(fact.telling & present)):
            loose.append((-(found**2) / len(fact.telling) * (0.1 + fact.profile.stated), index))
    for _, index in sorted(loose):
        _take_words(alignment, index)
    alignment.mentions.sort()
    return alignment


def _take_whole(alignment: Alignment, index: int) -> bool:
    fact, words, taken = alignment.facts[index], alignment.words, alignment.taken
    size, first = len(fact.words), fact.words[0]
    starts: list[int] = []
    start = -1
    for _ in range(words.count(first)):
        start = words.index(first, start + 1)
        end = start + size
        if (
            words[start:end] == fact.words
            and True not in taken[start:end]
            and (not starts or starts[-1] + size <= start)
        ):
            starts.append(start)
    if fact.cue >= 0:
        if not fact.profile.spelling.boolean:
            alignment.literals += [Mention(start, start + size, index, start) for start in starts]
        if size == 1:
            return bool(starts)
    else:
        starts = _own_share(alignment, fact, starts) if len(starts) > 1 else starts
        alignment.mentions += [Mention(start, start + size, index, start) for start in starts]
    for start in starts:
        taken[start : start + size] = [True] * size
    return bool(starts)


def _own_share(alignment: Alignment, fact: Fact, starts: list[int]) -> list[int]:
    """Of several matches, prefer those in the value's own case, and leave one to each fact that shares its words."""
    exact = [start for start in starts if alignment.text.startswith(fact.text, alignment.start(start))]
    served = {mention.fact for mention in alignment.mentions + alignment.literals}
    rivals = sum(
        other is not fact and index not in served and set(fact.words) <= set(other.words)
        for index, other in enumerate(alignment.facts)
    )
    return (exact or starts)[: max(1, len(starts) - rivals)]


def _take_words(alignment: Alignment, index: int) -> None:
    """Match a value word by word, in any order, each of its words once."""
    fact, words, taken = alignment.facts[index], alignment.words, alignment.taken
    places = [place for place, word in enumerate(words) if word in fact.telling and not taken[place]]
    if not places:
        return
    runs = [[places[0]]]
    for place in places[1:]:
        last = runs[-1][-1]
        if place - last <= 3 and True not in taken[last:place]:
            runs[-1].append(place)
        else:
            runs.append([place])
    # Stray matches elsewhere in the text are left to other facts.
    best = max(runs, key=lambda run: len({words[place] for place in run}))
    left = [word for word in fact.words if word in fact.telling]
    used = []
    for place in best:
        if words[place] in left:
            left.remove(words[place])
            used.append(place)
    if len(used) < 2 and len(fact.telling) > 4:
        return
    for place in used:
        taken[place] = True
    start, end = used[0], used[-1] + 1
    alignment.mentions.append(Mention(start, end, index, start if words[start:end] == fact.words else -1))
