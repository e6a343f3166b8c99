"""The guards: signs that a night went wrong upstream, looked for before anything is published."""

from treeplan.contracts.generate import Guards
from treeplan.contracts.manifest import Manifest
from treeplan.errors import GuardError
from treeplan.pipelines.nightly.summary import commonest
from treeplan.records.infobox import canonical_key


def apply_guards(guards: Guards, night: Manifest, before: Manifest | None) -> None:
    """Raise GuardError, with every guard that trips, so that one correction is enough."""
    counts = night.counts
    shares = [
        ("--max-rejected", guards.max_rejected, counts.rejected, counts.rows, "rows were rejected"),
        ("--max-held", guards.max_held, counts.held, counts.rows, "rows were held"),
    ]
    if before:
        shares.append(
            ("--max-removed", guards.max_removed, counts.removed, before.counts.rows, "previous ids are gone")
        )
    tripped = {
        flag: f"{some:,} of {whole:,} {what} ({some / whole:.1%}), and {flag} is {most:g}."
        for flag, most, some, whole, what in shares
        if some and some / whole > most
    }
    notes = [f"Commonest issues: {commonest(night.issues)}."] if tripped.keys() - {"--max-removed"} else []
    if before and not guards.allow_missing_keys and (missing := _missing_keys(night, before)):
        new = _keys_not_in(night, before)
        tripped["--allow-missing-keys"] = f"Keys that half of the previous rows had are gone: {commonest(missing)}." + (
            f" New keys: {commonest(new)}." if new else ""
        )
    if tripped:
        raise GuardError(
            "\n".join(["A guard stopped the commit.", *tripped.values(), *notes]),
            f"Correct the input, or accept it with {' and '.join(tripped)}. The rows stay staged for the next run.",
        )


def _missing_keys(night: Manifest, before: Manifest) -> dict[str, int]:
    return {key: rows for key, rows in _keys_not_in(before, night).items() if 2 * rows >= before.counts.rows}


def _keys_not_in(one: Manifest, other: Manifest) -> dict[str, int]:
    others = set(map(canonical_key, other.key_counts.known | other.key_counts.unknown))
    keys = one.key_counts.known | one.key_counts.unknown
    return {key: rows for key, rows in keys.items() if canonical_key(key) not in others}
