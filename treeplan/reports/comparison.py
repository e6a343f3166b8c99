"""The comparison of two outputs, as `treeplan compare --json` gives it, for the terminal and as a page."""

import json
from collections.abc import Callable
from typing import Any

from rich.console import RenderableType

from treeplan.reports.pages import render
from treeplan.reports.terminal import plain, shorten, table

KINDS = {
    "added": "Added",
    "removed": "Removed",
    "reworded": "Reworded",
    "newly_ok": "Newly ok",
    "newly_held": "Newly held",
    "newly_rejected": "Newly rejected",
    "newly_withdrawn": "Newly withdrawn",
    "unchanged": "Unchanged",
}
_RARE_KINDS = "newly_rejected", "newly_withdrawn"
_KEYS, _CHANGES = 15, 8
"""As many as the terminal shows."""

Comparison = dict[str, Any]


def for_terminal(comparison: Comparison) -> list[RenderableType]:
    sides = [(name.capitalize(), f"{comparison[name]['path']}: {_counts(comparison[name])}") for name in ("old", "new")]
    parts: list[RenderableType] = [table(("", ""), [*sides, *(("Differs", line) for line in _settings(comparison))])]
    parts += _of_one_output(comparison)
    for name, own in comparison.get("outputs", {}).items():
        parts += [plain(f"{name}: from {_counts(own['old'])} to {_counts(own['new'])}", "bold"), *_of_one_output(own)]
    return parts + [plain(remark) for remark in _trials(comparison)]


def _of_one_output(comparison: Comparison) -> list[RenderableType]:
    kinds = [
        (KINDS[kind], f"{count:,}", _ids(comparison["examples"].get(kind, ())))
        for kind, count in _kinds(comparison).items()
    ]
    parts: list[RenderableType] = [table(("Rows", "Count", "Such as"), kinds, [1])]
    if facts := comparison["facts"]:
        rows = [(shorten(fact["key"], 60), f"{fact['gained']:,}", f"{fact['lost']:,}") for fact in facts[:_KEYS]]
        more = [(f"and {len(facts) - _KEYS:,} more", "", "")] if facts[_KEYS:] else []
        parts.append(table(("Facts in reworded texts", "Gained", "Lost"), rows + more, [1, 2]))
    if changes := comparison["wording"]["changes"][:_CHANGES]:
        rows = []
        for change in changes:
            example = change["examples"][0]
            old, new = (_in_one_line(example[side]["description"], 300) for side in ("old", "new"))
            rows += [(shorten(_change(change), 120), f"{change['rows']:,}", f"- {old}"), ("", "", f"+ {new}")]
        parts.append(table(("Commonest changes of wording", "Rows", "Example"), rows, [1]))
    return parts + [plain(remark) for remark in _remarks(comparison)]


def page(comparison: Comparison, marked: Callable[[str, str], object]) -> str:
    """`marked` cuts two texts into the pieces that they share and those that they do not."""
    outputs = {"description": comparison, **comparison.get("outputs", {})}
    outputs = {name: own | {"kinds": _kinds(own), "remarks": _remarks(own)} for name, own in outputs.items()}
    shared = {"changed": _settings(comparison), "trials": _trials(comparison)}
    return render(
        "comparison.html", outputs=outputs, **shared, names=KINDS, marked=marked, sums=_counts, shown=_in_one_line
    )


def _in_one_line(text: str, most: int) -> str:
    """So that a blank line cannot be taken for the gap between an old text and a new one."""
    return shorten(text.replace("\n\n", " ¶ "), most)


def _kinds(comparison: Comparison) -> dict[str, int]:
    return {kind: count for kind, count in comparison["counts"].items() if count or kind not in _RARE_KINDS}


def _counts(side: dict[str, Any]) -> str:
    statuses = ", ".join(f"{side[name]:,} {name}" for name in ("ok", "held", "rejected", "withdrawn") if side[name])
    return f"{side['rows']:,} rows" + f" ({statuses})" * bool(statuses)


def _settings(comparison: Comparison) -> list[str]:
    def spelled(value: object) -> str:
        return "none" if value in (None, []) else shorten(json.dumps(value, ensure_ascii=False).strip('"'), 200)

    return [f"{each['name']}: {spelled(each['old'])} → {spelled(each['new'])}" for each in comparison["settings"]]


def _ids(examples: list[dict[str, Any]]) -> str:
    return ", ".join(shorten(str(example["id"]), 40) for example in examples[:3])


def _change(change: dict[str, Any]) -> str:
    old, new = change["old"], change["new"]
    if old and new:
        return f'moves "{old}"' if old == new else f'"{old}" → "{new}"'
    return f'drops "{old}"' if old else f'adds "{new}"' if new else "the same words in another order"


def _trials(comparison: Comparison) -> list[str]:
    return [
        f"{comparison[name]['path']} is a trial, so the rows that it did not reach count as {kind}."
        for name, kind in (("old", "added"), ("new", "removed"))
        if comparison[name]["trial"]
    ]


def _remarks(comparison: Comparison) -> list[str]:
    remarks = []
    overrides, sampled = comparison["reworded_overrides"], comparison["wording"]["rows"]
    if overrides:
        remarks.append(f"Facts and wording leave out the reworded rows that have or had an override: {overrides:,}.")
    if sampled < comparison["counts"]["reworded"] - overrides:
        remarks.append(f"Changes of wording were counted in {sampled:,} of the reworded rows, drawn at random.")
    return remarks
