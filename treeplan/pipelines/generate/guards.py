"""The guards: signs that a night went wrong upstream, looked for before anything is published."""

from collections.abc import Iterator, Mapping
from itertools import accumulate

from treeplan.contracts.generate import Guards
from treeplan.contracts.manifest import Manifest
from treeplan.errors import GuardError
from treeplan.inference.rows import DESCRIPTION
from treeplan.older.outputs import count_overrides
from treeplan.pipelines.generate.summary import commonest
from treeplan.records.infobox import canonical_key

_MANY_OVERRIDES = 10

Tripped = Iterator[tuple[str, str]]
"""The flag of each guard that trips, and why it does."""


def apply_guards(guards: Mapping[str, Guards], night: Manifest, before: Manifest | None) -> None:
    """Raise GuardError, with every guard that trips, so that one correction is enough. `guards` are by output."""
    tripped = list(_on_the_rows(guards[DESCRIPTION], night, before))
    for output in night.output_names:
        then = before.of(output) if before and output in before.output_names else None
        label = "" if output == DESCRIPTION else f"{output}: "
        tripped += [(flag, label + why) for flag, why in _on_one_output(guards[output], night.of(output), then)]
    if tripped:
        flags, reasons = zip(*tripped, strict=True)
        accepting = " and ".join(dict.fromkeys(flags))
        raise GuardError(
            "\n".join(["A guard stopped the commit.", *reasons]),
            f"Correct the input, or accept it with {accepting}. The rows stay staged for the next run.",
        )


def _on_the_rows(guards: Guards, night: Manifest, before: Manifest | None) -> Tripped:
    counts = night.counts
    yield from _share("--max-rejected", guards.max_rejected, counts.rejected, counts.rows, "rows were rejected", night)
    if not before:
        return
    yield from _share("--max-removed", guards.max_removed, counts.removed, before.counts.rows, "previous ids are gone")
    if not guards.allow_missing_keys and (missing := _missing_keys(night, before)):
        old = set(map(canonical_key, _keys(before)))
        new = {key: rows for key, rows in _keys(night).items() if canonical_key(key) not in old}
        gone = f"Keys that half of the previous rows had are gone or nearly gone: {commonest(missing)}."
        yield "--allow-missing-keys", f"{gone} New keys: {commonest(new)}." if new else gone
    if not guards.allow_missing_outputs and (lost := [name for name in before.outputs if name not in night.outputs]):
        why = f"Outputs of the previous night that the phrasebook lacks: {', '.join(lost)}."
        had_overrides = any(before.outputs[name].counts.overrides for name in lost)
        yield "--allow-missing-outputs", why + " After a renaming, rename them in the overrides too." * had_overrides


def _on_one_output(guards: Guards, night: Manifest, before: Manifest | None) -> Tripped:
    counts = night.counts
    yield from _share("--max-held", guards.max_held, counts.held, counts.rows, "rows were held", night)
    if not before:
        return
    yield from _share("--max-changed", guards.max_changed, counts.changed or 0, counts.rows, "published texts changed")
    if not guards.allow_missing_overrides and _lacks_overrides(night, before):
        why = (
            f"The previous night had overrides for {count_overrides(before):,} ids, and this one has them for "
            f"{count_overrides(night):,}: --overrides lacks a path, or names an empty folder or table. "
            "Withdrawn texts would return, and editors' texts would be lost."
        )
        yield "--allow-missing-overrides", why


def _share(flag: str, most: float | None, some: int, whole: int, what: str, night: Manifest | None = None) -> Tripped:
    """With `night`, its issues are given as the likely cause."""
    if some and most is not None and some / whole > most:
        cause = f" Commonest issues: {commonest(night.issues)}." if night else ""
        yield flag, f"{some:,} of {whole:,} {what} ({some / whole:.1%}), and {flag} is {most:g}.{cause}"


def _lacks_overrides(night: Manifest, before: Manifest) -> bool:
    """An editor ends an override by deleting its row or its sheet, but not by losing a path or emptying every table."""
    tonight, then = count_overrides(night), count_overrides(before)
    has_fewer_paths = len(night.override_paths) < max(1, len(before.override_paths))
    return (has_fewer_paths and tonight < then) or (tonight == 0 and then >= _MANY_OVERRIDES)


def _missing_keys(night: Manifest, before: Manifest) -> dict[str, int]:
    """Common keys that fell to a tenth both in rows and in share, so that a table may shrink or grow."""
    # The keys nested in a column that one of the nights did not read are compared as that column.
    unread = set(map(canonical_key, (*night.unread_columns, *before.unread_columns)))

    def compared(key: str) -> str:
        above = map(canonical_key, accumulate(key.split(".")))
        return next((column for column in above if column in unread), canonical_key(key))

    now = {compared(key): rows for key, rows in sorted(_keys(night).items(), key=lambda item: item[1])}
    size = min(night.counts.rows, before.counts.rows)
    return {
        key: rows
        for key, rows in _keys(before).items()
        if 2 * rows >= before.counts.rows and 10 * now.get(compared(key), 0) * before.counts.rows <= rows * size
    }


def _keys(manifest: Manifest) -> dict[str, int]:
    return manifest.key_counts.known | manifest.key_counts.unknown
