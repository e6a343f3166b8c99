"""The few rows of an output that show every phrase in use.

Reading a text back into phrases is slow. So texts are grouped by their outline, which leaves out the values, and one of
each is read. In free wording, the words that lead up to a value stand in for a phrase.
"""

from collections import Counter
from collections.abc import Collection
from functools import lru_cache

import numpy as np

from treeplan.editing.edit_tables import Note
from treeplan.editing.lookup import fetch, numbered, spans_of
from treeplan.editing.model_view import ModelView, promises_phrases
from treeplan.editing.reviewed import ReviewedOutput
from treeplan.errors import UsageError
from treeplan.records.infobox import Rejection, canonical_key
from treeplan.reports.cover import cover
from treeplan.reports.highlights import segments

FREE_ROWS = 100
"""Free wording has no end of phrases."""
_ALL_OUTLINES = 4000
"""Past this many, an outline is kept only for three pieces in a row that no other has."""
_MOST_OUTLINES = 50_000

Outline = tuple[str | tuple[str], ...]
"""Words, and the key of each value between them."""


def phrase_sample(night: ReviewedOutput, most: int | None, note: Note) -> dict[int, list[str]]:
    """Row numbers, each with the phrases that no row before it shows."""
    view, model = night.view, night.output.manifest.model
    if promises_phrases(model) and not night.is_same_model:
        raise UsageError(
            f"--sample phrases needs the phrasebook that {night.output.url} was written with.",
            "Give the --phrases and --null-values of that night."
            if view.has_phrases
            else f"Its model is no longer at {model.path}. Name the new place with --model.",
        )
    outlines, counts = _outlines(night, view.paraphrased)
    rows = sorted(outlines.values(), key=night.ids.__getitem__)
    if view.has_phrases:
        found = _phrases(night, view, rows)
    else:
        found = {row: _lead_ins(outline) for outline, row in outlines.items()}
    uses = Counter[str]()
    for outline, row in outlines.items():
        uses.update(dict.fromkeys(found[row], counts[outline]))

    most = FREE_ROWS if most is None and not view.has_phrases else most
    chosen, shown = dict[int, list[str]](), set[str]()
    for place in cover([frozenset(found[row]) for row in rows], uses)[:most]:
        chosen[rows[place]] = [phrase for phrase in dict.fromkeys(found[rows[place]]) if phrase not in shown]
        shown.update(found[rows[place]])
    what = "phrases in use" if view.has_phrases else "wordings that lead up to a value (there is no phrasebook)"
    which = "all" if len(shown) == len(uses) else f"the commonest {len(shown):,} of the"
    note(f"{len(chosen):,} rows show {which} {len(uses):,} {what}.")
    others = sum(counts[outline] for outline, row in outlines.items() if not found[row])
    if view.has_phrases and others:
        note(f"Texts that are not made of the phrasebook's phrases, as kept ones may be, are left out: {others:,}.")
    if len(outlines) == _MOST_OUTLINES:
        note(f"Only the first {_MOST_OUTLINES:,} different outlines of a text were looked at.")
    return chosen


def _outlines(night: ReviewedOutput, in_words: Collection[str]) -> tuple[dict[Outline, int], Counter[Outline]]:
    """One row for each outline, and how many have it. A span of a key `in_words` may be a phrase's own words."""
    is_value = lru_cache(1 << 14)(lambda key: key is not None and canonical_key(key) not in in_words)
    rows, counts, seen = dict[Outline, int](), Counter[Outline](), set[tuple]()
    wanted = night.masks["written"] & night.current
    for first, table in numbered(night.output, ["description", "spans"]):
        own = np.flatnonzero(wanted[first : first + len(table)])
        table = table.take(own)
        texts, spans = table["description"].to_pylist(), spans_of(table["spans"])
        for row, text, places in zip((first + own).tolist(), texts, spans, strict=True):
            outline: tuple = tuple([(key,) if is_value(key) else words for words, key in segments(text, places)])
            if outline not in rows:
                triples = set(zip(("", *outline), outline, (*outline[1:], ""), strict=False))
                if len(rows) >= _MOST_OUTLINES or (len(rows) >= _ALL_OUTLINES and triples <= seen):
                    continue
                seen |= triples
                rows[outline] = row
            elif night.ids[row] < night.ids[rows[outline]]:
                rows[outline] = row
            counts[outline] += 1
    return rows, counts


def _phrases(night: ReviewedOutput, view: ModelView, numbers: list[int]) -> dict[int, list[str]]:
    """Nothing for a text that was kept from a model of free wording."""
    rows, found = fetch(night.output, numbers, ["id", "description"]), dict[int, list[str]]()
    records = night.records([row["id"] for row in rows.values()])
    for number, row in rows.items():
        [record] = records[str(row["id"])]
        found[number] = view.phrases_in(row["description"], () if isinstance(record, Rejection) else record)
    return found


def _lead_ins(outline: Outline) -> list[str]:
    found, words = list[str](), ""
    for piece in outline:
        words += piece if isinstance(piece, str) else f"{{{piece[0]}}}"
        if not isinstance(piece, str):
            found, words = [*found, words], ""
    return [words.strip() for words in [*found, words] if any(map(str.isalnum, words))]
