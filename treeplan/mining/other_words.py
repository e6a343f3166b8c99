"""The words that texts have in place of a value: an inflection, a translation, a synonym."""

from collections import Counter, defaultdict
from collections.abc import Sequence

from treeplan.mining.scan import Match, Scan
from treeplan.records.infobox import Attribute
from treeplan.text.tokens import fold

_STEMS = 4, 4, 7
"""Words that share this many first letters are taken for forms of one word. Each pass reads what the last left over."""
_PRECISION, _RECALL, _BY_LUCK = 0.8, 0.25, 1e-3
"""A stem is another word for a value if it nearly always comes with it, often enough, and not by luck."""


def take_other_words(scans: Sequence[Scan], subject: str) -> None:
    for size in _STEMS:
        stems = [
            [
                word[:size] if not match and len(word) > 3 and word.isalpha() else ""
                for word, match in zip(scan.words, scan.taken, strict=True)
            ]
            for scan in scans
        ]
        found = _stems_of_values(scans, stems, subject)
        new = [
            (scan, own, match)
            for scan, own in zip(scans, stems, strict=True)
            for attribute in sorted(scan.unquoted() & found.keys())
            if (match := _place(scan, own, attribute, found[attribute])) and scan.take(match)
        ]
        if not new:
            return
        uses = Counter(stem for own in stems for stem in set(own))
        _take_their_nouns(new, {stem for stem, count in uses.items() if count > len(scans) / 10})


def _stems_of_values(scans: Sequence[Scan], stems: Sequence[list[str]], subject: str) -> dict[Attribute, set[str]]:
    unquoted = [scan.unquoted() for scan in scans]
    of_value, of_stem = Counter(v for each in unquoted for v in each), Counter(s for each in stems for s in set(each))
    together: dict[tuple[Attribute, str], list[str]] = defaultdict(list)
    for scan, attributes, own in zip(scans, unquoted, stems, strict=True):
        for attribute in (each for each in attributes if of_value[each] > 1):
            for stem in set(own) - {""}:
                together[attribute, stem] += scan.values.get(subject, [""])[:1]
    found = defaultdict(set)
    for (attribute, stem), subjects in together.items():
        count, is_kin = len(subjects), any(fold(word).startswith(stem) for word in attribute[1].split())
        is_sure = (of_value[attribute] / len(scans)) ** count < _BY_LUCK and (
            attribute[0] == subject or len(set(subjects)) > 1
        )
        if count >= max(2, _RECALL * of_value[attribute]) and (
            is_kin or (is_sure and count >= _PRECISION * of_stem[stem])
        ):
            found[attribute].add(stem)
    return found


def _place(scan: Scan, stems: list[str], attribute: Attribute, wanted: set[str]) -> Match | None:
    """The first such word, with those beside it that are like the value's own."""
    kin = {fold(word)[:3] for word in attribute[1].split()}
    free = ["" if match else word for word, match in zip(scan.words, scan.taken, strict=True)]
    start = next((place for place, stem in enumerate(stems) if stem in wanted and free[place]), None)
    if start is None:
        return None
    end = start + 1
    while start and free[start - 1][:3] in kin:
        start -= 1
    while end < len(free) and free[end] and (stems[end] in wanted or free[end][:3] in kin):
        end += 1
    # A form never drops a number.
    keeps_numbers = sorted(filter(str.isdigit, attribute[1])) == sorted(filter(str.isdigit, "".join(free[start:end])))
    return Match(start, end, *attribute, False) if keeps_numbers else None


def _take_their_nouns(matches: Sequence[tuple[Scan, list[str], Match]], common: set[str]) -> None:
    """A word that keeps following the other words of one value, and not those of its key's others, is part of them."""
    found = [
        (scan, match, stems[match.end] if scan.taken[match.end : match.end + 1] == [None] else "")
        for scan, stems, match in matches
    ]
    of_key = Counter(each for _, match, stem in found for each in ((match.key, None), (match.key, stem)))
    of_value = Counter(each for _, match, stem in found for each in ((match[2:4], None), (match[2:4], stem)))
    for scan, match, stem in found:
        own, uses = of_value[match[2:4], stem], of_value[match[2:4], None]
        elsewhere = (of_key[match.key, stem] - own) / max(1, of_key[match.key, None] - uses)
        is_alone = of_key[match.key, None] - uses < 3
        if stem and stem not in common and own > 1 and own / uses >= (0.9 if is_alone else 0.35 + 2 * elsewhere):
            longer = match._replace(end=match.end + 1)
            scan.taken[longer.start : longer.end] = [longer] * (longer.end - longer.start)
