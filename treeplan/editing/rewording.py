"""What changed between two texts of one row, word by word."""

from collections.abc import Mapping, Sequence
from difflib import SequenceMatcher
from itertools import chain

from treeplan.inference.rows import Span
from treeplan.records.infobox import canonical_key
from treeplan.reports.highlights import segments
from treeplan.text.tokens import piece, tokenize

Change = tuple[str, str]
"""Words that went, and those that came in their place. Either may be empty. They are equal if they only moved."""
REORDERED: Change = ("", "")
"""The same words in another order."""
_JOINING = frozenset({"<->", "<'>", "<’>"})
"""The tokens that stand inside a word."""
_MOST_WORDS = 300
"""Matching takes the square of this. The rest of a text counts as one word."""


def changes(old: str, old_spans: Sequence[Span], new: str, new_spans: Sequence[Span]) -> list[Change]:
    """A value reads `{key}` unless it is what changed, so that one change of wording is the same in every row."""
    sides = segments(old, old_spans), segments(new, new_spans)
    said = [{canonical_key(key): words.casefold() for words, key in side if key} for side in sides]
    changed = {key for key in said[0].keys() & said[1].keys() if said[0][key] != said[1][key]}
    gaps = {canonical_key(key): f"{{{key}}}" for _, key in chain(*sides) if key and canonical_key(key) not in changed}
    before, after = (_words(side, gaps) for side in sides)
    bare = [[word.strip() for word in words] for words in (before, after)]
    if bare[0] != bare[1] and sorted(bare[0]) == sorted(bare[1]):
        return [REORDERED]
    parts, found = _aligned(before, after), [("", "")]
    for place, (went, came, same) in enumerate(parts):
        # Words that changed on both sides of a value are one change.
        is_inside = 0 < place < len(parts) - 1 and went.strip() in gaps.values()
        found[-1:] = [found[-1], ("", "")] if same and not is_inside else [(found[-1][0] + went, found[-1][1] + came)]
    for gap in gaps.values():  # A value that has moved was not dropped.
        left = [at for at, (went, came) in enumerate(found) if gap in went and not came]
        entered = [at for at, (went, came) in enumerate(found) if gap in came and not went]
        if left and entered:
            found[left[0]], found[entered[0]] = (found[left[0]][0], found[entered[0]][1]), ("", "")
        elif left and gap in bare[1]:
            found[left[0]] = gap, gap
    return list(dict.fromkeys((went.strip(), came.strip()) for went, came in found if went or came))


def marked(old: str, new: str) -> list[list[tuple[str, bool]]]:
    """Each of the two texts in pieces, with whether the other has that piece too."""
    parts = _aligned(_words([(old, None)], {}), _words([(new, None)], {}))
    return [[(went, same) for went, _, same in parts if went], [(came, same) for _, came, same in parts if came]]


def _words(pieces: Sequence[tuple[str, str | None]], gaps: Mapping[str, str]) -> list[str]:
    """Each with the space before it."""
    words, space = list[str](), ""
    for text, key in pieces:
        gap, done, last = key and gaps.get(canonical_key(key)), 0, ""
        text = gap or text
        for token in [gap] if gap else tokenize(text):
            if (word := token if gap else piece(token)[0]).strip():
                end = text.index(word, done) + len(word)
                start = words.pop() if last and not _JOINING.isdisjoint([last, token]) else space
                words.append(start + text[done:end])
                space, done, last = "", end, token
        space += text[done:]
    return [*words[:_MOST_WORDS], "".join(words[_MOST_WORDS:])] if words[_MOST_WORDS:] else words


def _aligned(before: list[str], after: list[str]) -> list[tuple[str, str, bool]]:
    matcher = SequenceMatcher(None, [word.strip() for word in before], [word.strip() for word in after], autojunk=False)
    return [("".join(before[a:b]), "".join(after[c:d]), kind == "equal") for kind, a, b, c, d in matcher.get_opcodes()]
