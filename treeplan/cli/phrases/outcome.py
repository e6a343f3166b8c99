"""What a mode of `treeplan phrases` gives: a file to write, and words for the terminal."""

from dataclasses import dataclass

from treeplan import storage
from treeplan.errors import UsageError
from treeplan.reports.terminal import plain, show


@dataclass(frozen=True)
class Outcome:
    toml: str
    for_terminal: list

    def deliver(self, output: str | None) -> None:
        """Write the file if `output` names one, but never over another text, and show the words."""
        if output is None:
            show(*self.for_terminal)
            return
        url = storage.expand(output)
        if storage.exists(url) and storage.read_bytes(url) != self.toml.encode():
            raise UsageError(f"{url} is there already, and may hold edits.", "Name another file, or delete that one.")
        storage.write_bytes(url, self.toml.encode())
        show(*self.for_terminal, plain(f"The phrasebook is in {url}"))


def check_output(output: str | None, *, needed: bool) -> None:
    """Refuse a wrong --output before any work is done."""
    if output is None and needed:
        raise UsageError("--output is missing.", "Name a file that ends in .toml.")
    if output is not None and not output.lower().endswith(".toml"):
        raise UsageError(f"--output cannot be {output!r}.", "Name a file that ends in .toml.")
