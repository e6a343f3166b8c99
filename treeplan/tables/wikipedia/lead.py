"""The first paragraph of a lead, as plain text."""

import re
from collections.abc import Iterable, Iterator

import mwparserfromhell

from treeplan.tables.wikipedia.inline import GONE, shown
from treeplan.tables.wikipedia.wikitext import HIDDEN, Template, bracket_ends, masked

MAX_PARAGRAPH = 10_000
"""Characters of wikitext, without references and templates."""
_MAX_LINK_DEPTH = 3

_NOWIKI = re.compile(r"<nowiki>([^<]*)</nowiki>", re.IGNORECASE)
_NOT_SHOWN = re.compile(r"\[\[\s*(?:(?i:file|image|category)\s*:|[a-z]{2,3}:[^|\]]*\]\])")
_TAG = re.compile(r"</?([A-Za-z]++[1-6]?)(?:\s[^<>]*|/)?>")
_BLOCK_TAGS = {"br", "div", "p", "li", "center", "blockquote"}
_SWITCH = re.compile(r"__[A-Z]+__")
_TABLE_START, _TABLE_END = re.compile(r":*\s*\{\||<table\b"), re.compile(r"^\|\}|</table>")
_NOT_PROSE = re.compile(r"[:;*#|!=]|----|\}\}|''[^'].*''\.?$")
_QUOTES = re.compile(r"'{2,}")
_LEFT_OVER = re.compile(r"\{\{|\}\}|\[\[|\]\]")
_WORD = re.compile(r"\w")

_TIDYING = [
    (re.compile(pattern), replacement)
    for pattern, replacement in [
        (rf"(?:\b(?:[A-Z][a-z]+ )?(?:[Pp]ronounced|[Pp]ronunciation|IPA):? ?|(?<=[(;,]) ?[A-Z]\w*: ?){GONE}", GONE),
        (rf"{GONE}(?:,? (?:or|and) {GONE})+|(?<=\(){GONE},? or ", GONE),
        (GONE, ""),
        (r" +", " "),
        (r" (?=[,;)]|[.:](?: |$))", ""),
        (r"\([ ,;:]+", "("),
        (r"[,;:]+(?=[,;)])", ""),
        (r" ?(?:\(\)|\[ ?\])", ""),
    ]
]


def first_paragraph(lead: Iterable[str | Template]) -> str | None:
    """None if the lead has no prose, or if its first paragraph is too long or has broken markup."""
    wikitext = _NOWIKI.sub(_escaped, "".join(map(shown, lead)))
    for paragraph in _paragraphs(_without_files(masked(wikitext))):
        if len(paragraph) > MAX_PARAGRAPH or _is_tangled(paragraph):
            return None
        text = _tidied(_plain(paragraph))
        if _LEFT_OVER.search(text):
            return None
        if len(text.split()) > 2:
            return text
    return None


def _escaped(nowiki: re.Match[str]) -> str:
    return re.sub(r"[][{}'|]", lambda sign: f"&#{ord(sign[0])};", nowiki[1]) or GONE


def _without_files(wikitext: str) -> str:
    """Without pictures and their captions, categories, and links to other languages."""
    pieces, done = [], 0
    for start, end in sorted(bracket_ends(wikitext).items()):
        if start >= done and _NOT_SHOWN.match(wikitext, start, end):
            pieces += wikitext[done:start], HIDDEN
            done = end
    return "".join(pieces) + wikitext[done:]


def _paragraphs(wikitext: str) -> Iterator[str]:
    """Runs of lines, outside tables, that are no list, hatnote or lone template."""
    lines: list[str] = []
    open_tables = 0
    for written in wikitext.split("\n"):
        line = written.replace(HIDDEN, "").lstrip(f"{GONE} \t").rstrip()
        is_in_sentence = lines and not lines[-1].rstrip(GONE).endswith(".")
        if is_in_sentence and written.strip() and not line:  # A comment, picture or template on a line of its own.
            continue
        open_tables += bool(_TABLE_START.match(line))
        prose = _SWITCH.sub("", _TAG.sub(lambda tag: " " * (tag[1].lower() in _BLOCK_TAGS), line)).strip()
        if not open_tables and _WORD.search(prose) and not _NOT_PROSE.match(prose):
            lines.append(prose)
        elif lines:
            yield " ".join(lines)
            lines = []
        if open_tables and _TABLE_END.search(line):
            open_tables -= 1
    if lines:
        yield " ".join(lines)


def _is_tangled(paragraph: str) -> bool:
    """Whether it has braces or deeply nested brackets, on which the parser backtracks for long."""
    depth = 0
    for bracket in re.findall(r"[][]", paragraph):
        depth = depth + 1 if bracket == "[" else max(depth - 1, 0)
        if depth > 2 * _MAX_LINK_DEPTH:
            return True
    return "{{" in paragraph


def _plain(paragraph: str) -> str:
    without_tags = _QUOTES.sub(lambda marks: "'" * (len(marks[0]) == 4), paragraph).replace("<", "&lt;")
    text = mwparserfromhell.parse(without_tags.replace("[[:", "[["), skip_style_tags=True).strip_code()
    return text.encode(errors="ignore").decode()  # An entity may name half of a surrogate pair.


def _tidied(text: str) -> str:
    """Without what pronunciations and references leave behind, as in "Voss ( ; born 1901)"."""
    text = " ".join(text.split())
    for pattern, replacement in _TIDYING:
        text = pattern.sub(replacement, text)
    return text.strip()
