"""One question to a language model, complete in itself, and the reading of a reply to it."""

import hashlib
import json
import re
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import msgspec

Json = dict[str, Any]

MAX_REPLY_CHARS = 1 << 20
_THOUGHTS = re.compile(r"\A.*</think>", re.DOTALL)
_OBJECT = re.compile(r'\{\s*["}]')


class BadReply(ValueError):
    """Its message completes "The reply ..."."""


@dataclass(frozen=True)
class Request:
    title: str
    text: str
    answer_type: Any
    schema: Json
    """For a server that can hold its model to one."""
    needs_fresh_chat: bool = False

    @property
    def id(self) -> str:
        return hashlib.sha256(self.text.encode()).hexdigest()[:16]

    def answer(self, given: Json) -> Json:
        try:
            return msgspec.to_builtins(msgspec.convert(given, self.answer_type))
        except msgspec.ValidationError as error:
            raise BadReply(f"does not fit the form that was asked for: {error!s:.300}") from None


Ask = Callable[[Request], Json]


def object_in(reply: str) -> Json:
    """The longest JSON object, among whatever else a model says."""
    if len(reply) > MAX_REPLY_CHARS:
        raise BadReply(f"has over {MAX_REPLY_CHARS:,} characters")
    reply, found, done = _THOUGHTS.sub("", reply), list[tuple[int, Json]](), 0
    while start := _OBJECT.search(reply, done):
        try:
            value, done = json.JSONDecoder(parse_constant=str).raw_decode(reply, start.start())
            as_json(value).encode()  # Half of a surrogate pair can stand in no file.
        except (ValueError, RecursionError) as error:
            raise BadReply(f"is cut off, or is not valid JSON: {error!s:.200}") from None
        found.append((done - start.start(), value))
    if not found:
        raise BadReply(f"has no JSON object: {reply.strip()[:200]!r}")
    return max(found, key=lambda each: each[0])[1]


def as_json(value: object) -> str:
    """On one line, so that no cell can pose as a heading of a request."""
    return re.sub("[\x85\u2028\u2029]", " ", json.dumps(value, ensure_ascii=False))
