"""The text of a phrasebook, in one file or a folder of them, and the line on which a mistake stands."""

import json
import re
import tomllib
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import lru_cache
from typing import Any, NamedTuple, NoReturn

from treeplan import storage
from treeplan.errors import UsageError
from treeplan.phrases.syntax import Mistake

MAX_BYTES = 8 << 20
_STRING_OR_COMMENT = re.compile(r"""("(?:\\.|[^"\\\n])*"|'[^'\n]*')|#.*""")


class File(NamedTuple):
    name: str
    text: str


class FileMistake(UsageError):
    """A mistake in a phrasebook. `place` is as for `Source.fail`, and empty if the file is no TOML."""

    place: tuple[str, ...] = ()


class Source(tuple[File, ...]):
    @classmethod
    def of(cls, text: str, name: str = "The phrasebook") -> "Source":
        return cls([File(name, text)])

    @classmethod
    def read(cls, url: str) -> "Source":
        """A folder gives its TOML files, at any depth, apart from those whose names start with `_` or `.`."""
        return cls(File(each, _read_text(each)) for each in toml_files(url) or [url])

    def table(self) -> dict[str, Any]:
        """All its files as one. Their tables merge, and nothing else may stand twice."""
        whole: dict[str, Any] = {}
        for file in self:
            try:
                table = tomllib.loads(file.text)
            except (tomllib.TOMLDecodeError, RecursionError) as error:
                line, cause, fix = _syntax_fault(_without_comments(file.text), str(error))
                raise FileMistake(f"{file.name}, line {line}: {cause}", fix) from None
            Source([file])._merge(whole, table, ())
        return whole

    def fail(self, place: Sequence[str], cause: str, fix: str) -> NoReturn:
        """`place` has the names of the tables and settings that lead to the mistake, and perhaps a phrase."""
        mistake = FileMistake(f"{self.where(place)}: {cause}", fix)
        mistake.place = tuple(place)
        raise mistake from None

    def where(self, place: Sequence[str]) -> str:
        """The file and the line."""
        found = [(*_follow(_without_comments(file.text), place), file.name) for file in self]
        _, line, name = max(found, key=lambda each: each[0])
        return f"{name}, line {line}"

    @contextmanager
    def at(self, *place: str) -> Iterator[None]:
        try:
            yield
        except Mistake as mistake:
            self.fail(place, *mistake.args)

    def _merge(self, whole: dict[str, Any], table: dict[str, Any], place: tuple[str, ...]) -> None:
        for name, value in table.items():
            if isinstance(value, dict) and isinstance(whole.get(name), dict):
                self._merge(whole[name], value, (*place, name))
            elif whole.setdefault(name, value) != value:
                self.fail(
                    (*place, name), f"{'.'.join((*place, name))} is in an earlier file too.", "Keep one of the two."
                )


def toml_files(url: str) -> list[str]:
    """Of a folder, in order. There are none if it is no folder."""
    fs, path = storage.resolve(url)
    with storage.reaching(url):
        found = fs.find(path) if not url.lower().endswith(".toml") and fs.isdir(path) else []
    names = [each.removeprefix(path).strip("/") for each in found if each.lower().endswith(".toml")]
    return [storage.join(url, name) for name in sorted(names) if not re.search("(^|/)[_.]", name)]


def _read_text(url: str) -> str:
    if len(content := storage.read_bytes(url)) > MAX_BYTES:
        raise UsageError(f"{url} is larger than {MAX_BYTES >> 20} MiB.", "Check that it is a phrasebook.")
    try:
        return re.sub(r"\r\n?", "\n", content.decode("utf-8-sig"))
    except UnicodeDecodeError as error:
        line = error.object[: error.start].count(b"\n") + 1
        raise UsageError(f"{url}, line {line}: this is not UTF-8.", "Save the file as UTF-8.") from None


@lru_cache(maxsize=256)
def _without_comments(text: str) -> str:
    return _STRING_OR_COMMENT.sub(r"\1", text)


def _follow(text: str, place: Sequence[str]) -> tuple[list[bool], int]:
    """Which of the names were found, each from the line of the last on; and the line of the last."""
    start, found = 0, []
    for name in place:
        setting = rf"""(?<![\w<{{-]){re.escape(name)}["']?[ \t]*[=.\]]"""
        quoted = f"{re.escape(json.dumps(name, ensure_ascii=False))}|'{re.escape(name)}'"
        searches = (re.compile(each).search(text, start) for each in ((setting, quoted) if name else (quoted,)))
        match = next(filter(None, searches), None)
        start = text.rfind("\n", 0, match.start()) + 1 if match else start
        found.append(bool(match))
    return found, text.count("\n", 0, start) + 1


def _syntax_fault(text: str, error: str) -> tuple[int, str, str]:
    """The line, the cause and the fix. A missing comma shows only on the next line."""
    lines, place = text.rstrip().split("\n"), re.search(r" \(at (?:line (\d+), column (\d+)|end of document)\)", error)
    line = min(len(lines), int(place[1])) if place and place[1] else len(lines)
    unquoted = re.sub(r'"[^"]*"', "", lines[line - 1])
    if "\xa0" in unquoted:
        return line, "this has a no-break space outside quotes.", "Type its spaces again."
    if re.search("[“”„‘’]", unquoted):
        return line, "this has curly quotes.", 'Put each phrase in straight "quotes".'
    if "Unclosed array" in error and place and place[2] and not lines[line - 1][: int(place[2]) - 1].strip():
        line = len("\n".join(lines[: line - 1]).rstrip().split("\n"))
        return line, "a comma or a ] is missing at its end.", "Put a comma after each phrase, and ] after the last."
    cause = f"this is not valid TOML ({error[: place.start()] if place else error})."
    if re.search("twice|overwrite", error):
        return line, cause, "Keep one of the two, and move the rest into it."
    if unquoted.count("{") > unquoted.count("}") and unquoted.rstrip().endswith((",", "{")):
        return line, cause, "Keep all that stands between { and } on one line."
    return (
        line,
        cause,
        'Put words in "quotes", with \\" and \\\\ for a quote and a backslash. Write true and false in lower case.',
    )
