"""The infobox of a page, with its embedded boxes and further parts joined to it."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from fnmatch import fnmatchcase
from typing import NamedTuple

from treeplan.records.infobox import canonical_key
from treeplan.tables.wikipedia.knowledge import Names, load
from treeplan.tables.wikipedia.wikitext import Template, split, without_comments

_KNOWN = load("boxes.toml")
_BOXES, _NOT_BOXES, _ASIDES, _WRAPPERS, _EMBEDDING_KEYS, _LABELS, _TIED = (
    Names(_KNOWN[name]) for name in ("boxes", "not_boxes", "asides", "wrappers", "embedding_keys", "labels", "tied")
)
_MAX_DEPTH = 4
_MAX_NAME = 255
"""MediaWiki has no longer title, and no real key is as long."""


class Infobox(NamedTuple):
    template: str
    values: dict[str, str]


class _Part(NamedTuple):
    template: str
    values: dict[str, str]
    role: str
    """Of the parts with one role, such as a ship's careers, only the first may be joined."""


def find_infobox(lead: Iterable[str | Template]) -> Infobox | None:
    """The first box of a lead. A second one may be about something else, and is left out."""
    boxes = list(_boxes(lead))
    if not boxes:
        return None
    first = next((place for place, box in enumerate(boxes) if box.name not in _ASIDES), 0)
    head = boxes[first]
    multipart = _KNOWN["multipart"].get(head.name.lower(), {})
    further = list(_further_parts(head, boxes[first + 1 :], multipart.get("parts", ())))

    parts = [part for box, role in [(head, head.name.lower()), *further] for part in _with_embedded(box, role)]
    naming = further[0][0] if further and multipart.get("named_by_part") else head
    return Infobox(naming.name, _joined(parts))


def _is_box(template: Template) -> bool:
    return len(template.name) <= _MAX_NAME and template.name in _BOXES and template.name not in _NOT_BOXES


def _boxes(nodes: Iterable[str | Template], depth: int = 0) -> Iterator[Template]:
    for node in nodes:
        if isinstance(node, str):
            continue
        if _is_box(node) and not _has_embedding_flag(node):  # With the flag, its host is broken.
            yield node
        elif node.name in _WRAPPERS and depth < _MAX_DEPTH:
            for value in node.values.values():
                yield from _boxes(split(value), depth + 1)


def _further_parts(head: Template, later: list[Template], roles: Sequence[str]) -> Iterator[tuple[Template, str]]:
    for box in later:
        if box.name.lower() == head.name.lower():  # Another box begins.
            return
        if role := next((role for role in roles if fnmatchcase(box.name.lower(), role.lower())), None):
            yield box, role


def _with_embedded(box: Template, role: str, depth: int = 0) -> list[_Part]:
    """A box's own filled values, and then those of each box in them."""
    values, embedded = {}, []
    for key, value in box.values.items():
        if "box" in value.lower() and depth < _MAX_DEPTH:
            kept = []
            for node in split(value):
                if isinstance(node, Template) and _is_embedded(node, key):
                    embedded += _with_embedded(node, node.name.lower(), depth + 1)
                else:
                    kept.append(node if isinstance(node, str) else node.raw)
            value = "".join(kept)
        is_flag = depth and key in _KNOWN["embedding_flags"]
        if 0 < len(key) <= _MAX_NAME and without_comments(value).strip() and not is_flag:
            values[key] = value.strip()
    return [_Part(box.name, values, role), *embedded]


def _is_embedded(template: Template, key: str) -> bool:
    return _is_box(template) and (_has_embedding_flag(template) or key in _EMBEDDING_KEYS)


def _has_embedding_flag(box: Template) -> bool:
    flags = (without_comments(box.values.get(flag, "")).strip().lower() for flag in _KNOWN["embedding_flags"])
    return any(flag in ("yes", "y", "true", "1") for flag in flags)


def _joined(parts: list[_Part]) -> dict[str, str]:
    """A part that repeats or contradicts an earlier one keeps all its keys apart: `Infobox ship career 2.Ship name`."""
    joined: dict[str, str] = {}
    taken: dict[str, str] = {}
    has_tied_keys = False
    roles: Counter[str] = Counter()
    for template, values, role in parts:
        roles[role] += 1
        prefix = f"{template} {roles[role]}." if roles[role] > 1 else f"{template}."
        contradicts = any(
            taken.get(canonical_key(k), value) != value and k not in _LABELS for k, value in values.items()
        )
        is_tied = any(key in _TIED for key in values)
        if roles[role] > 1 or contradicts or (is_tied and has_tied_keys):
            joined |= {prefix + key: value for key, value in values.items()}
        else:
            joined |= {prefix + key if canonical_key(key) in taken else key: value for key, value in values.items()}
            taken |= {canonical_key(key): value for key, value in values.items() if canonical_key(key) not in taken}
            has_tied_keys |= is_tied
    return joined
