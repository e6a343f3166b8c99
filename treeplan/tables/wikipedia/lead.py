"""The first paragraph of a lead, as plain text."""

import re
from collections.abc import Iterable, Iterator
from itertools import islice

import mwparserfromhell

from treeplan.tables.wikipedia.inline import GONE, shown
from treeplan.tables.wikipedia.wikitext import HIDDEN, Template, bracket_ends, masked

MAX_PARAGRAPH = 10_000
"""Characters of wikitext, without references and templates."""
_MAX_LINK_DEPTH, _MAX_TRIES = 3, 10

_NOWIKI = re.compile(r"<nowiki>([^<]*)</nowiki>", re.IGNORECASE)
_NOT_SHOWN = re.compile(r"\[\[\s*(?:(?i:file|image|category)\s*:|[a-z]{2,3}:[^][|]*\]\])")
_TAG = re.compile(r"</?([A-Za-z]++[1-6]?)(?:\s[^<>]*|/)?>")
_BLOCK_TAGS = {"br", "div", "p", "li", "center", "blockquote"}
_SWITCH = re.compile(r"__[A-Z]+__")
_TABLE_EDGE = re.compile(r"(?P<start>\{\||<table\b)|\|\}|</table>", re.IGNORECASE)
_NOT_PROSE = re.compile(r"[:;*#|!=]|----|\}\}|''(?!')(?:(?!'').)*''\.?$")
_QUOTES = re.compile(r"'{2,}")
_LEFT_OVER = re.compile(r"\{\{|\}\}|\[\[|\]\]")
_WORD = re.compile(r"\w")
_HOLE = re.compile(
    rf"""\b(?:an?|the|of|in|on|at|by|to|for|from|with|about|is|was|are|were) "?{GONE}"""
    rf"""|(?:^|\. )(?:The )?"?{GONE}"?(?:,| \(| (?:is|was|are|were)\b)"""
)
_SENTENCE_END = re.compile(r"""[a-z0-9)"][a-z0-9)"]\."?(?=\W)""")

_TIDYING = [
    (re.compile(pattern), replacement)
    for pattern, replacement in [
        (rf"[\[/]{GONE}[]/]", GONE),
        (rf"(?:\b(?:[A-Z][a-z]+ )?(?:[Pp]ronounced|[Pp]ronunciation|IPA):? ?|(?<=[(;,]) ?[A-Z]\w*: ?){GONE}", GONE),
        (rf"{GONE}(?:,? (?:or|and) {GONE})+|(?<=\(){GONE},? or ", GONE),
        (GONE, ""),
        (r" +", " "),
        (r" (?=[,;)]|[.:](?: |$))", ""),
        (r"\([ ,;:]+", "("),
        (r"[,;:](?=[,;)]|\.(?: |$))", ""),
        (r" ?(?:\(\)|\[ ?\])", ""),
    ]
]


def first_paragraph(lead: Iterable[str | Template]) -> str | None:
    """None if the lead has no prose, or if its first paragraph is too long, has broken markup or starts with a hole."""
    wikitext = _NOWIKI.sub(_escaped, "".join(map(shown, lead)))
    for paragraph in islice(_paragraphs(_without_tables(_without_files(masked(wikitext)))), _MAX_TRIES):
        if len(paragraph) > MAX_PARAGRAPH or _is_tangled(paragraph):
            return None
        text = " ".join(_plain(paragraph).split())
        if len(_tidied(text).split()) > 2:
            text = _tidied(_whole_sentences(text))
            return text if text and not _LEFT_OVER.search(text) else None
    return None


def _escaped(nowiki: re.Match[str]) -> str:
    return re.sub(r"[][{}'|]", lambda sign: f"&#{ord(sign[0])};", nowiki[1]) or GONE


def _without_files(wikitext: str) -> str:
    """Without pictures and their captions, categories, and links to other languages."""
    pieces: list[str] = []
    done = 0
    for start, end in sorted(bracket_ends(wikitext).items()):
        if start >= done and _NOT_SHOWN.match(wikitext, start, end):
            pieces += wikitext[done:start], HIDDEN
            done = end
    return "".join(pieces) + wikitext[done:]


def _without_tables(wikitext: str) -> str:
    """A table that a template closes seems to stay open. Its cells are then left out as lines that are no prose."""
    pieces, done, starts = [], 0, []
    for edge in _TABLE_EDGE.finditer(wikitext):
        pieces.append(wikitext[done : edge.start()])
        done = edge.end()
        if edge["start"]:
            starts.append(len(pieces))
            pieces.append("|")
        elif starts:
            pieces[starts.pop() :] = ["\n"]
    return "".join(pieces) + wikitext[done:]


def _paragraphs(wikitext: str) -> Iterator[str]:
    """Runs of lines that are no list, hatnote or lone template."""
    lines: list[str] = []
    is_in_sentence = False
    for written in wikitext.split("\n"):
        untagged = _TAG.sub(lambda tag: " " * (tag[1].lower() in _BLOCK_TAGS), written.replace(HIDDEN, ""))
        line = _SWITCH.sub("", untagged).strip()
        words = line.strip(f"{GONE} ")
        if _WORD.search(words) and not _NOT_PROSE.match(words):
            lines.append(line)
            is_in_sentence = not words.endswith(".")
        elif is_in_sentence and written.strip() and not words:  # A comment or picture on a line of its own.
            continue
        elif lines:
            yield " ".join(lines)
            lines = []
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


def _whole_sentences(text: str) -> str:
    """The sentences before the first that lacks words, since a template that stood for them is unknown."""
    if not (hole := _HOLE.search(text)):
        return text
    return text[: max((end.end() for end in _SENTENCE_END.finditer(text, 0, hole.end())), default=0)]


def _tidied(text: str) -> str:
    """Without what pronunciations and references leave behind, as in "Voss ( ; born 1901)"."""
    for pattern, replacement in _TIDYING:
        text = pattern.sub(replacement, text)
    return text.strip()
