"""Made-up tables whose true grammar is known, with traps for a miner. They measure false texts with no reader."""

import random
import re
from typing import NamedTuple

from benchmarks.planted.games import games
from benchmarks.planted.tables import nameless_kinds, people, shop, untold_people
from treeplan.mining.mine import mine
from treeplan.opening import open_engine
from treeplan.phrases.source import Source
from treeplan.records.python import read_values

TABLES = {each.__name__: each for each in (shop, nameless_kinds, people, untold_people, games)}


class Score(NamedTuple):
    false: list[str]
    """Each text that the true grammar does not allow, with its record."""
    ok: float
    full: float
    """The share of rows that are ok, and state nine tenths of what the true grammar does."""
    stated: float
    """The share of its facts that they state."""


def mined(table, language, pairs, seed):
    rng = random.Random(f"{table} {language} {seed}")
    rows = [TABLES[table](rng, language, is_training=True) for _ in range(pairs)]
    found = mine(list(zip(read_values(row.record for row in rows), (row.text(rng) for row in rows), strict=True)))
    return found and found.toml


def score(table, language, pairs, seed, fresh=100):
    """Mine so many pairs, and describe fresh records, in which nothing goes together by chance any more."""
    if not (toml := mined(table, language, pairs, seed)):
        return Score([], 0, 0, 0)
    rng = random.Random(seed)
    rows = [TABLES[table](rng, language, is_training=False) for _ in range(fresh)]
    texts = [each.description or "" for each in open_engine(Source.of(toml)).describe_values([r.record for r in rows])]
    false = [
        f"{text} [{rest}] {row.record}" for row, text in zip(rows, texts, strict=True) if (rest := untrue(row, text))
    ]
    known = [(row, text) for row, text in zip(rows, texts, strict=True) if row.facts]
    shares = [
        sum(any(_find(each, text) for each in fact) for fact in row.facts) / len(row.facts) for row, text in known
    ]
    ok, full = sum(bool(text) for _, text in known), sum(share >= 0.9 for share in shares)
    return Score(false, ok / len(known), full / len(known), sum(shares) / len(known))


def untrue(row, text):
    """What is left of the text without the words that are true of the record."""
    for words in sorted({*row.true, *(each for fact in row.facts for each in fact)}, key=len, reverse=True):
        while found := _find(words, text):
            text = text[: found.start()] + "," + text[found.end() :]
    return " ".join(re.findall(r"[^\s,.]+", text))


def _find(words, text):
    """ "Has" is said once for several clauses."""
    words = re.escape(words.removeprefix("has "))
    return re.search(rf"(?i)(?<![\w-])(?<!\d[.,]){words}(?![\w-]|[.,]\d)", text.replace("\xa0", " "))
