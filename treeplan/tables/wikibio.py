"""The WikiBio data set (Lebret, Grangier and Auli 2016), streamed from its original files."""

import re
from collections.abc import Iterator
from itertools import islice, repeat

from treeplan import storage
from treeplan.errors import UsageError
from treeplan.records.infobox import Record
from treeplan.tables.streams import read_lines

_BRACKETS = {"-lrb-": "(", "-rrb-": ")", "-lsb-": "[", "-rsb-": "]", "-lcb-": "{", "-rcb-": "}"}
_BRACKET = re.compile("|".join(_BRACKETS))
_POSITION = re.compile(r"(.+)_([0-9]{1,9})", re.DOTALL)
_COUNT = re.compile(r"[0-9]{1,9}")
_FIX = "Use the files of github.com/DavidGrangier/wikipedia-biography-dataset as they are."


def open_split(folder: str, split: str) -> Iterator[dict[str, object]]:
    """One row for each article, with its first sentence. A missing file is refused at once."""
    stems = [storage.join(folder, split), storage.join(folder, split, split)]
    stem = next((stem for stem in stems if storage.exists(f"{stem}.box")), None)
    if stem is None:
        raise UsageError(
            f"{folder} has neither {split}.box nor {split}/{split}.box.", "Name the folder that holds WikiBio's splits."
        )
    for ending in ("nb", "sent"):
        if not storage.exists(f"{stem}.{ending}"):
            raise UsageError(f"{stem}.{ending} does not exist.", _FIX)
    return _read(stem, split)


def parse_box(line: str) -> Record:
    """Tab-separated `field_position:word` tokens as attributes. A field that starts again is another value."""
    fields: dict[str, list[dict[int, str]]] = {}
    for token in filter(None, line.rstrip("\r\n").split("\t")):
        label, colon, word = token.partition(":")
        if not colon:
            raise UsageError(f"{token[:80]!r} is not of the form field_1:word.", _FIX)
        if not label or word == "<none>" or not word.strip():
            continue
        numbered = _POSITION.fullmatch(label)
        key, position = (numbered[1], int(numbered[2])) if numbered else (label, 1)
        values = fields.setdefault(key, [{}])
        if position in values[-1]:
            values.append({})
        values[-1][position] = word
    return tuple(
        (key, _restore_brackets(" ".join(words[position] for position in sorted(words))))
        for key, values in fields.items()
        for words in values
    )


def _restore_brackets(text: str) -> str:
    return _BRACKET.sub(lambda bracket: _BRACKETS[bracket[0]], text)


def _read(stem: str, split: str) -> Iterator[dict[str, object]]:
    counts, sentences = read_lines(f"{stem}.nb"), read_lines(f"{stem}.sent")
    ids = read_lines(f"{stem}.id") if storage.exists(f"{stem}.id") else repeat("")
    for number, box in enumerate(read_lines(f"{stem}.box"), 1):
        count, given_id = next(counts, "").strip(), next(ids, None)
        if not _COUNT.fullmatch(count):
            raise UsageError(f"Line {number} of {stem}.nb is missing, or is not a count of sentences.", _FIX)
        article = list(islice(sentences, int(count)))
        if len(article) < int(count) or given_id is None:
            raise UsageError(f"{stem}.{'id' if given_id is None else 'sent'} ends before article {number}.", _FIX)
        try:
            record = parse_box(box)
        except UsageError as error:
            raise UsageError(f"Line {number} of {stem}.box: {error.cause}", _FIX) from None
        first = [_restore_brackets(sentence.strip()) for sentence in article[:1]]
        yield {"id": given_id.strip() or f"{split}-{number}", "attributes": record, "text": first}
    for ending, rest in (("nb", counts), ("sent", sentences)):
        if any(line.strip() for line in rest):
            raise UsageError(f"{stem}.{ending} holds more articles than {stem}.box.", _FIX)
