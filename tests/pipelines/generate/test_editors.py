"""Overrides, kept texts and the list of changes, in nights without a cluster."""

import shutil
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import treeplan
from tests.free_model import FREE_MODEL
from tests.pipelines.generate.nights import Crash, changes, crash_after, published, run, write
from tests.pipelines.generate.test_phrasebook import PACKAGED
from treeplan.editing.seen import Seen
from treeplan.editing.tickets import Ticket, text_digest
from treeplan.errors import GuardError, UsageError
from treeplan.inference.card import read_card
from treeplan.pipelines.generate.summary import summarise
from treeplan.records.python import read_values

RELEASE = Path(__file__).parents[2] / "releases/06b97e3"


@pytest.fixture
def nights(night, tmp_path, records):
    """Each call is the night after the last. It returns the rows, and keeps the manifest and the changes."""

    def next_night(**settings):
        previous, output = next_night.output, tmp_path / f"night-{len(list(tmp_path.glob('night-*')))}"
        table = write(tmp_path / f"{output.name}.in" / "0.parquet", records, row_group_size=7)
        next_night.manifest = night(table, output, previous=previous and str(previous), **settings)
        next_night.output, next_night.changes = output, changes(output)
        return published(output)

    next_night.output = None
    return next_night


@pytest.fixture
def edited(tmp_path):
    def without(words):
        lines = (PACKAGED / "phrases.toml").read_text().splitlines()
        (path := tmp_path / f"{words}.toml").write_text("\n".join(line for line in lines if words not in line))
        return str(path)

    return without


def overrides(path, *rows):
    names = "id", "description", "verdict", "facts"
    return [
        str(write(path, pa.table({name: pa.array([row.get(name) for row in rows], pa.string()) for name in names})))
    ]


def differing(old, new, column):
    return {id for id in old if old[id][column] != new[id][column]}


def test_an_override_changes_its_own_row_and_no_other(nights, records, tmp_path):
    records[1]["name"], records[2] = None, dict.fromkeys(records[2]) | {"id": records[2]["id"]}
    (a, held, rejected, d), path = (record["id"] for record in records[:4]), tmp_path / "edits, March.parquet"
    first = nights(guards={"max_rejected": 1})
    assert nights.changes == {id: "new" for id, row in first.items() if row["status"] == "ok"}

    given = {a: " =Mine\n", held: "Held, and mine.", rejected: "Also mine."}
    rows = [{"id": id, "description": text} for id, text in given.items()]
    second = nights(overrides=overrides(path, *rows, {"id": d, "verdict": "bad"}, {"id": "gone", "description": "x"}))
    assert differing(first, second, "fingerprint") == differing(first, second, "run_id") == {a, held, rejected, d}
    assert nights.changes == {a: "different", held: "new", rejected: "new", d: "withdrawn"}
    assert {id: (row["status"], row["description"]) for id, row in second.items() if row["source"] == "override"} == {
        **{id: ("ok", text) for id, text in given.items()},
        d: ("withdrawn", None),
    }
    said = summarise(nights.manifest, "out")
    assert "1 withdrawn" in said and "Overrides applied: 4" in said and "does not have: 1 ('gone')" in said

    rows[0]["description"] = "Mine, again."
    third = nights(overrides=overrides(path, *rows))
    assert differing(second, third, "fingerprint") == {a, d}
    assert (nights.changes, third[d]["description"]) == ({a: "different", d: "new"}, first[d]["description"])
    last = nights(keep_text=True, guards={"max_rejected": 1, "allow_missing_overrides": True})
    assert not differing(first, last, "description") | differing(first, last, "fingerprint")


def test_an_override_is_set_aside_while_its_facts_differ(nights, records, tmp_path):
    record, keys = records[0], read_card("restaurants").keys
    row = {"id": record["id"], "description": "Mine.", "facts": Seen.of(*read_values([record]), keys).cell()}
    edits, name = overrides(tmp_path / "edits.parquet", row), record["name"]
    assert nights(overrides=edits)[record["id"]]["description"] == "Mine."
    record["name"] = "Heron"
    for _ in range(2):
        stale = nights(overrides=edits, keep_text=True)[record["id"]]
        assert (stale["description"][:5], stale["source"], stale["issues"]) == (
            "Heron",
            "model",
            ["stale_override:name"],
        )
        assert "set aside, as their facts have changed (stale_override): 1" in summarise(nights.manifest, "out")
    record["name"] = name
    assert nights(overrides=edits, keep_text=True)[record["id"]]["description"] == "Mine."


def test_striking_a_phrase_rewrites_just_the_texts_that_used_it(nights, records, edited):
    first = nights()
    records.reverse()
    second = nights(phrases=edited("is family friendly"), keep_text=True)
    used = {id for id, row in first.items() if "is family friendly" in row["description"]}
    assert used and nights.changes == dict.fromkeys(used, "different")
    for id in first.keys() - used:
        assert second[id] == first[id] | {"fingerprint": second[id]["fingerprint"]} != first[id]
    nights(phrases=edited("is family friendly"))
    assert (nights.manifest.counts.carried, nights.changes) == (len(records), {})


def test_a_kept_text_must_pass_tonights_record_steering_and_limits(nights, records):
    first, model = nights(), treeplan.load("restaurants")
    for place, record in enumerate(records[:12]):
        record |= [{"near": "Ely Abbey"}, {"food": None}, {"eatType": "bistro"}][place % 3]
    steering = {"max_chars": 140, "ban": ["provides"], "require": ["name", "near"]}
    second = nights(keep_text=True, steering=steering)
    for record in records:
        old, new = first[record["id"]]["description"], second[record["id"]]["description"]
        assert new == (
            model.describe([record], **steering)[0].description if model.check(record, old, **steering) else old
        )
    assert 10 < len(nights.changes) < 30


def test_a_kept_row_says_what_it_leaves_out_and_spells_keys_as_tonight(nights, records):
    first = nights(steering={"max_chars": 70, "require": ["name"]})
    for record in records:
        record["eat_type"] = record.pop("eatType")
    second = nights(keep_text=True, steering={"require": ["name"]})
    assert not nights.changes and any(row["issues"] for row in first.values())
    for id, row in second.items():
        assert row["issues"] == [issue.replace("eatType", "eat_type") for issue in first[id]["issues"]]
        assert "eatType" not in str(row)


def sheet(path, *rows):
    """Each row is a record, the text that was shown, whose it is, and the verdict."""
    table = [
        {
            "id": record["id"],
            "description": "",
            "text": text,
            "verdict": verdict,
            "facts": Seen.of(*read_values([record]), read_card("restaurants").keys, text).cell(),
            "ticket": str(Ticket(record["id"], "random", ("a", "b"), (owner,), text_digest(text))),
        }
        for record, text, owner, verdict in rows
    ]
    return [str(write(path, table))]


def test_a_half_judged_blind_pair_withdraws_only_the_bad_text(nights, records, tmp_path):
    first, (a, b, c) = nights(), records[:3]
    rows = [
        row
        for record, ours, other in [(a, "", "bad"), (b, "bad", ""), (c, "bad", "bad")]
        for row in [(record, first[record["id"]]["description"], 0, ours), (record, "Another.", 1, other)]
    ]
    nights(overrides=sheet(tmp_path / "blind.parquet", *rows), keep_text=True)
    assert nights.changes == {b["id"]: "withdrawn", c["id"]: "withdrawn"}


def test_a_withdrawn_text_does_not_come_back(nights, records, tmp_path):
    record = next(record for record in records if not record["near"])
    edits = sheet(tmp_path / "s.parquet", (record, nights()[record["id"]]["description"], 0, "bad"))
    for near, status in (None, "withdrawn"), ("N/A", "withdrawn"), ("Ely Abbey", "ok"):
        record["near"] = near
        assert nights(overrides=edits)[record["id"]]["status"] == status


def test_free_wording_is_kept_beside_a_stale_override(records, tmp_path):
    facts = Seen.of((("name", "Another"),), {"name"}).cell()
    edits = overrides(tmp_path / "o.parquet", *({"id": r["id"], "description": "x", "facts": facts} for r in records))
    table = write(tmp_path / "in.parquet", records)
    run(FREE_MODEL, table, tmp_path / "1", overrides=edits)
    run("restaurants", table, tmp_path / "2", overrides=edits, previous=str(tmp_path / "1"), keep_text=True)
    old, new = published(tmp_path / "1"), published(tmp_path / "2")
    kept = {id for id, row in old.items() if row["description"]}
    assert kept and all(new[id] | {"fingerprint": ""} == old[id] | {"source": "kept", "fingerprint": ""} for id in kept)


def test_a_guard_on_changes_is_answered_by_keeping_the_texts(night, nights, table, tmp_path):
    first, settings = nights(), {"steering": {"ban": ["serves"]}}
    settings |= {"previous": str(nights.output), "guards": {"max_changed": 0.01}}
    with pytest.raises(GuardError, match=r"published texts changed .* --max-changed is 0.01"):
        night(table, tmp_path / "next", **settings | {"steering": {"order": ["area"]}})
    with pytest.raises(GuardError):  # What that run staged must not be taken for kept texts.
        night(table, tmp_path / "next", **settings)
    with pytest.raises(Crash):
        night(table, tmp_path / "next", crash_after(2), keep_text=True, **settings)
    manifest = night(table, tmp_path / "next", keep_text=True, **settings | {"guards": {}})
    used = {id for id, row in first.items() if "serves" in row["description"]}
    assert (manifest.resumed, changes(tmp_path / "next").keys()) == (20, used)
    assert not (tmp_path / "next/_staging").exists()


def test_the_first_releases_texts_are_kept_while_their_whole_record_is(tmp_path, monkeypatch):
    shutil.copytree(RELEASE / "night", tmp_path / "0")
    old, records = published(tmp_path / "0"), pq.read_table(RELEASE / "records.parquet").to_pylist()
    (tmp_path / "p.toml").write_text('subject = "name"\nsentences = ["{name} <does>"]\ndoes = ["is a {eatType}"]')
    texts = [each for each in records if old[each["id"]]["description"] and each["near"] and each["eatType"]]

    def night(number, **settings):
        table, previous = write(tmp_path / f"{number}.parquet", records), str(tmp_path / str(number - 1))
        manifest = run(
            "restaurants",
            table,
            tmp_path / str(number),
            previous=previous,
            phrases=str(tmp_path / "p.toml"),
            **settings,
        )
        rows = published(tmp_path / str(number))
        kept = {id for id, row in rows.items() if row["source"] == "kept"}
        assert all(rows[id]["description"] == old[id]["description"] for id in kept)
        assert (f"outside the phrasebook's promise: {len(kept)}" in summarise(manifest, "")) == bool(kept)
        return kept

    kept = {id for id, row in old.items() if row["description"]}
    for number in 1, 2:  # The phrasebook has no such key, but the old text states it.
        texts[number]["near"] = "Ely Abbey"
        kept.remove(texts[number]["id"])
        assert night(number, keep_text=True) == kept
    short = {id for id in kept if len(old[id]["description"]) <= 90 and "food" not in old[id]["mentioned"]}
    assert night(3, keep_text=True, steering={"max_chars": 90, "drop_keys": ["food"]}) == short != set()
    assert night(4, steering={"max_chars": 90, "drop_keys": ["food"]}) == set()


def test_keeping_needs_a_previous_night(night, table, tmp_path):
    with pytest.raises((UsageError, ValueError), match="no night to keep texts from"):
        night(table, tmp_path / "out", keep_text=True)
