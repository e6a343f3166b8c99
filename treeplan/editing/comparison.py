"""What differs between two outputs. Each is read twice, and only digests of its rows are held."""

from collections import defaultdict
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from treeplan.contracts.stored import StoredOutput
from treeplan.editing.lookup import Row, fetch, id_hashes, joined, numbered
from treeplan.editing.rewording import Change, changes
from treeplan.inference.rows import Span
from treeplan.records.batch import explode
from treeplan.records.infobox import canonical_key

STATUSES = "ok", "held", "rejected", "withdrawn"
EXAMPLES = 5
WORDING_ROWS = 10_000
"""Changes of wording are counted in this many reworded rows, drawn at random."""
_MOST_CHANGES = 20
_EXAMPLES_OF_A_CHANGE = 2


@dataclass(frozen=True)
class _Digests:
    ids: np.ndarray
    texts: np.ndarray
    statuses: np.ndarray
    is_override: np.ndarray
    stating: dict[str, np.ndarray]
    """By canonical key, the numbers of the rows that state it."""
    labels: dict[str, str]

    @classmethod
    def of(cls, output: StoredOutput) -> "_Digests":
        ids, texts, statuses, overrides, stating, labels = [], [], [], [], defaultdict(list), dict[str, str]()
        number = np.min_scalar_type(sum(file.rows for file in output.manifest.files))
        for first, table in numbered(output, ["id", "status", "description", "source", "mentioned"]):
            ids.append(id_hashes(table["id"]))
            texts.append(np.fromiter(map(hash, table["description"].cast(pa.binary()).to_pylist()), np.int64))
            statuses.append(np.asarray(pc.index_in(table["status"], pa.array(STATUSES)), np.int8))
            overrides.append(np.asarray(pc.equal(table["source"].fill_null(""), "override")))
            owners, keys = explode(table["mentioned"].combine_chunks())
            codes = (keys := keys.dictionary_encode()).indices.to_numpy()
            groups = np.split((first + owners)[np.argsort(codes)], np.cumsum(np.bincount(codes)))
            for label, rows in zip(keys.dictionary.to_pylist(), groups, strict=False):
                labels.setdefault(canonical_key(label), label)
                stating[canonical_key(label)].append(rows.astype(number))
        columns = joined(ids, np.uint64), joined(texts, np.int64), joined(statuses, np.int8), joined(overrides, bool)
        return cls(*columns, {key: np.concatenate(stating.pop(key)) for key in labels}, labels)

    def stating_among(self, rows: np.ndarray) -> dict[str, np.ndarray]:
        """By key, the places in `rows` of those that state it."""
        places = np.full(len(self.ids), -1, np.min_scalar_type(-len(rows) - 1))
        places[rows] = np.arange(len(rows))
        return {key: np.unique((own := places[each])[own >= 0]) for key, each in self.stating.items()}

    def others(self, rows: np.ndarray) -> np.ndarray:
        rest = np.delete(np.arange(len(self.ids)), rows)
        return rest[np.argsort(self.ids[rest])]


def compare_outputs(old_output: StoredOutput, new_output: StoredOutput) -> dict[str, Any]:
    """The comparison of `description` as plain values, and under `outputs` that of each named output that both have."""
    comparison = _compare(old_output, new_output)
    if shared := [name for name in new_output.manifest.outputs if name in old_output.manifest.outputs]:
        comparison["outputs"] = {name: _compare(old_output.of(name), new_output.of(name)) for name in shared}
    return comparison


def _compare(old_output: StoredOutput, new_output: StoredOutput) -> dict[str, Any]:
    """Each id is of exactly one kind, and no result depends on the order of rows."""
    old, new = _Digests.of(old_output), _Digests.of(new_output)
    _, in_old, in_new = np.intersect1d(old.ids, new.ids, assume_unique=True, return_indices=True)
    before, after = old.statuses[in_old], new.statuses[in_new]
    reworded = (before == after) & (old.texts[in_old] != new.texts[in_new])
    masks = {"reworded": reworded}
    masks |= {f"newly_{name}": (before != after) & (after == code) for code, name in enumerate(STATUSES)}
    kinds = {"added": (in_old[:0], new.others(in_new)), "removed": (old.others(in_old), in_new[:0])}
    kinds |= {kind: (in_old[mask], in_new[mask]) for kind, mask in masks.items()}

    # An editor's text says nothing of its facts or its values' places.
    written = reworded & ~old.is_override[in_old] & ~new.is_override[in_new]
    pairs = in_old[written], in_new[written]
    old_rows, new_rows = (
        fetch(
            output,
            np.concatenate([pairs[side][:WORDING_ROWS], *(rows[side][:EXAMPLES] for rows in kinds.values())]),
            ["id", "status", "description", "draft", "issues", "source", "spans"],
        )
        for side, output in enumerate([old_output, new_output])
    )

    def examples(olds: np.ndarray, news: np.ndarray) -> list[dict[str, Any]]:
        sides = [old_rows[row] for row in olds[:EXAMPLES]], [new_rows[row] for row in news[:EXAMPLES]]
        return [_example(*(side[at] if side else None for side in sides)) for at in range(max(map(len, sides)))]

    sampled = [(old_rows[a], new_rows[b]) for a, b in zip(*(rows[:WORDING_ROWS] for rows in pairs), strict=True)]
    return {
        "format_version": 1,
        "old": _about(old_output, old),
        "new": _about(new_output, new),
        "settings": _changed_settings(old_output, new_output),
        "counts": {kind: max(map(len, rows)) for kind, rows in kinds.items()}
        | {"unchanged": int(((before == after) & ~reworded).sum())},
        "reworded_overrides": int((reworded & ~written).sum()),
        "facts": _facts(old.stating_among(pairs[0]), new.stating_among(pairs[1]), old.labels | new.labels),
        "wording": {"rows": len(sampled), "changes": _commonest_changes(sampled)},
        "examples": {kind: examples(*rows) for kind, rows in kinds.items()},
    }


def _about(output: StoredOutput, digests: _Digests) -> dict[str, Any]:
    counts = np.bincount(digests.statuses, minlength=len(STATUSES)).tolist()
    about = {"path": output.url, "run_id": output.manifest.run_id, "trial": output.manifest.settings.limit is not None}
    return about | {"rows": sum(counts)} | dict(zip(STATUSES, counts, strict=True))


def _changed_settings(*outputs: StoredOutput) -> list[dict[str, Any]]:
    sides = []
    for manifest in (output.manifest for output in outputs):
        flat: dict[str, Any] = {"model": manifest.model.model_id, "behaviour_version": manifest.model.behaviour_version}
        flat["outputs"] = sorted(manifest.model.outputs)
        for name, value in manifest.settings.model_dump(mode="json").items():
            flat |= value if isinstance(value, dict) else {name: value}
        sides.append(flat)
    old, new = sides
    return [{"name": k, "old": old.get(k), "new": new.get(k)} for k in old | new if old.get(k) != new.get(k)]


def _facts(old: dict[str, np.ndarray], new: dict[str, np.ndarray], labels: dict[str, str]) -> list[dict[str, Any]]:
    """By key, how many reworded texts have begun to state it, and how many have ceased to."""
    facts: list[dict[str, Any]] = []
    for key, label in labels.items():
        before, after = (side.get(key, np.empty(0, int)) for side in (old, new))
        both = len(np.intersect1d(before, after, assume_unique=True))
        facts.append({"key": label, "gained": len(after) - both, "lost": len(before) - both})
    facts.sort(key=lambda fact: (-fact["gained"] - fact["lost"], fact["key"]))
    return [fact for fact in facts if fact["gained"] or fact["lost"]]


def _commonest_changes(pairs: list[tuple[Row, Row]]) -> list[dict[str, Any]]:
    found: dict[Change, list[tuple[int, int]]] = defaultdict(list)
    for place, (old, new) in enumerate(pairs):
        spans = ([Span(**span) for span in row["spans"]] for row in (old, new))
        own = changes(old["description"], next(spans), new["description"], next(spans))
        for change in own:
            found[change].append((len(own), place))  # The best example has the fewest other changes.
    return [
        {
            "old": went,
            "new": came,
            "rows": len(rows),
            "examples": [_example(*pairs[place]) for _, place in sorted(rows)[:_EXAMPLES_OF_A_CHANGE]],
        }
        for (went, came), rows in sorted(found.items(), key=lambda item: -len(item[1]))[:_MOST_CHANGES]
    ]


def _example(old: Row | None, new: Row | None) -> dict[str, Any]:
    def shown(row: Row | None) -> Row | None:
        return row and {name: value for name, value in row.items() if name not in ("id", "spans")}

    return {"id": (new or old or {})["id"], "old": shown(old), "new": shown(new)}
