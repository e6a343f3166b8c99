"""The text that a cell shows a reader, whether it holds HTML, wikitext, escapes or garbled accents."""

import html
import re
from collections.abc import Mapping, Sequence
from functools import lru_cache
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
_STRAY_BREAK = re.compile(r"< ?/? ?br ?[/\\.]? ?>|</?(?:center|div|p)>", re.IGNORECASE)
_STRAY_STYLE = re.compile(r"</?(?:b|big|i|small|span) ?/?>|'{5}|'{2,3}(?!')", re.IGNORECASE)


class Markup:
    """`templates` has the wordings of each template that is understood: with any, cells are taken to be wikitext."""

    def __init__(self, templates: Mapping[str, Sequence[str]], links: str = "label") -> None:
        self._templates, self._links = templates, links

    def shown(self, cell: str) -> str:
        if len(cell) > MAX_MARKUP or _CELL_ERROR.fullmatch(cell):
            return DOUBT
        text = _ESCAPE.sub("", without_asides(_mend(cell) if not cell.isascii() else cell))
        if _MAYBE_MARKUP.search(text):
            text = self._code(_parse(text), is_list=bool(self._templates) or "\n" in text or text.startswith("* "))
            if self._templates:
                text = _BULLET.sub(ITEM, _STRAY_STYLE.sub(_TAG_EDGE, _STRAY_BREAK.sub(BREAK, text)))
            text = _ENTITY.sub(lambda entity: _printable(html.unescape(entity[0])), text)  # Feeds often escape twice.
            text = _FOOTNOTE.sub("", _DIGITS_MEET.sub(DOUBT, text).replace(_TAG_EDGE, ""))
        return _LEFT_OVER.sub(DOUBT, text)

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
                return "" if _NOT_SHOWN.match(str(node.title)) else LINK + self._link(node) + LINK_END
            case "ExternalLink":
                return self._code(node.title) if node.brackets else str(node)
            case "Tag":
                return self._tag(node, is_list)
            case "Template":
                return _TAG_EDGE + self._template(node) + _TAG_EDGE
        return DOUBT

    def _link(self, link: Any) -> str:
        target = self._code(link.title, is_list=False).replace("_", " ").strip(": ")
        label = self._code(link.text, is_list=False).replace(BREAK, " ").strip() or (DOUBT if "#" in target else target)
        if self._links == "label" or "#" in target:
            return label
        name = re.sub(r" \(.*\)$", "", target)
        if self._links == "target":
            return name
        head = name.partition(", ")[0]
        is_longer = head.casefold().startswith(f"{label.casefold()} ") or head.endswith(f" {label}")
        return head if is_longer else label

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

    def _template(self, template: Any) -> str:
        """Its first wording whose parameters are all filled. `{*}` lists those with no name, and `{**}` all."""
        name, first = self._code(template.name), ""
        if match_key(name) not in self._templates:  # A function, such as {{formatnum:1234}}.
            name, _, first = name.partition(":")
        wordings = self._templates.get(match_key(name), ())
        parameters = template.params if any("{" in wording for wording in wordings) else ()
        values = {str(each.name).strip(): self._code(each.value).strip() for each in parameters}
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
