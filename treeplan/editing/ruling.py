"""What all the editors' decisions on one id come to, for its record of tonight."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from treeplan.editing.decision import Decision
from treeplan.editing.model_view import ModelView
from treeplan.editing.tickets import text_digest
from treeplan.editing.wording import Wording
from treeplan.inference.rows import Span
from treeplan.records.infobox import Record, canonical_key


class Ruling:
    """`rows` are the id's rows from `read_overrides`, the earliest first."""

    def __init__(self, rows: Iterable[Mapping[str, Any]], record: Record, model: ModelView) -> None:
        self._record, self._model = record, model
        self._overrides: list[Decision] = []
        self._bad: list[Decision] = []
        self._approved: list[Decision] = []
        for row in rows:
            self._add(Decision(row, record, model))
        stale_keys = [override.stale_key(record) for override in self._overrides]
        holding = [override for override, key in zip(self._overrides, stale_keys, strict=True) if key is None]
        self.applies = bool(holding)
        """Whether an override decides the row."""
        self.text = holding[-1].better.filled(record) if holding and holding[-1].better else None
        """That override's. None withdraws the row."""
        self.stale_key = self._label(stale_keys[-1] or "") if stale_keys and not holding else None
        """The key that set the latest override aside, if none applies."""

    def forbids(self, text: str, spans: Sequence[Span]) -> bool:
        """Whether a text of the model's has a wording that was marked bad, or is only a variant of one."""
        if not self._bad:
            return False
        wording = Wording(text, self._model.value_spans(text, spans, self._record))
        if any(_names_no_text(bad) or bad.judged(text, wording) for bad in self._bad):
            return True
        gist = self._model.gist(text, self._record)
        is_variant = bool(gist) and any(bad.gist == gist for bad in self._bad)
        return is_variant and not any(good.judged(text, wording) for good in self._approved)

    def _add(self, decision: Decision) -> None:
        if decision.good:
            self._approved.append(decision)
            self._bad = [bad for bad in self._bad if not _lifts(decision, bad)]
            self._overrides = [each for each in self._overrides if each.better or not _ends(decision, each)]
        if decision.better:
            self._bad = [bad for bad in self._bad if not _names_no_text(bad)]
        if decision.is_override:
            self._overrides = [each for each in self._overrides if not _replaces(decision, each)] + [decision]
        if decision.good is False:
            self._bad.append(decision)

    def _label(self, key: str) -> str:
        labels = (label for label, _ in self._record if canonical_key(label) == key)
        return next(labels, self._model.key_names.get(key, key))


def _names_no_text(decision: Decision) -> bool:
    """A verdict in a table of the user's own is on whatever the model writes."""
    return not (decision.seen or decision.text_digest)


def _replaces(later: Decision, earlier: Decision) -> bool:
    """An override that was for another state of the record stays, since the record may return to it."""
    return later.is_format_1 or not later.seen or earlier.stale_key(later.record, later.day) is None


def _lifts(good: Decision, bad: Decision) -> bool:
    """A good verdict lifts a bad one on the same wording, or every one if it was given for a row with no text."""
    if good.is_format_1 and (not good.shown or not bad.shown or good.text_digest == bad.text_digest):
        return False  # In such a sheet, a good verdict ends no withdrawal of the very text.
    if _names_no_text(bad):
        return True
    if good.shown:
        return bad.judged(good.shown, good.wording)
    return good.text_digest in (None, text_digest(""), bad.text_digest)


def _ends(good: Decision, withdrawal: Decision) -> bool:
    """A withdrawal also ends when another wording is approved for the same record."""
    return _lifts(good, withdrawal) or (not good.is_format_1 and _replaces(good, withdrawal))
