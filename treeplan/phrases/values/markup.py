"""The text that a cell shows a reader, whether it holds HTML, wikitext, escapes or garbled accents."""

import html
import re
from collections.abc import Iterable, Mapping, Sequence
from functools import lru_cache
from itertools import count
from typing import Any

from treeplan.phrases.book import match_key

# Control characters, which no clean value has.
ITEM = "\x1e"
"""Between the items of a list."""
BREAK = "\x1d"
"""A line break or the end of a paragraph, in markup."""
DOUBT = "\x1a"
"""In place of markup that cannot be read without a guess."""
LINK, LINK_END = "\x02", "\x03"
"""Around the words of a link, which are one name whatever commas they hold."""
_TAG_EDGE = "\x04"

MAX_MARKUP = 8000
"""The most characters that the parser is given."""

_MAYBE_MARKUP = re.compile(r"[<\[\]{}*]|&#?\w+;|''")
_MAYBE_GARBLED = re.compile("[ÂÃÄÅÐÑâ][^\0-\x7f]")
_LEFT_OVER = re.compile(r"</?[A-Za-z][\w:-]*(?: [^<>]*=[^<>]*| ?/)?>|<!--|\[\[|\]\]|\{\{|\}\}|'''|\]\(|\*\*|\ufffd")
_CELL_ERROR = re.compile(r"#(?:DIV/0!|VALUE!|REF!|NUM!|NULL!|SPILL!|ERROR!|NAME\?|#{3,})")
_FOOTNOTE = re.compile(r"(?<=\S)\[(?:[1-9]\d{0,2}|[a-z]|(?:note|nb) \d+)\](?!\w)| ?\[\w+ needed\]")
_ESCAPE = re.compile(r"^'(?=[-=+@])|\\(?=[,;|])")
"""What a spreadsheet or an export puts before a sign that it would otherwise act on."""
_DIGITS_MEET = re.compile(f"(?<=\\d)[.,]?{_TAG_EDGE}+[.,]?(?=\\d)")
_ENTITY = re.compile(r"&#?\w{1,32};")
_DIRECTION = re.compile("[\u202a-\u202e\u2066-\u2069]")
_CLOSED_DIRECTION = re.compile("[\u202a\u202b][^\u202a-\u202e]*\u202c|[\u2066-\u2068][^\u2066-\u2069]*\u2069")
_NOT_SHOWN = re.compile(r"\s*(?:file|image|category)\s*:", re.IGNORECASE)
_PARAMETER = re.compile(r"\{([^{}]+)\}")
_ASIDE = re.compile(r"<!--.*?-->|<ref\b[^<>]*/ ?>|<ref\b[^<>]*>.*?</ref ?>", re.IGNORECASE | re.DOTALL)
"""As in MediaWiki, these go before anything in them is parsed."""
_ORDINAL_ENDING = re.compile("st|nd|rd|th")

_INLINE_TAGS = {"a", "abbr", "b", "big", "cite", "em", "font", "i", "nowiki", "small", "span", "strong", "u"}
_EDGES = dict.fromkeys(_INLINE_TAGS, _TAG_EDGE) | dict.fromkeys(("br", "center", "div", "hr", "p"), BREAK)
_EDGES |= dict.fromkeys(("li", "ol", "ul"), ITEM)

# What a wiki shows without complaint. In any other text it would be a guess.
_BULLET = re.compile(f"(?<![^\\s{BREAK}{ITEM}{_TAG_EDGE}])\\*+")
"""It starts a line, or did before an export made spaces of the line ends."""
_BREAK_TAG = re.compile(r"< ?/? ?br ?[/\\.]? ?>", re.IGNORECASE)
_STRAY_BLOCK = re.compile(r"</?(?:center|div|p)>", re.IGNORECASE)
_STRAY_TAG = re.compile(r"</?(?:b|big|i|small|span) ?/?>", re.IGNORECASE)
_QUOTES = re.compile(r"'{5}|'{2,3}(?!')")
_FLAT_LINK = re.compile(r"\[\[([^\[\]{}<>|=&\n]+)(?:\|([^\[\]{}<>|=\n]*))?\]\]")
_FLAT_TEMPLATE = re.compile(r"\{\{(.*)\}\}", re.DOTALL)
_NEEDS_PARSER = re.compile(r"[<\[\]{}]")
_RANK = re.compile(r"\w+[^s] (?:[a-z]{2,3} )?")
"""As in "Gmina Orm" and "Province of Orm", but not "Boroughs of Orm"."""
_INITIALS = re.compile(r"(?:[A-Z]\.?){2,3}")


class Markup:
    """`templates` has the wordings of each template that is understood: with any, cells are taken to be wikitext."""

    def __init__(self, templates: Mapping[str, Sequence[str]], links: str = "label") -> None:
        self._templates, self._links = templates, links

    def shown(self, cell: str) -> str:
        if len(cell) > MAX_MARKUP or _CELL_ERROR.fullmatch(cell):
            return DOUBT
        text = _ESCAPE.sub("", without_asides(_mend(cell) if not cell.isascii() else cell))
        if _MAYBE_MARKUP.search(text):
            text = self._wikitext(text) if self._templates else self._parsed(text, "\n" in text or text[:2] == "* ")
            text = _ENTITY.sub(lambda entity: _printable(html.unescape(entity[0])), text)  # Feeds often escape twice.
            text = _FOOTNOTE.sub("", _DIGITS_MEET.sub(DOUBT, text).replace(_TAG_EDGE, ""))
        return _LEFT_OVER.sub(DOUBT, text)

    def _wikitext(self, text: str) -> str:
        """Most values have only links, breaks and templates with no markup in them, which spare the parser."""
        text = _BREAK_TAG.sub(BREAK, _QUOTES.sub("", text))
        text = _FLAT_LINK.sub(lambda link: self._link(link[1], link[2] or ""), text)
        if (flat := _FLAT_TEMPLATE.fullmatch(text)) and not _NEEDS_PARSER.search(flat[1]):
            name, *parameters = flat[1].split("|")
            numbers = map(str, count(1))
            text = self._worded(
                name, (each.split("=", 1) if "=" in each else (next(numbers), each) for each in parameters)
            )
        elif _NEEDS_PARSER.search(text):
            text = self._parsed(text, is_list=True)
        if text.count("[") != text.count("]"):  # Of a link that was typed wrongly.
            text = re.sub(r"[\[\]]", DOUBT, text)
        return _BULLET.sub(ITEM, _STRAY_TAG.sub(_TAG_EDGE, _STRAY_BLOCK.sub(BREAK, text)))

    def _parsed(self, text: str, is_list: bool) -> str:
        return self._code(_parse(text), is_list)

    def _code(self, code: Any, is_list: bool = True) -> str:
        return "".join(self._node(node, is_list) for node in code.nodes) if code else ""

    def _node(self, node: Any, is_list: bool) -> str:
        match type(node).__name__:
            case "Text":
                return str(node)
            case "Comment":
                return ""
            case "HTMLEntity":
                return _printable(node.normalize())
            case "Wikilink":
                return self._link(self._code(node.title, is_list=False), self._code(node.text, is_list=False))
            case "ExternalLink":
                return self._code(node.title) if node.brackets else str(node)
            case "Tag":
                return self._tag(node, is_list)
            case "Template":
                parameters = ((str(each.name), self._code(each.value)) for each in node.params)
                return _TAG_EDGE + self._worded(self._code(node.name), parameters) + _TAG_EDGE
        return DOUBT

    def _link(self, title: str, text: str) -> str:
        if _NOT_SHOWN.match(title):
            return ""
        target = title.replace("_", " ").strip(": ")
        label = text.strip() or (DOUBT if "#" in target else target)
        if BREAK in label:  # It may part two names, unless it only wraps the target's.
            label = target if label.replace(BREAK, " ").split() == target.split() else DOUBT
        if self._links == "label" or "#" in target:
            return LINK + label + LINK_END
        name = re.sub(r" \(.*\)$", "", target)
        if self._links == "target" or (_INITIALS.fullmatch(label) and "," not in name):
            return LINK + name + LINK_END
        head = name.partition(", ")[0].partition(" (")[0]
        is_after_rank = head.endswith(f" {label}") and _RANK.fullmatch(head.removesuffix(label))
        is_longer = is_after_rank or head.casefold().startswith(f"{label.casefold()} ")
        return LINK + (head if is_longer else label) + LINK_END

    def _tag(self, tag: Any, is_list: bool) -> str:
        name = str(tag.tag).lower()
        if tag.wiki_markup in ("*", "#", ";", ":"):
            return ITEM if is_list and tag.wiki_markup == "*" else tag.wiki_markup
        if name == "ref":
            return ""
        if name == "sup" and _ORDINAL_ENDING.fullmatch(str(tag.contents)):
            return str(tag.contents)
        style = str(tag.get("style").value) if tag.has("style") else ""
        if name not in _EDGES or tag.has("hidden") or re.search("none|line-through", style):
            return DOUBT
        return _EDGES[name] + self._code(tag.contents, is_list) + _EDGES[name]

    def _worded(self, name: str, parameters: Iterable[Sequence[str]]) -> str:
        """A template's first wording whose parameters are all filled. `{*}` lists those with no name, `{**}` all."""
        first = ""
        if match_key(name) not in self._templates:  # A function, such as {{formatnum:1234}}.
            name, _, first = name.partition(":")
        wordings = self._templates.get(match_key(name), ())
        is_needed = any("{" in wording for wording in wordings)
        values = {key.strip(): value.strip() for key, value in parameters} if is_needed else {}
        values |= {"1": first.strip()} if first else {}
        values["**"] = ITEM.join(filter(None, values.values()))
        values["*"] = ITEM.join(value for name, value in values.items() if name.isdigit() and value)
        for wording in wordings:
            if all(values.get(name) for name in _PARAMETER.findall(wording)):
                return _PARAMETER.sub(lambda name: values[name[1]], wording)
        return DOUBT


def without_asides(cell: str) -> str:
    """Less its comments and references."""
    return _ASIDE.sub("", cell) if "<" in cell else cell


@lru_cache(maxsize=1 << 12)
def _parse(text: str) -> Any:
    """Several keys often read one cell."""
    import mwparserfromhell  # Most tables never need it.

    return mwparserfromhell.parse(text)


def _mend(text: str) -> str:
    """A mark of direction that is left open would turn the words after the value round."""
    if _DIRECTION.search(_CLOSED_DIRECTION.sub("", text)):
        text = _DIRECTION.sub("", text)
    if not _MAYBE_GARBLED.search(text):
        return text
    import ftfy

    mended = ftfy.fix_encoding(text)
    return DOUBT if ftfy.badness.is_bad(mended) else mended


def _printable(text: str) -> str:
    return text if text.isprintable() else " " * text.isspace()
