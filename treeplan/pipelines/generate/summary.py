"""What a finished run tells its operator."""

from collections.abc import Iterator

from treeplan.contracts.manifest import Counts, Manifest
from treeplan.inference.rows import DESCRIPTION
from treeplan.pipelines.generate.changes import feed_name
from treeplan.pipelines.generate.verify import NO_KIND

_SHOWN = 5
_SHOWN_COLUMNS = 50
_OF_A_VALUE = ("invalid:", "markup:", "truncated:", "unpaired:", "unsaid:")


def summarise(manifest: Manifest, output: str) -> str:
    counts = manifest.counts
    kept = f"{counts.kept:,} kept, " if counts.kept else ""
    lines = [
        f"{counts.rows:,} rows: {_statuses(counts)}.",
        f"{counts.generated - counts.kept:,} generated, {kept}{counts.carried:,} carried, {counts.removed:,} removed, "
        f"in {manifest.timings.total:,.0f} seconds.",
    ]
    lines += _for_editors(manifest, DESCRIPTION)
    if manifest.snapshot:
        lines.append(f"Read {manifest.snapshot}.")
    if manifest.devices:
        lines.append(f"Described on {commonest(manifest.devices)}.")
    lines += _issues(manifest)
    if nulls := {issue[5:]: rows for issue, rows in manifest.issues.items() if issue.startswith("null:")}:
        lines.append(f"Placeholders taken for no value: {commonest(nulls)}.")
    if unknown := {
        key: rows for key, rows in manifest.key_counts.unknown.items() if key not in manifest.unread_columns
    }:
        lines.append(f"Left out, as the model does not know them: {commonest(unknown)}.")
    if manifest.unread_columns:
        lines.append(f"Columns not read, as the model does not use them: {_names(manifest.unread_columns)}.")
    if manifest.ignored_columns:
        lines.append(
            f"Columns ignored beside the column of attributes, though the model knows them: "
            f"{_names(manifest.ignored_columns)}. To read them too, give --other-columns."
        )
    for name in manifest.outputs:
        own = manifest.of(name)
        lines.append(f"{name}: {_statuses(own.counts)}.")
        lines += [f"  {line}" for line in (*_for_editors(own, name), *_issues(own))]
    if manifest.settings.limit is None:
        lines.append(f"The Parquet is in {output}")
    else:
        lines.append(f"This is a trial, with no guards and no _SUCCESS. The Parquet is in {output}")
    return "\n".join(lines)


def _statuses(counts: Counts) -> str:
    withdrawn = f", {counts.withdrawn:,} withdrawn" if counts.withdrawn else ""
    return f"{counts.ok:,} ok, {counts.held:,} held, {counts.rejected:,} rejected{withdrawn}"


def _issues(manifest: Manifest) -> Iterator[str]:
    """Notes on values are often the commonest, and would hide why rows are held."""
    unsaid = {issue: rows for issue, rows in manifest.issues.items() if issue.startswith(_OF_A_VALUE)}
    if issues := {
        issue: rows for issue, rows in manifest.issues.items() if not issue.startswith(("null:", NO_KIND, *_OF_A_VALUE))
    }:
        yield f"Commonest issues: {commonest(issues)}."
    kindless = {issue[len(NO_KIND) :]: rows for issue, rows in manifest.issues.items() if issue.startswith(NO_KIND)}
    if kindless:
        yield f"Values that match no kind (no_kind): {commonest(kindless)}."
    if unsaid:
        yield f"Keys that go unsaid for their value: {commonest(unsaid)}."


def _for_editors(manifest: Manifest, output: str) -> Iterator[str]:
    counts, ids = manifest.counts, list(map(repr, manifest.unknown_override_ids))
    if manifest.previous and counts.changed is not None:
        yield f"Published texts that are new, different or withdrawn: {counts.changed:,}. See {feed_name(output)}."
    if counts.kept:
        yield f"Kept texts that lack something that can now be said (left_out): {counts.kept_incomplete:,}."
    if kept := manifest.sources.get("kept"):
        yield f"Texts of free wording that were kept, and are outside the phrasebook's promise: {kept:,}."
    if manifest.settings.overrides and (counts.overrides or not manifest.model.outputs):
        yield f"Overrides applied: {manifest.sources.get('override', 0) - counts.bad_wordings:,}."
    if counts.stale_overrides:
        yield f"Overrides set aside, as their facts have changed (stale_override): {counts.stale_overrides:,}."
    if counts.bad_wordings:
        yield f"Rows withdrawn, as their text has a wording that was marked bad (bad_wording): {counts.bad_wordings:,}."
    if manifest.unknown_overrides:
        shown = ", ".join(f"{id:.80}" for id in ids[:_SHOWN]) + ", ..." * (manifest.unknown_overrides > _SHOWN)
        yield f"Overrides of ids that the input does not have: {manifest.unknown_overrides:,} ({shown})."


def _names(columns: list[str]) -> str:
    more = f" and {len(columns) - _SHOWN_COLUMNS:,} more, which _manifest.json lists"
    return ", ".join(map(_printable, columns[:_SHOWN_COLUMNS])) + more * (len(columns) > _SHOWN_COLUMNS)


def _printable(name: str) -> str:
    return f"{name if name.isprintable() else ascii(name):.80}"


def commonest(counts: dict[str, int]) -> str:
    ranked = sorted(counts.items(), key=lambda item: -item[1])
    shown = ", ".join(f"{_printable(name)} ({count:,})" for name, count in ranked[:_SHOWN])
    return shown + (f" and {len(ranked) - _SHOWN:,} more" if len(ranked) > _SHOWN else "")
