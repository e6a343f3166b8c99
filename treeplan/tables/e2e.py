"""The E2E data set (Novikova, Dušek and Rieser 2017), from its original CSV files."""

import csv
import re
from collections.abc import Iterator

from treeplan import storage
from treeplan.errors import UsageError
from treeplan.records.infobox import Record
from treeplan.tables.streams import read_lines

_FILES = {"train": "trainset.csv", "valid": "devset.csv", "test": "testset_w_refs.csv"}
_SLOT = re.compile(r"\s*([^\[\],\s][^\[\],]*)\[([^\[\]]*)\]\s*(?:,|\Z)")
_FIX = "Use the files of github.com/tuetschek/e2e-dataset as they are."


def open_split(folder: str, split: str) -> Iterator[dict[str, object]]:
    """One row for each meaning representation, with all its references. A missing file is refused at once."""
    url = storage.join(folder, _FILES[split])
    if not storage.exists(url):
        raise UsageError(f"{url} does not exist.", f"Name the folder that holds {', '.join(_FILES.values())}.")
    return _read(url)


def parse_meaning(meaning: str) -> Record:
    """`name[Aromi], area[riverside]` as its attributes."""
    if not re.fullmatch(f"(?:{_SLOT.pattern})+", meaning):
        raise UsageError(f"{meaning[:80]!r} is not of the form key[value], key[value].", _FIX)
    return tuple((key.strip(), value) for key, value in _SLOT.findall(meaning))


def _read(url: str) -> Iterator[dict[str, object]]:
    meanings: dict[str, tuple[Record, list[str]]] = {}
    reader = csv.reader(read_lines(url), strict=True)
    try:
        if [name.strip().lower() for name in next(reader, [])] != ["mr", "ref"]:
            raise csv.Error("the header is not mr,ref")
        for cells in filter(None, reader):
            if len(cells) != 2:
                raise csv.Error(f"it has {len(cells)} cells, not 2")
            meaning, reference = cells
            if meaning not in meanings:
                meanings[meaning] = parse_meaning(meaning), []
            meanings[meaning][1].append(reference)
    except (csv.Error, UsageError) as error:
        cause = error.cause if isinstance(error, UsageError) else f"{error}."
        raise UsageError(f"{url} cannot be read near line {max(reader.line_num, 1)}: {cause}", _FIX) from None
    for meaning, (record, references) in meanings.items():
        yield {"id": meaning, "attributes": record, "text": references}
