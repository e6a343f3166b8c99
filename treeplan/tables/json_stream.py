"""JSON values one at a time, from ijson's events. Its own objects would drop a repeated key."""

import json
import re
from collections import deque
from collections.abc import Iterator
from decimal import Decimal
from typing import IO, Any

import ijson

from treeplan.errors import UsageError
from treeplan.records.python import JsonObject, json_fraction
from treeplan.records.values import MAX_DEPTH
from treeplan.tables.limits import MAX_ROW, too_long

_PIECE = 1 << 16
_STRING = r'"(?:[^"\\]++|\\.)*+"'
_WHOLE_TOKENS = re.compile(rf'(?:{_STRING}|[^"\w]++|\w++(?!\Z))*+', re.DOTALL)
_MAY_BE_LOOSE = re.compile(r"NaN|Infinity|(?<!\d)\d{4000}|\\u[dD]|[\0-\x1f](?!\Z)")
_LOOSE_TOKEN = re.compile(rf"{_STRING}|NaN|Infinity|(?<!\d)\d{{4000,}}", re.DOTALL)

Event = tuple[str, Any]


class JsonStream:
    """`starts` has the first event of each value at the top of the file. The caller reads the rest of that value."""

    def __init__(self, text: IO[str], name: str) -> None:
        self._name, self.line, self._record_size = name, 1, 0
        self.starts = self._events = self._parse(text)

    def value(self, start: Event, depth: int = 0) -> Any:
        kind, value = start
        if depth > MAX_DEPTH + 1:
            raise self._broken("it is nested too deeply")
        if kind == "start_map":
            value = JsonObject((key, self.value(next(self._events), depth + 1)) for _, key in self._until("end_map"))
        elif kind == "start_array":
            value = [self.value(item, depth + 1) for item in self._until("end_array")]
        elif isinstance(value, Decimal):
            has_decimals = -400 < int(value.as_tuple().exponent) < 0
            value = json_fraction(f"{value:f}") if has_decimals else float(value)
        if not depth:
            self._record_size = 0
        return value

    def items(self) -> Iterator[Any]:
        """The rest of an array, which may be of any size."""
        return map(self.value, self._until("end_array"))

    def members(self, above: tuple[str, ...] = ()) -> Iterator[tuple[str, Iterator[Any] | None]]:
        """The rest of an object of any size: the path of each key in it, and the items if it holds an array."""
        for _, key in self._until("end_map"):
            path, start = (*above, key), next(self._events)
            items = self.items() if start[0] == "start_array" else None
            yield ".".join(path), items
            if items:
                deque(items, maxlen=0)  # Pass over those that the caller left.
            elif start[0] == "start_map" and len(path) < MAX_DEPTH:
                yield from self.members(path)
            else:
                self.value(start)

    def _until(self, end: str) -> Iterator[Event]:
        return iter(self._events.__next__, (end, None))

    def _parse(self, text: IO[str]) -> Iterator[Event]:
        events = ijson.sendable_list()
        parser = ijson.basic_parse_coro(events, multiple_values=True)
        try:
            for piece in filter(None, self._pieces(text)):
                parser.send((_LOOSE_TOKEN.sub(_strict, piece) if _MAY_BE_LOOSE.search(piece) else piece).encode())
                yield from events
                events.clear()
            parser.close()
        except UnicodeEncodeError:
            raise self._broken("it holds a lone surrogate") from None
        except (ijson.JSONError, json.JSONDecodeError, ArithmeticError) as error:
            raise self._broken(str(error).partition("\n")[0].rstrip(".")) from None
        yield from events

    def _pieces(self, text: IO[str]) -> Iterator[str]:
        """A line at a time, as ijson tells no position. A long line is cut between two tokens."""
        text.seek(0)
        piece = rest = ""
        while more := text.read(_PIECE) if "\n" in rest else text.readline(_PIECE):
            self.line += piece.count("\n")
            self._record_size += len(more)
            if self._record_size > MAX_ROW + _PIECE:
                raise too_long(f"The record on line {self.line} of {self._name}")
            rest += more
            piece = _WHOLE_TOKENS.match(rest)[0]  # type: ignore[index]
            rest = rest[len(piece) :]
            yield piece
        yield rest

    def _broken(self, reason: str) -> UsageError:
        return UsageError(
            f"Line {self.line} of {self._name} is not valid JSON ({reason}).",
            "Mend that line or the one before it. Write one object for each record, on lines or in one array.",
        )


def _strict(token: re.Match[str]) -> str:
    """ijson refuses Python's NaN and a raw tab in a string, misreads a lone surrogate and crashes on a huge integer."""
    if token[0].startswith('"'):
        return json.dumps(json.loads(token[0], strict=False), ensure_ascii=False)
    return "null" if token[0] == "NaN" else "1e999"
