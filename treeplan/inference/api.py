"""The object that `treeplan.load` returns."""

import os
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from treeplan.errors import UsageError
from treeplan.inference.engine import Engine
from treeplan.inference.rows import Row
from treeplan.settings import Device, Steering

AnyRecord = Mapping[str, Any] | Sequence[tuple[str, Any]]


class Model:
    """A trained model. One thread at a time may use it."""

    def __init__(self, engine: Engine) -> None:
        self._engine = engine

    def describe(
        self,
        records: Iterable[AnyRecord],
        *,
        order: Sequence[str] = (),
        require: Sequence[str] | None = None,
        drop_keys: Sequence[str] = (),
    ) -> list[Row]:
        """One row for each record, in order. A record that cannot be read gives a `rejected` row.

        `order` names the keys that open the text. `require` names the keys that it must state, in place of the
        model's own list. `drop_keys` names keys to leave out.
        """
        if isinstance(records, Mapping | str | bytes):
            raise UsageError("describe takes a list of records.", "For one record, write describe([record]).")
        return self._engine.describe_values(records, _steer(order, require, drop_keys))

    def variants(
        self,
        record: AnyRecord,
        count: int,
        *,
        order: Sequence[str] = (),
        require: Sequence[str] | None = None,
        drop_keys: Sequence[str] = (),
    ) -> list[Row]:
        """Up to `count` different rows that pass the check, each from another plan."""
        if count < 1:
            raise UsageError(f"{count} variants were asked for.", "Ask for 1 or more.")
        return self._engine.variants(record, count, _steer(order, require, drop_keys))


def load(model: str | os.PathLike[str], *, reuse: bool = True, device: Device = "cpu") -> Model:
    """Open a training run's folder, at a path or an fsspec URL, or "restaurants", the model in the package.

    With `reuse`, records that look the same to the network share one search. Each text is still checked.
    """
    return Model(Engine.open(os.fspath(model), device=device, reuse=reuse))


def _steer(order: Sequence[str], require: Sequence[str] | None, drop_keys: Sequence[str]) -> Steering:
    for name, keys in (("order", order), ("require", require), ("drop_keys", drop_keys)):
        if isinstance(keys, str):
            raise UsageError(f"{name} takes a list of keys.", f"Write {name}=[{keys!r}].")
    return Steering(tuple(order), None if require is None else tuple(require), tuple(drop_keys))
