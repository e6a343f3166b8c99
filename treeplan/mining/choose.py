"""Which of the sound patterns are switched on, and for which values.

A word that no attribute supports, such as "nice", makes a pattern rarer than the one without it. So does a slip.
"""

from collections import Counter, defaultdict
from collections.abc import Collection, Sequence

from treeplan.mining.evidence import Value
from treeplan.mining.patterns import Pattern

_BESIDE_THE_BEST = 0.2
"""How often a pattern must be used, next to the commonest one for the same keys."""
_BESIDE_ITS_KIN = 0.5
"""The same, next to one that differs only by words more or less."""
_OF_ITS_KEY, _OF_ITS_KEYS = 0.02, 0.007
"""The share of a key's uses that a pattern must have, if it states one key, and if it states several."""
_HABIT = 50
"""Used this often, a pattern is no slip, and needs a quarter of those shares."""
_MOST_ALIKE = 4
_EVIDENCE = 4
"""So many uses must be expected for a value before their lack counts against a pattern."""
_ALWAYS = 10
"""So many uses, and none without a word, make that word part of the wording."""

Served = dict[str, set[Value]]
"""For each key of `Pattern.values`, the values that the pattern is good for."""


def choose(patterns: Sequence[Pattern], sections: Collection[str], texts: int) -> dict[Pattern, Served]:
    uses = Counter[str]()
    for pattern in patterns:
        uses.update(dict.fromkeys(pattern.keys, len(pattern.uses)))
    alike: dict[tuple[str, bool, frozenset[str]], list[Pattern]] = defaultdict(list)
    _doubt_adjectives(patterns)
    _doubt_bare_articles(patterns)
    for pattern in sorted(patterns, key=lambda each: (-len(each.uses), len(each.words), each.words)):
        if not pattern.doubt and pattern.support > 1 + (pattern.section == "more"):
            alike[pattern.section, pattern.opens, pattern.keys].append(pattern)
    chosen: dict[Pattern, Served] = {}
    stated = {key for (section, _, keys) in alike if section == "does" for key in keys}
    for (section, _, keys), rivals in alike.items():
        if section not in sections:
            continue
        least = min((uses[key] for key in keys), default=texts) * (_OF_ITS_KEY if len(keys) < 2 else _OF_ITS_KEYS)
        least *= 3 if section == "sentences" and keys <= stated else 1
        kept: list[Pattern] = []
        for pattern in rivals:
            served = {key: _served(pattern, key, rivals, kept) for key in pattern.values}
            is_usual = len(pattern.uses) * _ease(pattern, len(pattern.uses)) >= least and _holds_up(
                pattern, len(pattern.uses), {each: len(each.uses) for each in kept}
            )
            is_needed = any(
                count >= max(2, least / 4 if len(keys) == 1 and section == "does" else least)
                and value in served[key]
                and not any(value in chosen[each].get(key, ()) for each in kept)
                for key, counts in pattern.values.items()
                for value, count in counts.items()
            ) and pattern.support > 1 + (len(keys) > 1)
            is_narrow = any(
                len(pattern.values.get(key, ())) == 1 < len(rivals[0].values.get(key, ())) for key in pattern.slots
            )
            is_supported = (pattern.support > 2 and not is_narrow) or (not kept and (len(keys) == 1 or texts < 200))
            pattern.unsuited = {
                key: {v for each in rivals for v in each.values.get(key, ())} - served[key] for key in served
            }
            if all(served.values()) and (
                is_needed or (is_usual and is_supported and len(kept) < _MOST_ALIKE * max(1, len(pattern.values) * 2))
            ):
                chosen[pattern] = served
                kept.append(pattern)
    return chosen


def _doubt_adjectives(patterns: Sequence[Pattern]) -> None:
    """Words in front of a value that texts also do without, as in "is a nice {type}", say something of their own."""
    counts = {(each.section, each.words): len(each.uses) for each in patterns}
    formed = {(each.section, each.words) for each in patterns if each.tables}
    longer = Counter[tuple[str, tuple[str, ...]]]()
    for (section, words), count in counts.items():
        longer[section, words[:-1]] += count * (words[-1][0] == "{")
    for pattern in (each for each in patterns if not each.doubt and not each.paraphrased and each.slots):
        words = pattern.words
        if words[-1][0] == "{" and longer[pattern.section, words] > len(pattern.uses) / 2:
            pattern.doubt = "its value mostly stands in front of another"
        for end in (place for place, word in enumerate(words) if word[0] == "{"):
            for start in range(max(1, end - 2), end):
                without = pattern.section, words[:start] + words[end:]
                bare = 0 if without in formed and not pattern.tables else counts.get(without, 0)
                is_after_an_article = words[start - 1] in ("a", "an")
                is_optional = bare >= max(2, len(pattern.uses) / (10 if is_after_an_article else 1))
                # A few uses cannot show that a word between an article and a value belongs to every record.
                is_unproven = is_after_an_article and end == start + 1 and len(pattern.uses) < _ALWAYS
                is_a_label = is_after_an_article and _names(words[start], words[end])
                if all(map(str.isalpha, words[start:end])) and (is_optional or is_unproven) and not is_a_label:
                    pattern.doubt = f'no attribute supports "{" ".join(words[start:end])}"'


def _doubt_bare_articles(patterns: Sequence[Pattern]) -> None:
    """An article cannot introduce "black, matt keyboard", so such values get a wording that names their key."""
    named = {
        slot
        for each in patterns
        if len(each.uses) > 2 and not each.doubt
        for slot in each.words
        if slot[0] == "{" and any(_names(word, slot) for word in each.own_words)
    }
    for pattern in (each for each in patterns if each.words[-1] in named and each.words[-2:-1] == ("a",)):
        if sum("," in use.items[-1].quotes[0].value for use in pattern.uses) > len(pattern.uses) / 2:
            pattern.doubt = pattern.doubt or "its value names several things"


def _names(word: str, slot: str) -> bool:
    return len(word) > 2 and word[:4].casefold() in slot


def _served(pattern: Pattern, key: str, rivals: Sequence[Pattern], kept: Sequence[Pattern]) -> set[Value]:
    own, served = pattern.values[key], set()
    everyone = max(1, sum(each.values[key].total() for each in rivals if key in each.values))
    for value in {value for each in rivals for value in each.values.get(key, ())}:
        counts = {each: each.values[key][value] for each in rivals if key in each.values and each is not pattern}
        expected = (own[value] + sum(counts.values())) * own.total() / everyone
        is_open_question = expected < _EVIDENCE and key not in pattern.paraphrased and len(own) > 1 and value != "1"
        is_outdone = any(
            count > 2.5 * own[value] and count >= _EVIDENCE and _are_kin(pattern, each)
            for each, count in counts.items()
            if each in kept
        )
        is_used = own[value] > 0 and own[value] >= _BESIDE_THE_BEST * expected
        # Most of a few uses are for one value: "is used for business" does not show "is used for touchscreen".
        is_stray = own[value] < 2 and own.total() > 4 and 2 < max(own.values()) < own.total() < _ALWAYS
        if (is_open_question or is_used) and not is_outdone and not is_stray:
            served.add(value)
    return served


def _holds_up(pattern: Pattern, count: int, rivals: dict[Pattern, int]) -> bool:
    ease = _ease(pattern, count)
    return all(
        ease * count >= (_BESIDE_ITS_KIN if _are_kin(pattern, each) else _BESIDE_THE_BEST) * other
        for each, other in rivals.items()
        if other > count
    )


def _ease(pattern: Pattern, count: int) -> int:
    """One word and a value, as in "is {price}", is too little to trust on those terms."""
    return 4 if count >= _HABIT and len(pattern.words) > 2 else 1


def _are_kin(one: Pattern, other: Pattern) -> bool:
    short, long = sorted((one.words, other.words), key=len)
    rest = iter(long)
    return all(word in rest for word in short)
