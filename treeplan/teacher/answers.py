"""The answers so far, in a file, so that no request is paid for twice; and requests that a person carries to a chat."""

import msgspec

from treeplan import storage
from treeplan.errors import UsageError
from treeplan.teacher.request import Ask, BadReply, Json, Request, object_in

FORMAT_VERSION = 1
BY_HAND = ""
"""In place of a teacher's name."""


class _Stored(msgspec.Struct):
    format: int = FORMAT_VERSION
    answers: dict[str, dict[str, Json]] = {}
    """By teacher, and by the id of the request."""


def remembering(ask: Ask, url: str, teacher: str) -> Ask:
    """It asks only what the file at `url` has no answer to, and stores each answer at once."""
    stored = _read(url) if storage.exists(url) else _Stored()
    answers = stored.answers.setdefault(teacher, {})

    def remembered(request: Request) -> Json:
        if request.id not in answers:
            answers[request.id] = ask(request)
            storage.write_json(url, msgspec.to_builtins(stored))
        try:
            return request.answer(answers[request.id])
        except BadReply as fault:
            raise UsageError(f"An answer in {url} {fault}.", "Delete that file to start again.") from None

    return remembered


def _read(url: str) -> _Stored:
    content = storage.read_json(url)
    if isinstance(content, dict) and isinstance(version := content.get("format"), int) and version > FORMAT_VERSION:
        raise UsageError(f"{url} is of format {version}, from a later release.", "Upgrade treeplan.")
    try:
        return msgspec.convert(content, _Stored)
    except msgspec.ValidationError as error:
        raise UsageError(f"{url} holds no teacher's answers: {error}.", "Delete it to start again.") from None


class Unanswered(Exception):
    def __init__(self, request: Request) -> None:
        self.request = request

    @property
    def text(self) -> str:
        """For a chat. Its reply must name the request, since a verdict on other phrases would switch these on."""
        return f'{self.request.text}\nWhatever else it has, begin the object with "request": "{self.request.id}".\n'


class ByHand:
    """Gives the reply in the file `url`, if any, to the request that it names."""

    def __init__(self, url: str | None) -> None:
        self._url, self._reply = url, None if url is None else self._read(url)

    def __call__(self, request: Request) -> Json:
        reply, self._reply = self._reply, None
        if reply is None:
            raise Unanswered(request)
        if reply.pop("request", None) != request.id:
            raise UsageError(
                f'{self._url} does not answer the request that waits: it lacks "request": "{request.id}".',
                "Keep the table, the brief and the flags the same. --ask without --answer writes that request again.",
            )
        try:
            return request.answer(reply)
        except BadReply as fault:
            raise _unusable(self._url, fault) from None

    @staticmethod
    def _read(url: str) -> Json:
        try:
            return object_in(read_text(url))
        except BadReply as fault:
            raise _unusable(url, fault) from None


def read_text(url: str) -> str:
    """As editors and shells save it: UTF-8, or UTF-16 with its mark."""
    content = storage.read_bytes(url)
    try:
        text = content.decode("utf-16" if content[:2] in (b"\xff\xfe", b"\xfe\xff") else "utf-8-sig")
    except UnicodeDecodeError:
        raise UsageError(f"{url} is not UTF-8.", "Save it as plain text, in UTF-8.") from None
    return "\n".join(text.splitlines()).strip()


def _unusable(url: str | None, fault: BadReply) -> UsageError:
    return UsageError(f"The reply in {url} {fault}.", "Tell the chat so, and save its whole new reply.")
