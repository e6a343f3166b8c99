"""Lists that stand inside one cell."""

import ast
import re
import warnings
from collections.abc import Sequence
from functools import cache

from treeplan.phrases.values.markup import LINK, LINK_END
from treeplan.records.values import clean_text

_QUOTED = r"""'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*\""""
_BARE = r"""[^\[\]{}'",|:]+"""
_ITEM = re.compile(f"{_QUOTED}|{_BARE}")
_PRINTED = re.compile(
    rf"\[\s*(?:(?:{_QUOTED}),?\s*)+\]"
    rf"|[\[{{](?:{_QUOTED}|{_BARE})(?:, ?+(?:{_QUOTED}|{_BARE}))++[\]}}]"
    r"|\[[-\d.]+\]"
)
"""As Python, NumPy, JSON and PostgreSQL print one."""
_GROUPED_DIGITS = re.compile(r"""(?=[^'"]*$)(?:.*\d,0\d\d.*|(?=.*, ).*\d,\d{3}.*)""")
"""In `[1,000]` and `[1,250, 2,500]` some commas stand inside numbers."""
_DEPTHS = {"(": 1, ")": -1, LINK: 1, LINK_END: -1}


def list_in(cell: str, is_expected: bool) -> list[str] | None:
    """The items, if the cell is a list that a program printed. `{red}` is one only where a list is expected."""
    if is_expected and re.fullmatch(rf"\{{{_BARE}\}}|\[{_BARE}\]", cell):
        return [cell[1:-1]]
    if cell[0] not in "[{" or not _PRINTED.fullmatch(cell):
        return None
    if _GROUPED_DIGITS.fullmatch(cell):
        return None
    return [item for each in _ITEM.findall(cell) if (item := _unquoted(each.strip()))]


def split_outside_brackets(text: str, separators: Sequence[str]) -> list[str]:
    """A comma between the digits of a number parts nothing."""
    if not separators:
        return [text]
    pieces, start, depth = [], 0, 0
    for found in _splitter(tuple(separators)).finditer(text):
        depth = max(0, depth + _DEPTHS.get(found[0], 0))
        if found[0] not in _DEPTHS and not depth:
            pieces.append(text[start : found.start()])
            start = found.end()
    return [*pieces, text[start:]]


@cache
def _splitter(separators: tuple[str, ...]) -> re.Pattern[str]:
    signs = "|".join(map(re.escape, sorted((*separators, *_DEPTHS), key=len, reverse=True)))
    return re.compile(rf"(?!(?<=\d),\d{{3}}(?!\d))(?:{signs})")


def _unquoted(item: str) -> str:
    if not item.startswith(("'", '"')):
        return item
    try:
        with warnings.catch_warnings(action="ignore"):
            text = ast.literal_eval(item.replace("\\/", "/"))
        return clean_text(text.encode("utf-16", "surrogatepass").decode("utf-16"))
    except (SyntaxError, ValueError):
        return "\ufffd"
