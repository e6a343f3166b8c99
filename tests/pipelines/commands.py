"""Commands that run in the background while a test interferes with them."""

import subprocess
import sys
import time
from pathlib import Path

ROOT = Path(__file__).parents[2]
RAY = [sys.executable, "-m", "ray.scripts.scripts"]


def wait_until(condition, what, seconds=400):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, f"Gave up waiting for {what}"
        time.sleep(0.2)
    return result


class Command:
    """Both of its output streams go to one file, which a failing test shows."""

    def __init__(self, log, *argv, **options):
        self._log = log
        with log.open("w") as file:
            self.process = subprocess.Popen(list(map(str, argv)), stdout=file, stderr=subprocess.STDOUT, **options)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.process.terminate()
        self.process.wait()
        print(self.output)

    @property
    def output(self):
        return self._log.read_text()

    def until(self, condition, what):
        """Wait for something that must happen while the command runs."""
        result = wait_until(lambda: condition() or self.process.poll() is not None, what)
        assert self.process.poll() is None, f"The command ended before {what}"
        return result

    def until_it_says(self, words):
        self.until(lambda: words in self.output, repr(words))
