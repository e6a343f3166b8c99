"""Where templates begin and end, found in one pass as MediaWiki's preprocessor does.

mwparserfromhell backtracks on markup that is left open, so it is not given whole pages.
"""

import re
from collections.abc import Iterator
from typing import NamedTuple

_OPAQUE_TAGS = (
    "ref|references|nowiki|pre|math|chem|gallery|imagemap|timeline|score|mapframe|syntaxhighlight|includeonly"
)
_OPAQUE_OR_HEADING = re.compile(
    rf"<!--|<({_OPAQUE_TAGS})(?:\s[^<>]*|/)?>|^==.*=|^=.+= *$", re.IGNORECASE | re.MULTILINE
)
_CLOSERS = {tag: re.compile(rf"</{tag}\s*>", re.IGNORECASE) for tag in _OPAQUE_TAGS.split("|")}
_CLOSERS["comment"] = re.compile(r"-->|\Z")
_COMMENT = re.compile(r"<!--.*?(?:-->|\Z)", re.DOTALL)
_BRACKET = re.compile(r"\{\{|\}\}|\[\[|\]\]")
_SEPARATOR = re.compile(r"\{\{|\[\[|[|=]")
_NAMESPACE = re.compile(r"^(?:(?:subst|safesubst|msg) ?: ?)?(?::? ?template ?: ?)?", re.IGNORECASE)
_DIRECTION_MARKS = re.compile("[\u200e\u200f\u202a-\u202e]")
HIDDEN = "\x00"
"""In place of each character of a comment, a reference and the like. XML cannot hold it."""


class Template(NamedTuple):
    name: str
    values: dict[str, str]
    """Raw wikitext by key. Those with no key are numbered from "1", and the last of a repeated key counts."""
    raw: str


def lead_section(page: str) -> str:
    """All that stands before the first heading."""
    return next((page[: found.start()] for found, end in _opaque_parts(page) if end is None), page)


def masked(text: str) -> str:
    """The same length of text, with `HIDDEN` over the parts in which brackets and bars mean nothing."""
    pieces: list[str] = []
    done = 0
    for found, end in _opaque_parts(text):
        if end is not None:
            pieces += text[done : found.start()], HIDDEN * (end - found.start())
            done = end
    return "".join(pieces) + text[done:]


def without_comments(text: str) -> str:
    return _COMMENT.sub("", text) if "<!--" in text else text


def split(text: str) -> Iterator[str | Template]:
    """The outermost templates, and the text between them."""
    mask = masked(text)
    ends, done = bracket_ends(mask), 0
    for start in sorted(ends):
        if start >= done and mask[start] == "{":
            yield text[done:start]
            yield _template(text, mask, start, ends)
            done = ends[start]
    yield text[done:]


def bracket_ends(mask: str) -> dict[int, int]:
    """Where each template and link ends, by where it starts. One that is never closed is plain text."""
    ends: dict[int, int] = {}
    templates: list[int] = []
    links: list[int] = []
    for bracket in _BRACKET.finditer(mask):
        if bracket[0] == "{{":
            templates.append(bracket.start())
        elif bracket[0] == "[[":
            links.append(bracket.start())
        elif bracket[0] == "]]":
            if links and not (templates and templates[-1] > links[-1]):
                ends[links.pop()] = bracket.end()
        elif templates:
            while links and links[-1] > templates[-1]:
                links.pop()
            ends[templates.pop()] = bracket.end()
    return ends


def template_name(written: str) -> str:
    """As MediaWiki spells it: `template:infobox_person <!-- x -->` is `Infobox person`."""
    words = _DIRECTION_MARKS.sub("", without_comments(written)).replace("_", " ").split()
    name = _NAMESPACE.sub("", " ".join(words))
    return name[:1].upper() + name[1:]


def _template(text: str, mask: str, start: int, ends: dict[int, int]) -> Template:
    (name_start, _, name_end), *arguments = _arguments(mask, start, ends)
    values, unnamed = {}, 0
    for begin, equals, end in arguments:
        if equals is None:
            unnamed += 1
            values[str(unnamed)] = text[begin:end]
        else:
            values[without_comments(text[begin:equals]).strip()] = text[equals + 1 : end].strip()
    return Template(template_name(text[name_start:name_end]), values, text[start : ends[start]])


def _arguments(mask: str, start: int, ends: dict[int, int]) -> Iterator[tuple[int, int | None, int]]:
    """The start, first equals sign and end of each stretch between a template's own bars."""
    begin = place = start + 2
    equals, stop = None, ends[start] - 2
    while found := _SEPARATOR.search(mask, place, stop):
        place = ends.get(found.start(), found.end())
        if found[0] == "|":
            yield begin, equals, found.start()
            begin, equals = place, None
        elif found[0] == "=" and equals is None:
            equals = found.start()
    yield begin, equals, stop


def _opaque_parts(text: str) -> Iterator[tuple[re.Match[str], int | None]]:
    """The opening of each comment or opaque tag, with its end; and each heading outside them, with None."""
    place, never_closed = 0, set()
    while found := _OPAQUE_OR_HEADING.search(text, place):
        place, kind = found.end(), (found[1] or "comment").casefold()
        if found[0].startswith("="):
            place = found.start() + 2
            yield found, None
        elif found[0].endswith("/>"):
            yield found, place
        elif kind in _CLOSERS and kind not in never_closed:
            if closer := _CLOSERS[kind].search(text, place):
                place = closer.end()
                yield found, place
            else:
                never_closed.add(kind)
