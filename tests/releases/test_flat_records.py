"""Earlier releases saw no line breaks in a value, and no mark of a list in a key."""

import json
from pathlib import Path

import pyarrow as pa

from treeplan.contracts.manifest import Manifest
from treeplan.older import sheets
from treeplan.older.outputs import OlderFingerprinter
from treeplan.records.python import read_values

THEN = [("name", "Ada Inn"), ("host.name", "Bo"), ("host.name", "Cy")]
NOW = {"name": "Ada\r\nInn", "host": [{"name": "Bo"}, {"name": "Cy"}]}
NAMES = {"name": "name", "hostname": "host.name"}


def test_an_older_night_takes_such_a_record_for_unchanged():
    stored = json.loads((Path(__file__).parent / "730f5d1/night/_manifest.json").read_text())
    fingerprint = OlderFingerprinter(Manifest.model_validate(stored), frozenset(NAMES))
    then, now, other = fingerprint(pa.chunked_array([[1, 1, 1]]), read_values([THEN, NOW, THEN[:2]]))
    assert then == now != other


def test_an_older_sheet_takes_such_a_record_for_unchanged():
    digests = (sheets._digest(key) << 32 | sheets._values_digest(own) for key, own in sheets._by_key(THEN).items())
    facts = sheets.FACTS + "".join(f"{word:016x}" for word in (0, *digests))
    [tonight] = read_values([NOW])
    shown = "\n".join(f"{key}: {value}" for key, value in THEN)
    assert sheets.read_facts(facts, shown, tonight, NAMES, "?")[0] == tonight
