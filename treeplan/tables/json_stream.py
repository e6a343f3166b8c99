"""The records of a JSON file, one at a time: on lines, in an array, or in one array inside a wrapper."""

import json
import re
from collections.abc import Callable, Iterator
from typing import IO, Any

from treeplan.errors import UsageError
from treeplan.records.layout import PAIR_NAMES
from treeplan.records.python import JsonObject, json_fraction
from treeplan.tables.limits import MAX_ROW, check_columns, too_long

WHOLE = "."
"""As `--records`: there is no wrapper."""
_SPACE = re.compile(r"\s*")
_DEEPEST_WRAPPER = 8


def _object(pairs: list[tuple[str, Any]]) -> JsonObject:
    return JsonObject([(key, _by_name(value) if type(value) is list else value) for key, value in pairs])


def _by_name(items: list) -> object:
    """`[{"name": "weight", "value": 2, "unit": "kg"}]` as `weight` and `weight.unit`. Any other list stays."""
    pairs, has_value = JsonObject(), False
    for item in (item for item in items if item is not None):
        fields = {key.lower(): place for place, (key, _) in enumerate(item)} if isinstance(item, JsonObject) else {}
        place = next((fields[name] for name in PAIR_NAMES if name in fields), None)
        if place is None or not isinstance(name := item[place][1], str | int | float):
            return items
        has_value |= "value" in fields or fields.keys() == {"key"}
        rest = item[:place] + item[place + 1 :]
        pairs += [(name if key.lower() == "value" else f"{name}.{key}", value) for key, value in rest]
    return pairs if has_value else items


_JSON = json.JSONDecoder(object_pairs_hook=_object, parse_float=json_fraction, strict=False)


def read_json(text: IO[str], name: str, path: str) -> Iterator[tuple[str, object]]:
    """Each record, and where it stands. `path` has the keys that lead to their array, joined by full stops."""
    stream, found = _Stream(text, name), False

    def records(wanted: str) -> Iterator[tuple[str, object]]:
        nonlocal found
        if wanted and stream.peek() == "{":
            for key in stream.members():
                if f"{wanted}.".startswith(f"{key}.") and stream.peek() == ("[" if key == wanted else "{"):
                    found |= key == wanted
                    yield from records(wanted[len(key) + 1 :])
                else:
                    stream.skip()
        elif stream.peek() == "[" and not wanted:
            yield from ((f"item {place}", stream.value()) for place in stream.items())
        else:
            yield f"line {stream.line}", stream.value()

    while stream.peek():
        found, line = path == WHOLE, stream.line
        yield from records("" if path == WHOLE else path)
        if not found:
            raise UsageError(f'The object on line {line} of {name} has no array "{path}".', "Check --records.")


def find_records(text: IO[str], name: str, on_lines: bool, note: Callable[[str], object]) -> str:
    """The path of the records, if the file is one object around them. `on_lines` is for a file named as JSON Lines."""
    stream, keys, arrays = _Stream(text, name), list[str](), dict[str, list]()

    def look(above: tuple[str, ...]) -> None:
        for key in stream.members():
            keys.append(path := ".".join((*above, key)))
            check_columns(len(keys) // 100, name)
            if stream.peek() == "{" and len(above) < _DEEPEST_WRAPPER:
                look((*above, key))
            elif stream.peek() == "[":
                arrays[path] = []
                for _ in stream.items():
                    item = stream.value()
                    arrays[path] += [] if arrays[path] or item is None else [item]
            else:
                stream.value()

    if stream.peek() != "{":
        return WHOLE
    look(())
    if stream.peek():
        return WHOLE
    is_record = not {"id", "text", "name", "attributes"}.isdisjoint(map(str.lower, keys))
    found = [path for path, first in arrays.items() if first and _is_record(first[0])]
    found = found or [path for path, first in arrays.items() if not first and not is_record]
    if not found or (on_lines and is_record):
        return WHOLE
    if found[1:] or not {"id", "text", "attributes"}.isdisjoint(map(str.lower, keys)):
        listed = ", ".join(f'"{path}"' for path in found[:10])
        raise UsageError(
            f"{name} is one object, which could be one record or hold its records in {listed}.",
            f"Name their array with --records, or give --records {WHOLE} for one record.",
        )
    others = [key for key in keys if not f"{found[0]}.".startswith(f"{key}.")]
    note(f'The records were taken from "{found[0]}".' + f" Left out: {', '.join(others)[:200]}." * bool(others))
    return found[0]


def _is_record(item: object) -> bool:
    if not isinstance(item, JsonObject):
        return False
    keys = {key.lower() for key, _ in item}
    return "id" in keys or not ("value" in keys and keys & {*PAIR_NAMES})


class _Stream:
    """Walks the outer arrays and objects. `json` parses each value inside them, from a window of bounded size."""

    def __init__(self, text: IO[str], name: str) -> None:
        text.seek(0)
        self._text, self._name, self._window, self._at, self._has_more = text, name, "", 0, True
        self.line = 1

    def peek(self) -> str:
        """The next character but for spaces, with a whole record's length at hand after it."""
        while True:
            self._advance(_SPACE.match(self._window, self._at).end())  # type: ignore[union-attr]
            if not self._has_more or len(self._window) - self._at > MAX_ROW:
                return self._window[self._at : self._at + 1]
            more = self._text.read(MAX_ROW // 4)
            self._window, self._at, self._has_more = self._window[self._at :] + more, 0, bool(more)

    def value(self) -> Any:
        self.peek()
        try:
            value, end = _JSON.raw_decode(self._window, self._at)
        except json.JSONDecodeError as error:
            is_cut = self._has_more and error.msg.startswith("Unterminated")
            if not is_cut and error.pos - self._at < MAX_ROW - 10:
                self._advance(len(self._window[: error.pos + 1].rstrip()) - 1)
                raise self._broken(error.msg) from None
            value, end = None, self._at + MAX_ROW + 1
        except (ValueError, RecursionError):
            raise self._broken("it is too deep or too long") from None
        if end - self._at > MAX_ROW:
            raise too_long(f"The record on line {self.line} of {self._name}")
        self._advance(end)
        return value

    def skip(self) -> None:
        for _ in self.items() if self.peek() == "[" else [0]:
            self.value()

    def members(self) -> Iterator[str]:
        """An object's keys. The caller takes the value of each."""
        for _ in self.items():
            if self.peek() != '"':
                raise self._broken("Expecting a key in double quotes")
            key = self.value()
            self._take(":")
            yield key

    def items(self) -> Iterator[int]:
        """Counts an array's items. The caller takes each."""
        closing, count = "]" if self._take("[{") == "[" else "}", 0
        more = self.peek() != closing or not self._take(closing)
        while more:
            yield (count := count + 1)
            more = self._take("," + closing) == ","

    def _take(self, marks: str) -> str:
        if not (mark := self.peek()) or mark not in marks:
            raise self._broken(f"Expecting {' or '.join(map(repr, marks))}")
        self._at += 1
        return mark

    def _advance(self, to: int) -> None:
        self.line, self._at = self.line + self._window.count("\n", self._at, to), to

    def _broken(self, reason: str) -> UsageError:
        return UsageError(
            f"Line {self.line} of {self._name} is not valid JSON ({reason}).",
            "Mend that line or the one before it. Write one object for each record, on lines or in one array.",
        )
