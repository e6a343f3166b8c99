"""The object that `treeplan.load` returns."""

import datetime
import os
import threading
from collections.abc import Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, Any

import pyarrow as pa

from treeplan import storage
from treeplan.errors import UsageError
from treeplan.inference.card import Edits, model_keys
from treeplan.inference.engine import Engine, for_output
from treeplan.inference.phrase_engine import PhraseEngine
from treeplan.inference.rows import DESCRIPTION, Row, to_rows
from treeplan.opening import open_engine
from treeplan.records.batch import Records
from treeplan.records.python import read_values
from treeplan.settings import Device, Steering

if TYPE_CHECKING:
    from treeplan.editing.on_request import LoadedOverrides

Path = str | os.PathLike[str]
AnyRecord = Mapping[str, Any] | Sequence[tuple[str, Any]]


class Model:
    """A phrasebook or a trained model. Threads may share it, and take turns."""

    def __init__(
        self,
        engine: Engine,
        null_values: Sequence[str] | None = None,
        overrides: "LoadedOverrides | None" = None,
        today: datetime.date | None = None,
    ) -> None:
        self._engine, self._null_values, self._overrides, self._today = engine, null_values, overrides, today
        self._turn = threading.Lock()  # An engine fills its caches as it writes.
        self._edited: tuple[Edits, Engine] | None = None

    def describe(
        self,
        records: Iterable[AnyRecord],
        *,
        ids: Iterable[str | int] | None = None,
        order: Sequence[str] = (),
        require: Sequence[str] | None = None,
        drop_keys: Sequence[str] = (),
        phrases: Path | None = None,
        max_chars: int | None = None,
        ban: Sequence[str] = (),
    ) -> list[Row]:
        """One row for each record, in order. A record that cannot be read gives a `rejected` row.

        `order` names the keys that open the text. `require` names the keys that it must state, in place of the
        model's own list. `drop_keys` names keys to leave out. `phrases` is an edited phrasebook. `max_chars` is the
        longest text, and `ban` lists words that it may use only inside the record's values. `ids` has the
        id of each record, which a model with `overrides` needs.
        """
        if isinstance(records, Mapping | str | bytes):
            raise UsageError("describe takes a list of records.", "For one record, write describe([record]).")
        engine, steering = self._with(phrases), _steer(order, require, drop_keys, max_chars, ban)
        batch = _read(records, engine, steering)
        listed = _read_ids(ids, len(batch), are_needed=self._overrides is not None)
        with self._turn:
            if self._overrides:
                tables = self._overrides.describe(engine, batch, listed, steering, self._today or storage.today())
            else:
                tables = {DESCRIPTION: engine.describe(batch, steering)}
                tables |= {name: own.describe(batch, steering.for_outputs()) for name, own in engine.outputs.items()}
        return _nested(tables)

    def variants(
        self,
        record: AnyRecord,
        count: int,
        *,
        output: str = DESCRIPTION,
        order: Sequence[str] = (),
        require: Sequence[str] | None = None,
        drop_keys: Sequence[str] = (),
        phrases: Path | None = None,
        max_chars: int | None = None,
        ban: Sequence[str] = (),
    ) -> list[Row]:
        """Up to `count` different rows that pass the check, each from another plan. Overrides have no say."""
        if count < 1:
            raise UsageError(f"{count} variants were asked for.", "Ask for 1 or more.")
        engine, steering = self._with(phrases), _steer(order, require, drop_keys, max_chars, ban)
        batch, (engine, steering) = _read([record], engine, steering), for_output(engine, steering, output)
        with self._turn:
            return engine.variants(batch, count, steering)

    def check(
        self,
        record: AnyRecord,
        text: str,
        *,
        output: str = DESCRIPTION,
        order: Sequence[str] = (),
        require: Sequence[str] | None = None,
        drop_keys: Sequence[str] = (),
        phrases: Path | None = None,
        max_chars: int | None = None,
        ban: Sequence[str] = (),
    ) -> list[str]:
        """The issue codes that would hold this text of the record, wherever it is from. Empty if it passes."""
        if not isinstance(text, str):
            raise UsageError(f"The text to check is {text!r:.80}.", "Give a string.")
        engine, steering = self._with(phrases), _steer(order, require, drop_keys, max_chars, ban)
        batch, (engine, steering) = _read([record], engine, steering), for_output(engine, steering, output)
        with self._turn:
            return engine.check(batch, [text], steering)[0]

    def _with(self, phrases: Path | None) -> Engine:
        if phrases is None:
            return self._engine
        edits = Edits.read(os.fspath(phrases), self._null_values)
        with self._turn:
            if not self._edited or self._edited[0] != edits:
                card = self._engine.card.edited(edits)
                assert isinstance(self._engine, PhraseEngine)
                self._edited = edits, self._engine.with_card(card)
            return self._edited[1]


def load(
    model: Path,
    *,
    reuse: bool = True,
    device: Device = "cpu",
    phrases: Path | None = None,
    null_values: Sequence[str] | None = None,
    date: datetime.date | str | None = None,
    overrides: Path | Sequence[Path] | None = None,
    id_column: str = "id",
) -> Model:
    """Open a phrasebook or a training run's folder, at a path or an fsspec URL, or a model in the package.

    With `reuse`, records that look the same to the network share one search. `phrases` is an edited phrasebook, and
    `null_values` replaces its list of placeholders. Past and future go by `date`, or else by the day of each call.
    `overrides` are a night's: editors' tables or folders of them, read once, in which `id_column` may stand for `id`.
    """
    try:
        today = None if date is None else datetime.date.fromisoformat(str(date)[:10])
    except ValueError:
        raise UsageError(f"date is {date!r:.80}.", 'Give a date, or a text such as "2026-03-01".') from None
    if isinstance(null_values, str):
        raise UsageError("null_values takes a list.", f"Write null_values=[{null_values!r}].")
    edits = Edits.read(None if phrases is None else os.fspath(phrases), null_values)
    engine = open_engine(os.fspath(model), edits=edits, device=device, reuse=reuse, today=today)
    if overrides is None:
        return Model(engine, edits.null_values)

    from treeplan.editing.on_request import LoadedOverrides  # Brings pydantic and pandas.

    urls = [os.fspath(path) for path in ([overrides] if isinstance(overrides, str | os.PathLike) else overrides)]
    return Model(engine, edits.null_values, LoadedOverrides(urls, engine.card, id_column), today)


def _nested(tables: dict[str, pa.Table]) -> list[Row]:
    """From a table for each output to the rows of `description`, which hold the others."""
    named = {name: to_rows(table) for name, table in tables.items()}
    rows = named.pop(DESCRIPTION)
    for name, own in named.items():
        for row, inner in zip(rows, own, strict=True):
            row.outputs[name] = inner
    return rows


def _read_ids(ids: Iterable[object] | None, count: int, *, are_needed: bool) -> list[object]:
    if ids is None and not are_needed:
        return []
    if ids is None or isinstance(ids, str | bytes) or not isinstance(ids, Iterable):
        raise UsageError("Overrides go by id, so describe needs a list of ids.", "Write describe(records, ids=[...]).")
    if len(listed := list(ids)) != count:
        raise UsageError(f"There are {len(listed):,} ids for {count:,} records.", "Give one for each, in their order.")
    return listed


def _read(records: Iterable[AnyRecord], engine: Engine, steering: Steering) -> Records:
    """A bad value rejects its record only under a key that the model uses, as in a night."""
    return read_values(records, model_keys(engine.card, steering).used)


def _steer(
    order: Sequence[str], require: Sequence[str] | None, drop_keys: Sequence[str], most: int | None, ban: Sequence[str]
) -> Steering:
    for name, words in (("order", order), ("require", require), ("drop_keys", drop_keys), ("ban", ban)):
        if isinstance(words, str):
            raise UsageError(
                f"{name} takes a list of {'words' if name == 'ban' else 'keys'}.", f"Write {name}=[{words!r}]."
            )
    return Steering(tuple(order), None if require is None else tuple(require), tuple(drop_keys), most, tuple(ban))
