"""A made-up table, a teacher with scripted answers, and a small server that speaks for it."""

import json
import re
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, HTTPServer

COLOURS = ["Green", "Orange", "Blue"]
TENTS = [
    {
        "name": f"{first} {second}",
        "colour": COLOURS[number % 3],
        "sleeps": 1 + number % 4,
        "weight_kg": 1.25 + number % 7,
        "price": 105 + 10 * (number % 9),
        "waterproof": number % 2 == 0,
        "unit_cost": 77123 + number,
        "supplier_email": f"buyer{number}@wholesale.example",
    }
    for number, (first, second) in enumerate((a, b) for a in ("Fell", "Moor", "Tarn") for b in "KLMNOPQR")
]
BRIEF = "Plain texts about tents. Prices are in euros."
PHRASES = {
    "locale": "en-GB",
    "subject": "name",
    "keys": {
        "colour": {"type": "words"},
        "weight_kg": {"type": "quantity", "unit": "kg"},
        "price": {"type": "money", "currency": "EUR", "decimals": 0},
    },
    "openings": ["The {name} is a [{colour} ]tent"],
    "sentences": ["It <does>"],
    "does": [
        "sleeps {sleeps}",
        "weighs {weight_kg}",
        "costs {price}",
        {"say": "is waterproof", "when": {"waterproof": True}},
    ],
}
FIRST_TEXT = "The Fell K is a green tent. It sleeps 1, weighs 1.25 kg and costs €105. It is waterproof."
_CUES = {"colour": "tent", "sleeps": "sleeps", "weight_kg": "weighs", "price": "costs", "poles": "poles"}


def items(request):
    return re.findall(r"(?ms)^(\d+)\. (.*?)(?=^\d+\. |^Answer with)", re.split("The (?:items|phrases):", request)[1])


class Teacher:
    """It gives its `answers` in turn, and then has nothing to add. As a checker it is honest, but for `verdict`."""

    def __init__(self, *answers, verdict=None):
        self.answers, self.requests, self._verdict = list(answers), [], verdict or self.honestly

    def __call__(self, request):
        self.requests.append(request)
        if request.startswith("Each numbered phrase"):
            return {n: [column for column, cue in _CUES.items() if cue in text] for n, text in items(request)}
        if request.startswith("You check"):
            verdicts = {number: self._verdict(text) for number, text in items(request)}
            return {number: verdict for number, verdict in verdicts.items() if verdict}
        return self.answers.pop(0) if self.answers else {}

    @staticmethod
    def honestly(item):
        for cells, text in re.findall(r"(\{.*\}) => (.*)", item):
            values = re.findall(r"\d[\d.]*|green|orange|blue|fell|moor|tarn", text.lower())
            if any(not re.search(rf"\b{value}\b", cells.lower()) for value in values):
                return "no: another value"
        return "no: it is praise" if "superb" in item else "yes"


def completion(content, finish_reason="stop", refusal=None):
    choice = {"finish_reason": finish_reason, "message": {"role": "assistant", "content": content, "refusal": refusal}}
    return 200, {}, {"choices": [choice], "usage": {"prompt_tokens": 100, "completion_tokens": 10}}


@contextmanager
def serving(teacher, *troubles):
    """Each of `troubles` is the status, headers and body of one reply, or None for the teacher's own."""
    troubles = list(troubles)

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            server.calls.append((self.headers, body))
            trouble = troubles.pop(0) if troubles else None
            status, headers, reply = trouble or completion(json.dumps(teacher(body["messages"][0]["content"])))
            self.send_response(status)
            for name, value in ({"Content-Type": "application/json", "retry-after-ms": "1"} | headers).items():
                self.send_header(name, value)
            self.end_headers()
            self.wfile.write(reply if isinstance(reply, bytes) else json.dumps(reply).encode())

        def log_message(self, *_):
            pass

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        server.calls, server.url = [], f"http://127.0.0.1:{server.server_port}/v1"
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()
