"""Read the staged parts back, and add up what they hold."""

from collections import Counter
from collections.abc import Collection, Iterable, Mapping, Sequence
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from treeplan.contracts.manifest import Counts
from treeplan.contracts.output import rows_of
from treeplan.editing.block_rulings import BAD_WORDING, STALE
from treeplan.pipelines.generate.changes import Before
from treeplan.pipelines.generate.commit import OutputFolder, read_part

Report = dict[str, Any]
"""What a task tells the driver. It travels as one Arrow row."""

MOST_ISSUES = 100
"""An issue may name any key, so only the commonest are counted."""
NO_KIND = "no_kind:"
"""These are many and each is rare, so they are counted apart."""
_ADDED_UP = "stale_overrides", "bad_wordings", "kept", "kept_incomplete"


def verify_part(
    url: str, schema: pa.Schema, folder: OutputFolder, before: Mapping[str, Before], carried: Collection[str]
) -> Report:
    """The report has counts and changed rows for each output in `before`. None changed in the `carried` parts."""
    if not (part := read_part(url, schema, folder)):
        return {"whole": False}
    (table, fingerprints, stored), name = part, url.rpartition("/")[2]
    file = {"name": name, "size": stored["size"], "rows": len(table)}
    report = {"whole": True, "file": file, "fingerprints": fingerprints.tobytes(), "device": stored["device"]}
    may_differ = slice(0 if name in carried else None)
    for output, texts in before.items():
        rows = rows_of(table, output)
        own = _counted(rows, stored["writer"], is_generated=name.startswith("generated"))
        own["changes"] = texts.changes(rows[may_differ], fingerprints[may_differ])
        report |= {f"{output}.{field}": cell for field, cell in own.items()}
    return report


def _counted(rows: pa.Table, writer: str, *, is_generated: bool) -> Report:
    issues = pc.list_flatten(rows["issues"])
    # A kept text has the id of the run that wrote it, and so differs from the other rows of a generated part.
    is_kept = pc.and_(pc.not_equal(rows["run_id"], writer), is_generated)
    kept_issues = rows["issues"].filter(is_kept).combine_chunks()
    lacking = pc.list_parent_indices(kept_issues).filter(pc.starts_with(kept_issues.flatten(), "left_out:"))
    is_kindless = pc.starts_with(issues, NO_KIND)
    return {
        "statuses": pc.value_counts(rows["status"]),
        "sources": pc.value_counts(rows["source"].drop_null()),
        "issues": _commonest(issues.filter(pc.invert(is_kindless))),
        "no_kind": _commonest(issues.filter(is_kindless)),
        "stale_overrides": pc.sum(pc.starts_with(issues, STALE), min_count=0).as_py(),
        "bad_wordings": pc.sum(pc.equal(issues, BAD_WORDING), min_count=0).as_py(),
        "kept": len(kept_issues),
        "kept_incomplete": len(lacking.unique()),
    }


def _commonest(issues: pa.ChunkedArray) -> pa.StructArray:
    return pc.value_counts(issues).sort("descending", by="counts")[:MOST_ISSUES]


def total(reports: Iterable[Report], column: str) -> Counter[str]:
    """The sum of a column that lists names with their counts."""
    found: Counter[str] = Counter()
    for report in reports:
        found.update(dict(zip(*(field.to_pylist() for field in report[column].flatten()), strict=True)))
    return found


def take_changes(parts: Sequence[Report], output: str) -> list[pa.StructArray]:
    return [part.pop(f"{output}.changes") for part in parts]


def rows_by_device(parts: Sequence[Report]) -> dict[str, int]:
    devices = Counter[str]()
    for part in parts:
        devices.update({part["device"]: part["file"]["rows"]} if part["device"] else {})
    return dict(devices)


def tally(parts: Sequence[Report], output: str, *, removed: int, changed: int, overrides: int) -> dict[str, Any]:
    """The fields of an `OutputTally` that come from the parts."""
    statuses, issues, sources = (total(parts, f"{output}.{field}") for field in ("statuses", "issues", "sources"))
    carried = sum(part["file"]["rows"] for part in parts if part["file"]["name"].startswith("carried"))
    counts = Counts(
        rows=statuses.total(),
        **{status: statuses[status] for status in ("ok", "held", "rejected", "withdrawn")},
        generated=statuses.total() - carried,
        carried=carried,
        removed=removed,
        changed=changed,
        overrides=overrides,
        **{name: sum(part[f"{output}.{name}"] for part in parts) for name in _ADDED_UP},
    )
    commonest = issues.most_common(MOST_ISSUES) + total(parts, f"{output}.no_kind").most_common(MOST_ISSUES)
    return {"counts": counts, "issues": dict(commonest), "sources": dict(sources.most_common())}
