"""Editors' overrides in a night: how they enter the fingerprints, and what the manifest says of them."""

from collections import defaultdict
from dataclasses import dataclass
from hashlib import blake2b

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from treeplan.contracts.fingerprints import (
    OVERRIDE_BITS,
    Fingerprinter,
    Fingerprinting,
    Fingerprints,
    Hashes,
    digests,
    halves,
    id_digests,
    locate,
)
from treeplan.contracts.generate import GenerateJob
from treeplan.editing.better_text import intended_key, names_in_braces
from treeplan.editing.block_rulings import DecisionsById
from treeplan.editing.model_view import ModelView
from treeplan.editing.overrides import read_overrides
from treeplan.older.sheets import overrides_digest
from treeplan.pipelines.generate.ledger import has_id
from treeplan.pipelines.progress import say
from treeplan.records.batch import Records
from treeplan.records.infobox import canonical_key

_NAMED_SLIPS = 5


@dataclass(frozen=True)
class _WithOverrides:
    """Fingerprints in which a row with decisions also has their digest, and all that they can go by in its record."""

    usual: Fingerprinter
    wider: Fingerprinter
    ids: Hashes
    digests: Hashes

    def __call__(self, ids: pa.ChunkedArray, records: Records) -> Fingerprints:
        fingerprints = self.usual(ids, records).copy()
        places, found = locate(self.ids, halves(fingerprints)[:, 0])
        if found.any():
            wider = halves(self.wider(ids.filter(found), Records(records.table.filter(found))))[:, 1]
            halves(fingerprints)[found, 1] ^= _override_bits(self.digests[places[found]] ^ wider)
        return fingerprints


class Overrides:
    """The editors' decisions by id."""

    def __init__(self, job: GenerateJob, id_type: pa.DataType, model: ModelView) -> None:
        self._unfit: dict[str, list[str]] = defaultdict(list)
        self.paths: list[str] = []
        """Those of --overrides that hold a table."""
        rows = read_overrides(
            job.overrides,
            id_type,
            _note,
            outputs=list(model.by_output),
            unfit=lambda id, output: self._unfit[output].append(id),
            found=self.paths.append,
            id_column=job.columns.id_column,
        )
        self._wider = Fingerprinter.for_overrides(model.dependencies, _keys_in_braces(rows, model))
        self._by_id = by_id = DecisionsById(rows)
        cells = (column.cast(pa.string()).fill_null("") for column in by_id.rows.columns)
        self._digests = digests(pc.binary_join(by_id.grouped(pc.binary_join_element_wise(*cells, "\0")), "\0"))
        self.digest = blake2b(by_id.ids.tobytes() + self._digests.tobytes(), digest_size=8).hexdigest()

    def digest_in_format_2(self) -> str:
        rows = self._by_id.rows
        return overrides_digest(zip((id.tobytes() for id in id_digests(rows["id"])), rows.to_pylist(), strict=True))

    def entered_in(self, usual: Fingerprinter) -> Fingerprinting:
        return _WithOverrides(usual, self._wider, self._by_id.ids, self._digests)

    def of(self, fingerprints: Fingerprints) -> pa.Table:
        return self._by_id.among(halves(fingerprints)[:, 0])

    def count(self, output: str) -> int:
        """How many ids have a decision on an output."""
        return len(self._ids(output)) + len(self._unfit[output])

    def unknown(self, ordered: Fingerprints, output: str) -> list[str | int]:
        """Those of them that none of the input's fingerprints has."""
        ids = self._ids(output)
        return sorted(ids.filter(~has_id(ordered, id_digests(ids).view("S8"))).to_pylist()) + self._unfit[output]

    def _ids(self, output: str) -> pa.Array:
        rows = self._by_id.rows
        return rows["id"].filter(pc.equal(rows["output"], output)).unique()


def _override_bits(hashes: Hashes) -> Hashes:
    """Never zero, so that a decision always changes its row's fingerprint."""
    return hashes & np.uint64(OVERRIDE_BITS) | np.uint64(1)


def _keys_in_braces(rows: pa.Table, model: ModelView) -> set[str]:
    """The model's keys that better texts name. Any other name in braces gets a note."""
    has_braces = pc.and_not(pc.match_substring(rows["description"], "{"), rows["is_format_1"])
    ids: dict[str, str | int] = {}
    for row in rows.select(["id", "description"]).filter(has_braces).to_pylist():
        ids |= dict.fromkeys(names_in_braces(row["description"]), row["id"])
    slips = {name: id for name, id in ids.items() if canonical_key(name) not in model.key_names}
    for name, id in list(slips.items())[:_NAMED_SLIPS]:
        key = intended_key(name, model)
        outcome = f"It is set aside: write {{{model.key_names[key]}}}." if key else "Write {{ and }} for braces."
        _note(f"The text for the id {id!r:.80} has {name!r:.80} in braces, and the model has no such key. {outcome}")
    return {canonical_key(name) for name in ids.keys() - slips.keys()}


def _note(message: str) -> None:
    say(f"note: {message}")
