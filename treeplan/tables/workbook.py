"""The parts of an Excel workbook, in bounded memory. openpyxl's `load_workbook` would set memory no bound."""

import warnings
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from types import SimpleNamespace
from typing import IO, Any
from xml.etree.ElementTree import Element, fromstring, iterparse
from zipfile import BadZipFile, ZipFile

from openpyxl.reader.excel import ExcelReader
from openpyxl.utils.escape import unescape
from openpyxl.xml.constants import ARC_STYLE, SHARED_STRINGS, SHEET_MAIN_NS

from treeplan.errors import UsageError
from treeplan.tables.limits import MAX_ROW, MAX_SHARED_TEXT, MAX_UNPACKED, check_unpacked, too_long
from treeplan.tables.number_formats import BUILT_IN

XML = f"{{{SHEET_MAIN_NS}}}"
TRUE = ("1", "true")
_MAX_PART = 16 << 20
"""Bytes of a part that is read whole, such as the styles."""
_STRICT = b"http://purl.oclc.org/ooxml/spreadsheetml/main"


class Workbook:
    def __init__(self, file: IO[bytes], url: str) -> None:
        self._url, reader = url, ExcelReader(file, read_only=True, keep_links=False)
        reader.archive = self._archive = _Archive(file, url)
        reader.read_manifest()
        reader.read_workbook()
        main = self._archive.read(reader.parser.workbook_part_name)
        if _STRICT in main:
            raise UsageError(
                f"{url} is a Strict Open XML Spreadsheet, which cannot be read.",
                "In Excel, choose Save As and the type Excel Workbook (.xlsx).",
            )
        # Programs that cannot calculate store 0 for each formula, and ask Excel to calculate when it opens the file.
        self.is_uncalculated = any(each.get("fullCalcOnLoad") in TRUE for each in fromstring(main).iter(f"{XML}calcPr"))
        self.epoch, self.formats = reader.wb.epoch, self._read_formats()
        self._sheets = {
            sheet.name: (link.target, sheet.state)
            for sheet, link in reader.parser.find_sheets()
            if link.Type.endswith("/worksheet")
        }
        shared = reader.package.find(SHARED_STRINGS)
        items = self._archive.elements(shared.PartName[1:], MAX_SHARED_TEXT, "si") if shared else ()
        self._texts = list(map(_text, items))

    def choose(self, title: str | None) -> str:
        """The sheet of that name, or else the only one that is shown and holds anything."""
        if title is None:
            shown = [name for name, (_, state) in self._sheets.items() if state == "visible"]
            found = list(filter(self._holds_anything, shown)) or shown[:1]
        else:
            found = [name for name in self._sheets if name.casefold() == title.casefold()]
        if len(found) == 1:
            return found[0]
        names = ", ".join(f'"{name}"' for name in (found or list(self._sheets))[:20])
        cause = "has the sheets" if title is None else f'has no sheet "{title}"; it has'
        raise UsageError(f"{self._url} {cause} {names}.", "Name the one to read with --sheet.")

    def elements(self, title: str, *tags: str) -> Iterator[Element]:
        return self._archive.elements(self._sheets[title][0], MAX_UNPACKED, *tags)

    def value(self, cell: Element) -> str:
        """A cell's text, or its number as it is stored."""
        if (inline := cell.find(f"{XML}is")) is not None:
            return _text(inline)
        stored = cell.findtext(f"{XML}v", "")
        return self._texts[int(stored)] if stored and cell.get("t") == "s" else _unescaped(stored)

    def _holds_anything(self, title: str) -> bool:
        return any(self.value(cell).strip() for row in self.elements(title, "row") for cell in row)

    def _read_formats(self) -> list[str]:
        """The number format of each cell style."""
        styles = fromstring(self._archive.read(ARC_STYLE) if ARC_STYLE in self._archive.namelist() else "<none/>")
        own = styles.iterfind(f"{XML}numFmts/{XML}numFmt")
        codes = BUILT_IN | {int(each.attrib["numFmtId"]): each.attrib["formatCode"] for each in own}
        numbers = [int(style.get("numFmtId", 0)) for style in styles.iterfind(f"{XML}cellXfs/{XML}xf")]
        return [codes.get(number, "General") for number in numbers or [0]]


class _Archive(ZipFile):
    """Refuses a part that would take too much memory."""

    def __init__(self, file: IO[bytes], url: str) -> None:
        super().__init__(file)
        self._url = url

    def read(self, name: Any, pwd: bytes | None = None) -> bytes:
        self._check_size(name, _MAX_PART)
        with self.open(name) as part:
            return part.read(_MAX_PART)

    def elements(self, name: str, most: int, *tags: str) -> Iterator[Element]:
        """The elements with these tags. Each is forgotten when the next is asked for."""
        self._check_size(name, most)
        wanted, parents, done = {XML + tag for tag in tags}, list[Element](), 0
        with self.open(name) as part:

            def read(size: int) -> bytes:
                if part.tell() - done > MAX_ROW:
                    raise too_long(f"A row or a cell of {self._url}")
                return part.read(size)

            for event, element in iterparse(SimpleNamespace(read=read), ("start", "end")):
                if event == "start":
                    parents.append(element)
                    continue
                parents.pop()
                if element.tag in wanted:
                    yield element
                is_outside = 0 < len(parents) < 3 and parents[-1].tag not in wanted
                if element.tag in wanted or is_outside:
                    del parents[-1][:]
                    done = part.tell()

    def _check_size(self, name: str, most: int) -> None:
        part = self.getinfo(name)
        check_unpacked(part.file_size, part.compress_size, f"{name} in {self._url}", most)


def _text(item: Element) -> str:
    """A text with its runs of formatting joined, and without the guide to its pronunciation."""
    runs = (item, *item.iterfind(f"{XML}r"))
    return _unescaped("".join(run.findtext(f"{XML}t") or "" for run in runs))


def _unescaped(text: str) -> str:
    """Excel writes a control character as _x000D_, and other programs also half an emoji."""
    return unescape(text).encode("utf-16", "surrogatepass").decode("utf-16", "replace") if "_x" in text else text


@contextmanager
def damage_named(url: str) -> Iterator[None]:
    with warnings.catch_warnings(action="ignore"):  # openpyxl warns of what it could not save again.
        try:
            yield
        except UsageError:
            raise
        except (
            *(ArithmeticError, AttributeError, BadZipFile, EOFError, LookupError, RuntimeError),
            *(SyntaxError, TypeError, ValueError, zlib.error, OSError),
        ) as error:
            if getattr(error, "errno", None):
                raise
            raise UsageError(
                f"{url} is damaged, or is not an .xlsx workbook: {error!s:.200}.", "Save it again as an Excel Workbook."
            ) from None
