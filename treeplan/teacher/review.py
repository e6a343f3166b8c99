"""What a teacher is shown of its own answer, so that it can mend it."""

from collections.abc import Collection, Iterator, Sequence
from itertools import groupby

from treeplan.inference.rows import DESCRIPTION
from treeplan.opening import open_engine
from treeplan.phrases.source import Source
from treeplan.phrases.writing import to_toml
from treeplan.records.infobox import canonical_key
from treeplan.records.python import read_values
from treeplan.reports.preview import NO_PHRASE, Finding, Preview, preview
from treeplan.reports.preview_text import WHY
from treeplan.reports.terminal import shorten
from treeplan.teacher.request import Json, as_json
from treeplan.teacher.table import CELL_CHARS, Table, spread, varied
from treeplan.teacher.wordings import KeyWords, Wording

_TEXTS, _TEXT_CHARS, _ALL_CHARS = 30, 2000, 10_000


def previewed(whole: Json, table: Table) -> Preview:
    return preview(Source.of(to_toml(whole)), read_values(table.records))


def sample_texts(found: Preview, table: Table, most: int, output: str = DESCRIPTION) -> list[str]:
    """Half are chosen to show many phrases, and the others from all over the table."""
    own = found.outputs.get(output, found)
    texts = [sample.row.description for sample in spread(own.samples, most // 2)]
    engine = open_engine(found.source)
    texts += [
        row.description for row in engine.outputs.get(output, engine).describe_values(spread(table.records, most))
    ]
    shown = [as_json(shorten(text, _TEXT_CHARS)) for text in dict.fromkeys(texts) if text]
    return spread(shown, min(most, _ALL_CHARS // max(map(len, shown), default=1)))


def findings(
    whole: Json,
    table: Table,
    faults: Sequence[str],
    lines: Sequence[Wording],
    keys: Sequence[KeyWords],
    asked: Collection[str],
) -> dict[str, list[str]]:
    """Under their headings. `asked` has the columns that the answer is about."""
    found = previewed(whole, table)
    off = [f"{as_json(line.say)}: {line.off}" for line in lines if line.off]
    off += [f"{key.place[-1]}, {as_json(key.words)}: {key.off}" for key in keys if key.off and key.value is not None]
    told = {key for key in asked if table.columns[key].type != "flag"}
    unsaid = [each for each in found.unsaid if canonical_key(each.key) in told and each.code not in (NO_PHRASE, "null")]
    held = [each for each in found.held if not each.key or canonical_key(each.key) in table.columns]
    statuses = ", ".join(f"{count} {status}" for status, count in found.statuses.items())
    return {
        "Mistakes, which were taken out": [shorten(fault, 2 * CELL_CHARS) for fault in faults],
        "These will be switched off (keep one only if it is a question for the user)": off,
        f"Why rows have no text ({statuses})": list(map(_finding, held)),
        "Values that go unsaid by some key of their column": list(map(_finding, unsaid)),
        "Each phrase by itself, with usual and odd values": list(_examples(lines)),
        "Whole texts": sample_texts(found, table, _TEXTS),
        **{f"Texts of {name}": sample_texts(found, table, _TEXTS // 3, name) for name in found.outputs},
    }


def _finding(finding: Finding) -> str:
    values = [shorten(value, CELL_CHARS // 2) for value in varied(finding.values.elements(), 6)]
    why = WHY.get(finding.code, finding.code) if finding.key else "no opening fits, or it has only the subject"
    return f"{finding.key or 'Rows'}, {finding.rows} rows ({why}): {as_json(values)}"


def _examples(lines: Sequence[Wording]) -> Iterator[str]:
    """Of several wordings of one line, the first will do."""
    for _, (line, *_) in groupby((line for line in lines if line.rows), lambda line: (line.place, line.entry)):
        texts = [shorten(text, CELL_CHARS) for text in varied((text for _, text in line.rows), 6)]
        yield f"{len(line.rows)} rows: {as_json(texts)}"
