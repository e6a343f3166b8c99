"""The pages of a MediaWiki export, of any schema version, each with its latest revision."""

import re
from collections.abc import Iterator
from typing import NamedTuple, NoReturn
from xml.parsers import expat

from treeplan.errors import UsageError
from treeplan.tables.unpack import unpacked_chunks

MAX_TEXT = 2 << 20
"""Characters that are kept of an element. MediaWiki saves no longer page."""
_MAX_TAG_BYTES, _MAX_DEPTH, _MAX_NAMES, _MAX_TITLE = 4 << 20, 32, 1000, 512

_NAMESPACE = ("mediawiki", "siteinfo", "namespaces", "namespace")
_PAGE = ("mediawiki", "page")
_REVISION = (*_PAGE, "revision")
_READ = {
    _NAMESPACE,
    *((*_PAGE, name) for name in ("id", "title", "ns", "redirect")),
    *((*_REVISION, name) for name in ("id", "timestamp", "text")),
}
_REDIRECT = re.compile(r"\s*#redirect\s*(:\s*)?\[\[", re.IGNORECASE)
_ID = re.compile(r"[0-9]{1,18}")
_WAY_OUT = "Name a file such as enwiki-latest-pages-articles.xml.bz2, or one from Special:Export."


class Page(NamedTuple):
    id: int
    title: str
    in_main_namespace: bool
    is_redirect: bool
    wikitext: str
    revised: str
    """Sorts as the revisions of a page were made."""


def read_pages(url: str) -> Iterator[Page]:
    reader = _Reader(url)
    for chunk in unpacked_chunks(url):
        yield from reader.feed(chunk)
    yield from reader.feed(b"", is_last=True)


class _Reader:
    """Handles expat's events. Unlike a tree of elements, it holds nothing but the fields of one page."""

    def __init__(self, url: str) -> None:
        self._url, self._bytes = url, 0
        self._path: tuple[str, ...] = ()
        self._text: list[str] = []
        self._length = 0
        self._namespaces: set[str] = set()
        self._page: dict[str, str] = {}
        self._revision: dict[str, str] = {}
        self._latest: dict[str, str] = {}
        self._pages: list[Page] = []

        self._names: dict[str, str] = {}
        self._parser = expat.ParserCreate(intern=self._names)
        self._parser.buffer_text, self._parser.buffer_size = True, 1 << 16
        self._parser.StartElementHandler, self._parser.EndElementHandler = self._start, self._end
        self._parser.CharacterDataHandler = self._characters
        self._parser.StartDoctypeDeclHandler = lambda *_: self._refuse("it has a DOCTYPE, which may declare entities")

    def feed(self, chunk: bytes, is_last: bool = False) -> list[Page]:
        """The pages that end in this chunk."""
        try:
            self._parser.Parse(chunk, is_last)
        except (expat.ExpatError, LookupError, ValueError) as error:  # The last two for an unknown encoding.
            if isinstance(error, UsageError):
                raise
            if not self._names:
                self._refuse("it is not XML, whether plain or packed with bzip2, gzip, xz or zstd")
            fault = "is cut off" if is_last else "is damaged"
            raise UsageError(f"{self._url} {fault}: {error}.", "Download or export it again.") from None
        self._bytes += len(chunk)
        if self._bytes - self._parser.CurrentByteIndex > _MAX_TAG_BYTES:
            self._refuse(f"it has a tag or comment of over {_MAX_TAG_BYTES >> 20} MiB")
        pages, self._pages = self._pages, []
        return pages

    def _start(self, name: str, attributes: dict[str, str]) -> None:
        if not self._path and name != "mediawiki":
            self._refuse(f"it starts with <{name[:40]}>, not <mediawiki>")
        if len(self._path) == _MAX_DEPTH:
            self._refuse(f"its elements nest over {_MAX_DEPTH} deep")
        if len(self._names) > _MAX_NAMES:  # expat never forgets a name.
            self._refuse(f"it has over {_MAX_NAMES:,} kinds of element and attribute")
        if any(len(each) > _MAX_TITLE for each in (name, *attributes)):
            self._refuse(f"it has an element or attribute whose name is over {_MAX_TITLE} characters long")
        self._path += (name,)
        self._text, self._length = [], 0

    def _characters(self, text: str) -> None:
        if self._length < MAX_TEXT:
            self._text.append(text)
            self._length += len(text)

    def _end(self, name: str) -> None:
        path, self._path = self._path, self._path[:-1]
        if path == _NAMESPACE:
            if len(self._namespaces) < _MAX_NAMES:
                self._namespaces.add("".join(self._text)[:_MAX_TITLE])
        elif path in _READ:
            fields = self._revision if self._path == _REVISION else self._page
            fields[name] = "".join(self._text)
        elif path == _REVISION:
            self._latest = max(self._revision, self._latest, key=_recency)
            self._revision = {}
        elif path == _PAGE:
            self._pages.append(self._whole_page())
            self._page, self._latest = {}, {}

    def _whole_page(self) -> Page:
        id, title = self._page.get("id", "").strip(), self._page.get("title", "").strip()
        if not 0 < len(title) <= _MAX_TITLE or not _ID.fullmatch(id):
            self._refuse(f"the page that ends on line {self._parser.CurrentLineNumber:,} has no valid title or id")
        wikitext = self._latest.get("text", "")
        # Early schemas have neither <ns> nor <redirect>.
        prefix, colon, _ = title.partition(":")
        is_main = self._page["ns"].strip() == "0" if "ns" in self._page else not (colon and prefix in self._namespaces)
        is_redirect = "redirect" in self._page or bool(_REDIRECT.match(wikitext))
        return Page(int(id), title, is_main, is_redirect, wikitext, _recency(self._latest))

    def _refuse(self, why: str) -> NoReturn:
        raise UsageError(f"{self._url} is not a MediaWiki export: {why}.", _WAY_OUT)


def _recency(revision: dict[str, str]) -> str:
    """Revisions may come in either order, and an imported one has a new id but its old time."""
    return f"{revision.get('timestamp', '').strip():.32} {revision.get('id', '').strip():0>20.20}"
