"""Read the staged parts back, and add up what they hold."""

from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from treeplan.contracts.manifest import Counts
from treeplan.pipelines.generate.changes import Before
from treeplan.pipelines.generate.commit import OutputFolder, read_part
from treeplan.pipelines.generate.overrides import BAD_WORDING, STALE

Report = dict[str, Any]
"""What a task tells the driver. It travels as one Arrow row."""

MOST_ISSUES = 100
"""An issue may name any key, so only the commonest are counted."""
_ADDED_UP = "stale_overrides", "bad_wordings", "kept", "kept_incomplete"


def verify_part(
    url: str, schema: pa.Schema, folder: OutputFolder, before: Before | None, carried: Collection[str]
) -> Report:
    """With `before`, the report has the rows that changed. None did in the parts that this run has `carried`."""
    if not (part := read_part(url, schema, folder)):
        return {"whole": False}
    (table, fingerprints, stored), name = part, url.rpartition("/")[2]
    issues = pc.list_flatten(table["issues"])
    # A kept text has the id of the run that wrote it, and so differs from the other rows of a generated part.
    is_kept = pc.and_(pc.not_equal(table["run_id"], stored["writer"]), name.startswith("generated"))
    kept_issues = table["issues"].filter(is_kept).combine_chunks()
    lacking = pc.list_parent_indices(kept_issues).filter(pc.starts_with(kept_issues.flatten(), "left_out:"))
    rows = slice(0 if name in carried else None)
    return {
        "whole": True,
        "file": {"name": name, "size": stored["size"], "rows": len(table)},
        "fingerprints": fingerprints.tobytes(),
        "statuses": pc.value_counts(table["status"]),
        "sources": pc.value_counts(table["source"].drop_null()),
        "issues": pc.value_counts(issues).sort("descending", by="counts")[:MOST_ISSUES],
        "stale_overrides": pc.sum(pc.starts_with(issues, STALE), min_count=0).as_py(),
        "bad_wordings": pc.sum(pc.equal(issues, BAD_WORDING), min_count=0).as_py(),
        "kept": len(kept_issues),
        "kept_incomplete": len(lacking.unique()),
        "device": stored["device"],
        "changes": before.changes(table[rows], fingerprints[rows]) if before else None,
    }


def total(reports: Iterable[Report], column: str) -> Counter[str]:
    """The sum of a column that lists names with their counts."""
    found: Counter[str] = Counter()
    for report in reports:
        found.update(dict(zip(*(field.to_pylist() for field in report[column].flatten()), strict=True)))
    return found


def tally(parts: Sequence[Report], *, removed: int, changed: int, overrides: int) -> dict[str, Any]:
    """The fields of the manifest that come from the parts."""
    statuses, devices, files = total(parts, "statuses"), Counter[str](), [part["file"] for part in parts]
    for part in parts:
        devices.update({part["device"]: part["file"]["rows"]} if part["device"] else {})
    carried = sum(file["rows"] for file in files if file["name"].startswith("carried"))
    counts = Counts(
        rows=statuses.total(),
        **{status: statuses[status] for status in ("ok", "held", "rejected", "withdrawn")},
        generated=statuses.total() - carried,
        carried=carried,
        removed=removed,
        changed=changed,
        overrides=overrides,
        **{name: sum(part[name] for part in parts) for name in _ADDED_UP},
    )
    issues, sources = total(parts, "issues").most_common(MOST_ISSUES), total(parts, "sources").most_common()
    return {
        "files": files,
        "counts": counts,
        "issues": dict(issues),
        "devices": dict(devices),
        "sources": dict(sources),
    }
