"""A teacher on a server that speaks OpenAI's chat protocol. No other host is contacted, and no secret is shown."""

import os
from base64 import b64encode
from collections.abc import Callable
from typing import Any
from urllib.parse import parse_qsl, unquote, urlsplit

from treeplan.errors import TreeplanError, UsageError
from treeplan.teacher.request import BadReply, Json, Request, object_in

DEFAULT_URL = "https://api.openai.com/v1"
KEY_VARIABLE = "OPENAI_API_KEY"
TRIES = 3
"""For a reply that is refused, cut off or unreadable."""
RETRIES = 5
"""The package's own, for rate limits and outages."""
TIMEOUT_S = 1800
_SHORTEST_SECRET = 8
"""Local servers take keys such as "x", which any answer may hold."""


class Server:
    def __init__(self, model: str, url: str | None, say: Callable[[str], None]) -> None:
        try:
            import openai
        except ImportError:
            raise UsageError("--teacher needs the openai package.", "Install treeplan[teacher].") from None

        url, key = url or os.environ.get("OPENAI_BASE_URL") or DEFAULT_URL, os.environ.get(KEY_VARIABLE, "").strip()
        try:
            parts = urlsplit(url.strip())
            is_url = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0 and "@" not in parts.path
        except ValueError:
            is_url = False
        if not is_url or "@" in parts.fragment + parts.query:
            raise UsageError("The teacher's URL cannot be read.", "Give one such as http://localhost:8000/v1.")
        if not (key.isascii() and key.isprintable()) or (url == DEFAULT_URL and not key):
            raise UsageError(f"{KEY_VARIABLE} holds no key.", "Set it, or name your own server with --teacher-url.")

        self.url = f"{parts.scheme}://{parts.netloc.rpartition('@')[2]}{parts.path}"
        self.tokens_in = self.tokens_out = 0
        self._model, self._say, self._has_schemas = model, say, True
        user, password = (unquote(each or "") for each in (parts.username, parts.password))
        login, query = b64encode(f"{user}:{password}".encode()).decode(), dict(parse_qsl(parts.query))
        self._secrets = list(filter(None, [key, password or user, login if user or password else "", *query.values()]))
        self._client = openai.OpenAI(
            base_url=self.url,
            api_key=key or "none",
            default_headers={"Authorization": f"Basic {login}"} if user or password else None,
            default_query=query,
            max_retries=RETRIES,
            timeout=openai.Timeout(TIMEOUT_S, connect=10),
            http_client=openai.DefaultHttpxClient(follow_redirects=False, trust_env=False),
        )

    def __call__(self, request: Request) -> Json:
        self._say(f"Asking {request.title}.")
        text = request.text
        for _ in range(TRIES):
            try:
                return request.answer(object_in(self._reply(text, request.schema)))
            except BadReply as fault:
                why = self._hidden(f"{fault}")
                self._say(f"The reply {why}.")
                text = f"{request.text}\nYour last reply {why}. Answer briefly, with the JSON object alone."
        raise TreeplanError(
            f"{self._model} gave no usable reply in {TRIES} tries. The last {why}.",
            "Give it a longer context, or try another model. The answers so far are kept.",
        )

    def _reply(self, text: str, schema: Json) -> str:
        completion = self._complete(text, schema)
        try:
            choice, usage = completion.choices[0], completion.usage
            content, refusal = choice.message.content, choice.message.refusal
            self.tokens_in += (usage and usage.prompt_tokens) or 0
            self.tokens_out += (usage and usage.completion_tokens) or 0
        except (AttributeError, IndexError, TypeError):
            raise BadReply("is no chat completion") from None
        if refusal or choice.finish_reason == "content_filter":
            raise BadReply(f"is a refusal: {self._hidden(str(refusal or 'content filter')):.200}")
        if choice.finish_reason == "length":
            raise BadReply("was cut off at the server's limit of tokens")
        return self._hidden(str(content or ""), _SHORTEST_SECRET)

    def _complete(self, text: str, schema: Json) -> Any:
        import openai

        form: Any = {"type": "json_schema", "json_schema": {"name": "answer", "schema": schema}}
        try:
            return self._client.chat.completions.create(
                model=self._model,
                messages=[{"role": "user", "content": text}],
                response_format=form if self._has_schemas else openai.omit,
            )
        except openai.APIStatusError as error:
            said, status = self._hidden(error.message), error.status_code
            if self._has_schemas and status in (400, 422) and ("response_format" in said or "schema" in said):
                self._has_schemas = False
                return self._complete(text, schema)
            cause = f"{self.url} answered {status}: {said:.400}"
            if status in (408, 429) or status >= 500:
                raise TreeplanError(cause, "Run the same command later: the answers so far are kept.") from None
            raise UsageError(cause, f"Check --teacher, --teacher-url and {KEY_VARIABLE}.") from None
        except openai.APIConnectionError as error:
            fix = "Check --teacher-url, and run the same command again: the answers so far are kept."
            raise TreeplanError(f"{self.url} cannot be reached: {error.message}", fix) from None
        except ValueError:
            raise BadReply("is no chat completion") from None

    def _hidden(self, text: str, shortest: int = 1) -> str:
        for secret in self._secrets:
            text = text.replace(secret, "***") if len(secret) >= shortest else text
        return text
