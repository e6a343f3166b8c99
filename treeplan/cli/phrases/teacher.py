"""`treeplan phrases --teacher`, and `--ask` and `--answer`: a language model writes the phrasebook."""

import tomllib
from dataclasses import dataclass

from treeplan import storage
from treeplan.cli.phrases.outcome import Outcome
from treeplan.cli.phrases.table import as_parquet
from treeplan.errors import UsageError
from treeplan.phrases.book import Phrasebook
from treeplan.phrases.file import parse_phrasebook
from treeplan.phrases.source import Source
from treeplan.phrases.writing import in_format_2
from treeplan.records.infobox import Rejection
from treeplan.records.parquet import survey
from treeplan.reports.preview_text import in_one_line, summary
from treeplan.reports.terminal import note, plain, show
from treeplan.settings import Columns
from treeplan.teacher.answers import BY_HAND, ByHand, Unanswered, read_text, remembering
from treeplan.teacher.client import Server
from treeplan.teacher.conversation import Lesson, Taught, teach
from treeplan.teacher.file import TaughtFile, taught_file, withheld
from treeplan.teacher.review import previewed
from treeplan.teacher.table import ALL_VALUES, Table

_SAMPLE_ROWS = 20_000
_BRIEF_CHARS = 10_000


@dataclass(frozen=True)
class Task:
    input: str
    output: str
    columns: Columns
    subject: str | None
    null_values: list[str] | None
    drop_keys: tuple[str, ...]
    brief: str | None
    phrases: str | None

    @property
    def answers_url(self) -> str:
        return storage.expand(self.output)[: -len(".toml")] + ".answers.json"


def taught_by_server(task: Task, model: str, url: str | None) -> None:
    server = Server(model, url, note)
    lesson, old_text = _prepare(task)
    _say_what_is_sent(lesson, f"{model} at {server.url}")
    taught = teach(lesson, remembering(server, task.answers_url, model))
    note(f"This run took {server.tokens_in:,} tokens in, and {server.tokens_out:,} out.")
    _outcome(lesson, taught, taught_file(lesson, taught, old_text)).deliver(task.output)


def taught_by_hand(task: Task, ask: str | None, answer: str | None) -> None:
    others = (task.input, task.output, task.brief, task.phrases, task.answers_url)
    if ask and storage.absolute(storage.expand(ask)) in [storage.absolute(storage.expand(x)) for x in others if x]:
        raise UsageError(f"--ask would write over {ask}.", "Name another file, such as request.txt.")
    by_hand = ByHand(answer and storage.expand(answer))
    lesson, old_text = _prepare(task)
    try:
        taught = teach(lesson, remembering(by_hand, task.answers_url, BY_HAND))
    except Unanswered as waiting:
        _hand_over(lesson, waiting, ask)
    else:
        _outcome(lesson, taught, taught_file(lesson, taught, old_text)).deliver(task.output)


def _hand_over(lesson: Lesson, waiting: Unanswered, ask: str | None) -> None:
    if ask is None:
        show(plain("The answer is kept. Another request waits: run this again with --ask FILE in place of --answer."))
        return
    storage.write_bytes(url := storage.expand(ask), waiting.text.encode())
    _say_what_is_sent(lesson, "the chat that you give the requests to")
    chat = "a fresh chat, which has seen no earlier request" if waiting.request.needs_fresh_chat else "any chat model"
    show(plain(f"{url} asks {waiting.request.title}. Give it to {chat}, save the reply, and add --answer REPLY."))


def _prepare(task: Task) -> tuple[Lesson, str]:
    if storage.exists(output := storage.expand(task.output)) and not storage.exists(task.answers_url):
        raise UsageError(f"{output} is there already, and may hold edits.", "Name another file, or delete that one.")
    brief = read_text(storage.expand(task.brief)) if task.brief else ""
    if len(brief) > _BRIEF_CHARS:
        raise UsageError(f"{task.brief} has over {_BRIEF_CHARS:,} characters.", "A few lines will do.")
    subject, null_values, old_text = task.subject, task.null_values, ""
    if task.phrases:
        old_text, book = _read_old(task)
        subject = book.kinds[""].keys[book.subject].columns[0]
        null_values = [*book.null_values, *book.unknown_values]
    with as_parquet(task.input, task.columns) as url:
        found = survey(url, task.columns, ids=False)
        records = [record for record in found.sample(_SAMPLE_ROWS) if not isinstance(record, Rejection)]
    for each in found.notes():
        note(each)
    table = Table(records, subject, null_values, found.partitions, task.drop_keys)
    return Lesson(table, brief, tomllib.loads(old_text), is_subject_given=bool(subject)), old_text


def _read_old(task: Task) -> tuple[str, Phrasebook]:
    if task.subject or task.null_values is not None:
        raise UsageError("--subject and --null-values cannot go with --phrases.", "That file sets them.")
    source = Source.read(storage.expand(str(task.phrases)))
    if len(source) > 1:
        raise UsageError(f"{task.phrases} is a folder.", "Make one file of it with `treeplan phrases --model`.")
    book = parse_phrasebook(source)
    return in_format_2(source), book


def _say_what_is_sent(lesson: Lesson, where: str) -> None:
    names = ", ".join(column.name for column in lesson.table.columns.values())
    note(f"To {where} go the brief, and of each of these columns a profile and sample cells: {names}.")
    note(f"Of a column with at most {ALL_VALUES} categories, all are sent. --drop-keys keeps more columns back.")
    for line in withheld(lesson):
        note(line)


def _outcome(lesson: Lesson, taught: Taught, file: TaughtFile) -> Outcome:
    found = previewed(tomllib.loads(file.toml), lesson.table)
    passed = sum(not line.off for line in taught.lines)
    lines = [f"Of the teacher's {len(taught.lines)} phrases, {passed} passed the checks.", summary(found)]
    lines[:1] = lines[:1] if taught.new else ["The file lacks no column, kind or word, so nothing was asked."]
    lines += [f"  {in_one_line(sample.row.description or '')}" for sample in found.samples[:3]]
    lines += ["These questions also stand at the top of the file:"] * bool(file.questions)
    return Outcome(file.toml, [plain(line, limit=600) for line in lines + [f"  {each}" for each in file.questions]])
