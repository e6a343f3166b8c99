"""An output under review, with the model and the records that its texts were written from."""

from collections.abc import Collection, Sequence
from contextlib import suppress
from dataclasses import asdict, dataclass, replace
from functools import cached_property

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from treeplan.contracts.fingerprints import (
    FINGERPRINT_DTYPE,
    Fingerprinting,
    fingerprinter_of,
    from_text,
    locate,
    without_overrides,
)
from treeplan.contracts.stored import StoredOutput
from treeplan.editing.edit_tables import Note
from treeplan.editing.lookup import id_hashes, joined
from treeplan.editing.model_view import ModelView
from treeplan.errors import UsageError
from treeplan.inference.card import Edits, ModelCard, read_card
from treeplan.older.outputs import known_keys
from treeplan.older.phrasebook import digest_in_format_2
from treeplan.records.arrow import read_records
from treeplan.records.batch import Records
from treeplan.records.ids import read_ids
from treeplan.records.infobox import canonical_key
from treeplan.records.model_keys import ModelKeys
from treeplan.records.parquet import InputTable, survey
from treeplan.settings import ModelSettings


@dataclass(frozen=True)
class ReviewedOutput:
    output: StoredOutput
    card: ModelCard
    """With the keys of that night, even if its model is gone."""
    is_same_model: bool
    """Whether the card is the very one that the texts were written with, edits included."""
    input: InputTable
    ids: np.ndarray
    """The `id_hashes` of the rows."""
    current: np.ndarray
    """Which rows have their record at hand."""

    @classmethod
    def open(
        cls,
        output: StoredOutput,
        input: str,
        cards: Sequence[ModelCard],
        edits: Edits,
        seed: int,
        note: Note,
    ) -> "ReviewedOutput":
        """`cards` are tried before the model that the manifest names."""
        card, is_same_model = _card(output, cards, edits, note)
        table = survey(input, output.manifest.settings.columns, keys=_keys(output, card, is_same_model))
        is_same_state = (table.snapshot and asdict(table.snapshot)) == output.manifest.model_dump()["snapshot"]
        listed = {(file.path, file.size, file.version) for file in output.manifest.inputs if is_same_state}
        known = None
        if {(file.url, file.size, file.version) for file in table.files} != listed:
            known = _fingerprints(table, fingerprinter_of(output.manifest, card.keys))

        ids, current = [], []
        for rows in output.batches(["id", "fingerprint"]):
            ids.append(id_hashes(rows["id"], seed))
            current.append(np.ones(len(rows), bool) if known is None else _among(rows["fingerprint"], known))
        night = cls(output, card, is_same_model, table, joined(ids, np.uint64), joined(current, bool))
        night._tell_of_changes(note)
        return night

    def of(self, name: str) -> "ReviewedOutput":
        """The same for one of the night's outputs."""
        return replace(self, output=self.output.of(name))

    @cached_property
    def masks(self) -> dict[str, np.ndarray]:
        """Which rows are `written` (ok, and not an editor's), `held` and `stale`."""
        masks = {name: list[np.ndarray]() for name in ("written", "held", "stale")}
        for rows in self.output.batches(["status", "source", "issues"]):
            is_override = pc.equal(rows["source"].fill_null(""), "override")
            masks["written"].append(np.asarray(pc.and_not(pc.equal(rows["status"], "ok"), is_override)))
            masks["held"].append(np.asarray(pc.equal(rows["status"], "held")))
            masks["stale"].append(_have_issue(rows["issues"].combine_chunks(), "stale_override"))
        return {name: joined(parts, bool) for name, parts in masks.items()}

    @cached_property
    def view(self) -> ModelView:
        """The model as that night saw it. A stand-in may lack the output."""
        manifest = self.output.manifest
        view = ModelView(self.card, manifest.settings.steering, today=manifest.day)
        return view.by_output.get(self.output.name, view)

    def among(self, name: str) -> np.ndarray:
        """The numbers of the rows of a mask that can be shown, in the random order."""
        rows = np.flatnonzero(self.masks[name] & self.current)
        return rows[np.argsort(self.ids[rows])]

    def records(self, ids: Collection[str | int], *, unread: bool = False) -> dict[str, Records]:
        """Each id's record as a batch of one, by the id as it is spelled. `unread` adds the columns that jobs skip."""
        wanted, found, input = pa.array(map(str, ids), pa.string()), dict[str, Records](), self.input
        if unread:
            with suppress(UsageError):  # One is of a type that cannot be read.
                keys = replace(_keys(self.output, self.card, self.is_same_model), others_matter=True)
                input = survey(input.url, input.columns, keys=keys)
        for table in input.batches() if ids else ():
            own = read_ids(table, input.columns).cast(pa.string())
            if len(rows := np.flatnonzero(pc.is_in(own, wanted))):
                # Slices, as Arrow cannot take from every type.
                picked = pa.concat_tables(table.slice(row, 1) for row in rows.tolist())
                records = Records(read_records(picked, input.columns, input.used).plain())
                found |= {id: records[place : place + 1] for place, id in enumerate(own.take(rows).to_pylist())}
        if missing := [id for id in wanted.to_pylist() if id not in found]:
            raise UsageError(f"{self.input.url} has no row with the id {missing[0]!r:.200}.", self._give_the_input)
        return found

    @property
    def _give_the_input(self) -> str:
        files = self.output.manifest.inputs
        more = f" and {len(files) - 1:,} more files" if files[1:] else ""
        return f"Give --input as it was that night ({files[0].path}{more}), or review a newer output."

    def _tell_of_changes(self, note: Note) -> None:
        if self.current.all():
            return
        texts = self.masks["written"] | self.masks["held"]
        if not (changed := int((texts & ~self.current).sum())):
            return
        if changed == texts.sum():
            raise UsageError(
                f"No record in {self.input.url} is the one that its text in {self.output.url} was written from.",
                self._give_the_input,
            )
        note(
            f"{changed:,} of the {texts.sum():,} texts in {self.output.url} are left out: "
            f"{self.input.url} no longer has the records that they were written from."
        )


def _keys(output: StoredOutput, card: ModelCard, is_same_model: bool) -> ModelKeys:
    """So that the input is read as the job read it, and the job finds the facts that a sheet holds."""
    keys = ModelView(card, output.manifest.settings.steering).keys
    unread = set(map(canonical_key, output.manifest.unread_columns))
    has_kinds = output.manifest.model.has_kinds
    keys = replace(keys, known=known_keys(output.manifest, keys.known))
    return keys if is_same_model else replace(keys, stated=keys.known - unread, others_matter=has_kinds)


def _card(output: StoredOutput, cards: Sequence[ModelCard], edits: Edits, note: Note) -> tuple[ModelCard, bool]:
    """The night's card, and whether it is the very one. The manifest stands in for a model or edits that are gone."""
    model, edits_digest = output.manifest.model, output.manifest.settings.phrases
    card = next((card for card in cards if card.model_id == model.model_id), None)
    with suppress(UsageError):
        card = card or read_card(model.path)
    if card and card.model_id == model.model_id:
        for each in [card, card.edited(edits)] if edits_digest else [card]:
            if (
                digest_in_format_2(each, edits) if output.manifest.format_version < 3 else each.edits_digest
            ) == edits_digest:
                return each, True
    else:
        card = ModelCard(model.model_id, ModelSettings(), {}, {})
        if model.keys is None:
            note(
                f"{model.path} no longer holds the model of {output.url}; --model names its new place. Without it, an "
                "override may outlast an attribute that its record gains."
            )
    return replace(card, key_names={key: key for key in known_keys(output.manifest, card.keys)}), False


def _fingerprints(input: InputTable, fingerprint: Fingerprinting) -> np.ndarray:
    columns = input.columns
    found = [fingerprint(read_ids(rows, columns), read_records(rows, columns, input.used)) for rows in input.batches()]
    return np.sort(without_overrides(joined(found, FINGERPRINT_DTYPE)))


def _among(fingerprints: pa.ChunkedArray, known: np.ndarray) -> np.ndarray:
    return locate(known, without_overrides(from_text(fingerprints)))[1]


def _have_issue(issues: pa.Array, code: str) -> np.ndarray:
    owners = pc.list_parent_indices(issues).filter(pc.starts_with(issues.flatten(), code))
    return np.isin(np.arange(len(issues)), owners)
