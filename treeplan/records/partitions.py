"""Whether reference texts state a partition key. One such as `dt` only says when its rows were loaded."""

import math
import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from itertools import islice

from treeplan.records.examples import read_examples
from treeplan.records.infobox import Rejection
from treeplan.records.parquet import InputTable
from treeplan.records.parquet_file import read_batches

_SAMPLE_ROWS, _SAMPLE_FILES = 4000, 40
_OFTEN = 0.25
"""How much more often a value's own texts must have some words than the other texts do."""
_WORD = re.compile(r"\d+|[\u3040-\u9fff]|[^\W\d_]+")
_DATE = re.compile(r"\d{4}-\d\d-\d\d")

Texts = dict[str, list[frozenset[str]]]
"""For each value of a key, the set of words in each text of a record with that value."""


def unstated_partitions(input: InputTable) -> list[str]:
    texts: dict[str, Texts] = {key: defaultdict(list) for key in input.partitions}
    for record, text in _sample(input) if texts else ():
        for key in texts.keys() & record.keys():
            texts[key][record[key]].append(frozenset(_words(text)))
    return [key for key, own in texts.items() if not (_is_quoted(own) or _is_paraphrased(own))]


def _sample(input: InputTable) -> Iterator[tuple[dict[str, str], str]]:
    """From files all over the input, since each has one value of a partition key."""
    files = [file for file in input.files if file.rows]
    files = files[:: math.ceil(len(files) / _SAMPLE_FILES)]
    for file in files:
        for table in islice(read_batches(file, input.columns, texts=True), 1):
            for _, record, references in read_examples(table[: _SAMPLE_ROWS // len(files)], input.columns):
                if references and not isinstance(record, Rejection):
                    yield dict(record), references[0]


def _is_quoted(texts: Texts) -> bool:
    """Whether texts hold their own value more often than other texts do. `part=1` meets "1 out of 5" by chance."""
    everything = [words for own in texts.values() for words in own]
    excess = 0.0
    for value, own in texts.items():
        parts = _words(value)
        wanted = set(parts[:3:2] if _DATE.match(value) else parts) or {value}  # The month may be a name.
        here = sum(wanted <= words for words in own)
        elsewhere = sum(wanted <= words for words in everything) - here
        by_chance = len(own) * elsewhere / max(1, len(everything) - len(own))
        excess += here - by_chance
    return bool(everything) and excess >= _OFTEN * len(everything)


def _is_paraphrased(texts: Texts) -> bool:
    """Whether some word is much commoner in one value's texts, as "not" is for `familyFriendly=no`."""
    # Dates and numbers name loads, and the words of texts differ between loads for other reasons.
    if texts.keys() != {"0", "1"} and all(re.search(r"\d", value) for value in texts):
        return False
    counts = {value: Counter(word for words in own for word in words) for value, own in texts.items()}
    everywhere, total = sum(counts.values(), Counter()), sum(map(len, texts.values()))
    for value, own in counts.items():
        rows = len(texts[value])
        if others := total - rows:
            luck = 2 * math.sqrt(1 / rows + 1 / others)  # Four standard errors, at their largest.
            if any(n / rows - (everywhere[word] - n) / others >= max(_OFTEN, luck) for word, n in own.items()):
                return True
    return False


def _words(text: str) -> Sequence[str]:
    return [word.lstrip("0") or "0" for word in _WORD.findall(text.casefold())]
