"""A real S3 server on loopback (moto), with faults that can be switched on in front of it."""

import logging
import math
import re
import socket
import threading
import time
from collections.abc import Callable
from dataclasses import dataclass

from moto.moto_server.werkzeug_app import DomainDispatcherApplication, create_backend_app
from werkzeug import Request, Response
from werkzeug.serving import make_server

DROP = "drop"
"""In place of a status: the request is carried out, and the connection is lost half way through the answer."""
BUCKET = r"^/[^/?]+/?$"
"""The path of a request about a bucket itself. With the method PUT, that is CreateBucket."""
_CODES = {400: "InvalidRequest", 403: "AccessDenied", 429: "TooManyRequests", 500: "InternalError", 503: "SlowDown"}


@dataclass
class Fault:
    status: int | str | None
    seconds: float = math.inf
    """How long it lasts, from its first hit."""
    requests: float = math.inf
    """The most requests that it hits."""
    method: str = ".*"
    """A pattern, such as "PUT|POST"."""
    path: str = ""
    """A pattern that is searched for in "/bucket/key?query"."""
    after: int = 0
    """How many matching requests pass first."""
    action: Callable[[], object] | None = None
    hits: int = 0
    began: float = math.inf

    @property
    def is_over(self):
        return self.hits >= self.requests or time.monotonic() - self.began >= self.seconds

    def strikes(self, method, path):
        if self.is_over or not re.fullmatch(self.method, method) or not re.search(self.path, path):
            return False
        if self.after:
            self.after -= 1
            return False
        self.hits, self.began = self.hits + 1, min(self.began, time.monotonic())
        return True


class FaultyS3:
    """Serves inside a `with` block. `fail`, `refuse` and `before` take the fields of a Fault, and return it."""

    def __init__(self):
        logging.getLogger("werkzeug").setLevel(logging.ERROR)
        self._moto = DomainDispatcherApplication(create_backend_app)
        self._server = make_server("127.0.0.1", 0, self._serve, threaded=True)
        self._lock = threading.Lock()
        self.endpoint = f"http://127.0.0.1:{self._server.port}"
        self.variables = {
            "AWS_ENDPOINT_URL": self.endpoint,
            "AWS_ACCESS_KEY_ID": "test",
            "AWS_SECRET_ACCESS_KEY": "test",
            "AWS_DEFAULT_REGION": "us-east-1",
        }
        self.clear()

    def __enter__(self):
        threading.Thread(target=self._server.serve_forever, daemon=True).start()
        return self

    def __exit__(self, *_):
        self._server.shutdown()

    def fail(self, status=503, **which):
        """Answer with an error, or DROP. With neither `seconds` nor `requests`, until `clear`."""
        self._faults.append(fault := Fault(status, **which))
        return fault

    def refuse(self, **which):
        return self.fail(403, **which)

    def before(self, action, **which):
        """Call `action` once, while the first matching request waits. It may itself use the server."""
        return self.fail(None, action=action, requests=1, **which)

    def clear(self):
        """End every fault, and count the bytes served from zero."""
        self._faults = []
        self.bytes_served = 0

    def _serve(self, environ, start_response):
        request = Request(environ, populate_request=False)
        path = request.full_path.removesuffix("?")
        with self._lock:
            fault = next((fault for fault in self._faults if fault.strikes(request.method, path)), Fault(None))
        if fault.action:
            fault.action()
        if isinstance(fault.status, int):
            request.get_data()
            code = _CODES.get(fault.status, fault.status)
            error = f"<Error><Code>{code}</Code><Message>{code}</Message></Error>"
            return Response(error, fault.status, mimetype="application/xml")(environ, start_response)
        answer = Response.from_app(self._moto, environ, buffered=True)
        body = answer.get_data()
        with self._lock:
            self.bytes_served += len(body)
        if fault.status == DROP:
            if not body:
                environ["werkzeug.socket"].shutdown(socket.SHUT_RDWR)
            body = body[: len(body) // 2]
        start_response(answer.status, answer.headers.to_wsgi_list())
        return [body]
