"""`treeplan phrases`: its flags. Each mode is a module beside this one, imported only when it runs."""

from treeplan.cli.flags import ColumnFlags, Words, split_keys
from treeplan.cli.phrases.outcome import check_output
from treeplan.errors import UsageError
from treeplan.settings import Columns

_TAUGHT = ("input", "output", "subject", "null_values", "drop_keys", "brief", "phrases")
# The flag that chooses a mode, and the other flags that it takes. The first that is given counts.
_MODES = {
    "check": ("input", "report"),
    "model": ("output", "report"),
    "train": ("output", "subject", "kind", "null_values"),
    "teacher": (*_TAUGHT, "teacher_url"),
    "ask": (*_TAUGHT, "answer"),
    "answer": _TAUGHT,
    "input": ("output", "subject", "null_values"),
}


def phrases(
    *,
    model: str | None = None,
    check: str | None = None,
    input: str | None = None,
    train: str | None = None,
    output: str | None = None,
    subject: str | None = None,
    kind: str | None = None,
    null_values: Words = None,
    report: str | None = None,
    teacher: str | None = None,
    teacher_url: str | None = None,
    ask: str | None = None,
    answer: str | None = None,
    brief: str | None = None,
    phrases: str | None = None,
    drop_keys: Words = None,
    columns: ColumnFlags = Columns(),
) -> None:
    """Draft or mine a phrasebook, check one against a table, or write out a model's.

    Args:
        model: A phrasebook, a training run's folder, "restaurants" or "wikipedia".
        check: A phrasebook's file or folder. Lists its mistakes, and with --input what it makes of those rows.
        input: The table to draft a phrasebook for, or to check one against. It may also be CSV, JSON or a workbook.
        train: The table of records and texts to mine a phrasebook from, in any format that --input takes.
        output: The TOML file to write. One that is there and differs is never replaced. With --model, a folder
            that ends in / gets the phrasebook's own files, with their comments.
        subject: With --input or --train: the key that the texts are about. By default it is guessed.
        kind: With --train: the key that says what a record is. By default it is found.
        null_values: With --input or --train: the placeholders that count as no value.
        report: With --check or --model: also write an HTML page of the phrases to this path.
        teacher: With --input: the language model that writes the phrases. It is sent samples of the table.
        teacher_url: Its server, such as http://localhost:8000/v1. By default OPENAI_BASE_URL, or else OpenAI's.
        ask: In place of --teacher: write the next request to this file, for any chat model.
        answer: A file with that model's reply.
        brief: For a teacher: a text file with the language, the tone, the units and the outputs wanted.
        phrases: For a teacher: a phrasebook to add to. It is asked only about what that file lacks.
        drop_keys: For a teacher: columns that are not sent, beside those that look private.
    """
    _check_flags([flag for flag, value in locals().items() if value is not None and flag != "columns"])
    if model is not None and output is not None and output.endswith("/"):
        from treeplan.cli.phrases.model import copy_files

        copy_files(model, output)
        return
    check_output(output, needed=model is None and check is None)
    if check is not None:
        from treeplan.cli.phrases.check import show_preview

        show_preview(check, input, columns, report)
    elif model is not None:
        from treeplan.cli.phrases.model import of_model

        of_model(model, report).deliver(output)
    elif train is not None:
        from treeplan.cli.phrases.mine import mined

        mined(train, columns, subject, kind, null_values).deliver(output)
    elif input is None or output is None:
        raise UsageError("--input is missing.", "Name the table that the teacher is to write phrases for.")
    elif (teacher, ask, answer) != (None, None, None):
        from treeplan.cli.phrases.teacher import Task, taught_by_hand, taught_by_server

        task = Task(input, output, columns, subject, null_values, split_keys(drop_keys or ()), brief, phrases)
        taught_by_hand(task, ask, answer) if teacher is None else taught_by_server(task, teacher, teacher_url)
    else:
        from treeplan.cli.phrases.draft import drafted

        drafted(input, columns, subject, null_values).deliver(output)


def _check_flags(given: list[str]) -> None:
    mode = next((mode for mode in _MODES if mode in given), None)
    if mode is None:
        raise UsageError(f"phrases takes one of {_spelt(list(_MODES))}.", "Run `treeplan phrases --help` to see them.")
    if strays := [flag for flag in given if flag != mode and flag not in _MODES[mode]]:
        raise UsageError(
            f"{_spelt(strays)} cannot go with --{mode}.", f"With --{mode}, give only {_spelt(list(_MODES[mode]))}."
        )


def _spelt(flags: list[str]) -> str:
    return ", ".join(f"--{flag.replace('_', '-')}" for flag in flags)
