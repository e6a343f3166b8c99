"""The command line: finds the command, and turns expected failures into messages and exit statuses."""

import io
import signal
import sys
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import NoReturn

from cyclopts import App, CycloptsError, Parameter
from cyclopts.config import Dict, Env

from treeplan.errors import TreeplanError, UsageError
from treeplan.reports.terminal import printable

_COMMANDS = {
    "demo": "Describe a made-up catalogue with the packaged model.",
    "prepare": "Turn your own table, a Wikipedia dump, E2E or WikiBio into Parquet.",
    "inspect": "Show keys, fill rates, and records as the model will see them.",
    "train": "Train a model on records and their texts.",
    "phrases": "Draft a phrasebook for a table, check one against a table, or write out a model's.",
    "generate": "Describe every record of a table.",
    "review": "Write a sheet of texts for an editor to judge, or read its verdicts back.",
    "compare": "Show what changed between two outputs: rows, facts and wording.",
    "evaluate": "Score a model, or its predictions, against reference texts.",
    "describe": "Describe one record, without Ray.",
    "explain": "Show the plan, the tree and the sources of one text.",
}
_AGAIN = "Run the same command again: a job resumes."


def build_app(defaults: dict[str, dict[str, str]] | None = None) -> App:
    """A command's module is imported only when it runs. Flags beat variables, which beat `defaults`."""
    app = App(
        name="treeplan",
        help="Short, checked descriptions from infobox records.",
        help_format="plaintext",
        config=[Env("TREEPLAN_", show=False), Dict(defaults or {})],
        default_parameter=Parameter(negative=()),
        print_error=False,
        exit_on_error=False,
        suppress_keyboard_interrupt=False,
        result_action="return_value",
    )
    for place, (name, summary) in enumerate(_COMMANDS.items()):
        app.command(f"treeplan.cli.{name}:{name}", help=summary, sort_key=place)
    return app


def main(argv: Sequence[str] | None = None) -> None:
    _run(build_app(), sys.argv[1:] if argv is None else argv)


def run_job(script: str) -> None:
    """Run the command that a script in `jobs/` is named after, with the TOML file beside it as the default config."""
    path = Path(script)
    _run(build_app({path.stem: {"config": str(path.with_suffix(".toml"))}}), [path.stem, *sys.argv[1:]])


def _run(app: App, argv: Sequence[str]) -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # A terminal that lacks a letter must not end the command.
    try:
        with _stoppable():
            app(list(argv))
    except CycloptsError as error:
        error.verbose = False
        command = f" {argv[0]}" if argv and argv[0] in _COMMANDS else ""
        _fail(UsageError(str(error), f"Run `treeplan{command} --help` to see what it takes."))
    except TreeplanError as error:
        _fail(error)
    except KeyboardInterrupt:
        print(f"error: Stopped by Ctrl-C. {_AGAIN}", file=sys.stderr)
        sys.exit(130)


@contextmanager
def _stoppable() -> Iterator[None]:
    """SIGTERM unwinds the command as Ctrl-C does, so that it stops what it started. A second one changes nothing."""
    if threading.current_thread() is not threading.main_thread():
        yield
        return
    stopping = False

    def stop(*_: object) -> None:
        nonlocal stopping
        if not stopping:
            stopping = True
            raise KeyboardInterrupt  # Ray's blocking calls let this through.

    before = signal.signal(signal.SIGTERM, stop)
    try:
        yield
    except BaseException:
        if stopping:  # Whatever failed on the way out, this is the cause.
            raise TreeplanError(f"Stopped by SIGTERM. {_AGAIN}") from None
        raise
    finally:
        signal.signal(signal.SIGTERM, before)


def _fail(error: TreeplanError) -> NoReturn:
    print("error: " + "\n       ".join(map(printable, str(error).split("\n"))), file=sys.stderr)
    sys.exit(error.exit_status)
