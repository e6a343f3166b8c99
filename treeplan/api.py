"""The object that `treeplan.load` returns."""

import datetime
import os
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from treeplan.errors import UsageError
from treeplan.inference.card import Edits, model_keys
from treeplan.inference.engine import Engine
from treeplan.inference.phrase_engine import PhraseEngine
from treeplan.inference.rows import Row, to_rows
from treeplan.opening import open_engine
from treeplan.records.batch import Records
from treeplan.records.python import read_values
from treeplan.settings import Device, Steering

Path = str | os.PathLike[str]
AnyRecord = Mapping[str, Any] | Sequence[tuple[str, Any]]


class Model:
    """A trained model. One thread at a time may use it."""

    def __init__(self, engine: Engine, null_values: Sequence[str] | None = None) -> None:
        self._engine, self._null_values = engine, null_values
        self._edited: tuple[Edits, Engine] | None = None

    def describe(
        self,
        records: Iterable[AnyRecord],
        *,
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
        longest text, and `ban` lists words that it may use only inside the record's values.
        """
        if isinstance(records, Mapping | str | bytes):
            raise UsageError("describe takes a list of records.", "For one record, write describe([record]).")
        engine, steering = self._with(phrases), _steer(order, require, drop_keys, max_chars, ban)
        return to_rows(engine.describe(_read(records, engine, steering), steering))

    def variants(
        self,
        record: AnyRecord,
        count: int,
        *,
        order: Sequence[str] = (),
        require: Sequence[str] | None = None,
        drop_keys: Sequence[str] = (),
        phrases: Path | None = None,
        max_chars: int | None = None,
        ban: Sequence[str] = (),
    ) -> list[Row]:
        """Up to `count` different rows that pass the check, each from another plan."""
        if count < 1:
            raise UsageError(f"{count} variants were asked for.", "Ask for 1 or more.")
        engine, steering = self._with(phrases), _steer(order, require, drop_keys, max_chars, ban)
        return engine.variants(_read([record], engine, steering), count, steering)

    def check(
        self,
        record: AnyRecord,
        text: str,
        *,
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
        return engine.check(_read([record], engine, steering), [text], steering)[0]

    def _with(self, phrases: Path | None) -> Engine:
        if phrases is None:
            return self._engine
        edits = Edits.read(os.fspath(phrases), self._null_values)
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
) -> Model:
    """Open a phrasebook or a training run's folder, at a path or an fsspec URL, or a model in the package.

    With `reuse`, records that look the same to the network share one search. `phrases` is an edited phrasebook, and
    `null_values` replaces its list of placeholders. Past and future go by `date`, or else by the day of each call.
    """
    try:
        today = None if date is None else datetime.date.fromisoformat(str(date)[:10])
    except ValueError:
        raise UsageError(f"date is {date!r:.80}.", 'Give a date, or a text such as "2026-03-01".') from None
    if isinstance(null_values, str):
        raise UsageError("null_values takes a list.", f"Write null_values=[{null_values!r}].")
    edits = Edits.read(None if phrases is None else os.fspath(phrases), null_values)
    return Model(open_engine(os.fspath(model), edits=edits, device=device, reuse=reuse, today=today), edits.null_values)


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
