import json
import random
import shutil
from collections import Counter

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from tests.pipelines.generate.nights import manifest_of
from tests.reports.page import HOSTILE, Page
from treeplan.contracts.output import output_schema
from treeplan.editing.rewording import REORDERED, changes, marked
from treeplan.inference.rows import Span

STATUSES = "ok", "ok", "ok", "ok", "held", "rejected", "withdrawn"


@pytest.fixture
def output(release, tmp_path):
    """Writes an output with these rows, in three files."""

    def write(name, rows):
        (folder := tmp_path / name).mkdir()
        empty = {"status": "ok", "issues": [], "mentioned": [], "spans": [], "source": "model"}
        files = [{"name": f"part-{part}.parquet", "size": 0, "rows": len(rows[part::3])} for part in range(3)]
        for part, file in enumerate(files):
            table = pa.Table.from_pylist([empty | row for row in rows[part::3]], output_schema(pa.string()))
            pq.write_table(table, folder / file["name"])
        (folder / "_manifest.json").write_text(json.dumps(manifest_of(release / "night") | {"files": files}))
        (folder / "_SUCCESS").touch()
        return folder

    return write


def random_rows(rng, spell):
    rows = []
    for id in rng.sample(range(700), 600):
        status, keys, is_override = rng.choice(STATUSES), rng.sample("abc", rng.randint(1, 2)), rng.random() < 0.1
        row = {"id": str(id), "status": status, "description": " ".join(keys) if status == "ok" else None}
        rows.append(row | ({"source": "override"} if is_override else {"mentioned": list(map(spell, keys))}))
    return rows


def test_the_counts_are_those_of_a_plain_comparison(output, treeplan):
    rng = random.Random(0)
    old, new = ({row["id"]: row for row in random_rows(rng, spell)} for spell in (str.lower, str.upper))
    kinds, facts = {}, Counter()
    for id in old | new:
        if id not in old or id not in new:
            kinds[id] = "added" if id in new else "removed"
        elif old[id]["status"] != new[id]["status"]:
            kinds[id] = f"newly_{new[id]['status']}"
        else:
            kinds[id] = "unchanged" if old[id]["description"] == new[id]["description"] else "reworded"
        if kinds[id] == "reworded" and "source" not in old[id] | new[id]:
            before, after = set(map(str.upper, old[id]["mentioned"])), set(new[id]["mentioned"])
            facts.update([(key, "gained") for key in after - before] + [(key, "lost") for key in before - after])

    folders = output("old", list(old.values())), output("new", list(new.values()))
    found = json.loads(treeplan("compare", *folders, "--json").out)
    assert found["counts"] == Counter(kinds.values())
    assert {(fact["key"], way): fact[way] for fact in found["facts"] for way in ("gained", "lost")} == facts
    for kind, examples in found["examples"].items():
        assert [kinds[example["id"]] for example in examples] == [kind] * 5
        for example in examples:
            for side, rows in ("old", old), ("new", new):
                assert (example[side] or {}).get("description") == rows.get(example["id"], {}).get("description")
    again = json.loads(treeplan("compare", folders[0], output("turned", list(new.values())[::-1]), "--json").out)
    assert again | {"new": None} == found | {"new": None}


@pytest.mark.slow
def test_an_edited_phrase_is_the_commonest_change(nights, treeplan, tmp_path):
    found = json.loads(treeplan("compare", nights.old, nights.new, "--json", "--report", tmp_path / "c.html").out)
    change = found["wording"]["changes"][0]
    assert (change["old"], change["new"]) == ("serves {food} food", "cooks {food} dishes")
    assert "cooks" in change["examples"][0]["new"]["description"]
    assert [each["name"] for each in found["settings"]] == ["phrases"]
    assert "cooks {food} dishes" in Page(tmp_path / "c.html").text
    assert '"serves {food} food" → "cooks {food} dishes"' in treeplan("compare", nights.old, nights.new).out


@pytest.mark.parametrize(
    ("old", "new", "expected"),
    [
        ("[Al] is located near [Bo].", "[Al] is near [Bo].", [("located", "")]),
        ("[Al] is near [Bo].", "[Al] is near [Cy].", [("Bo", "Cy")]),
        ("[Al] is open.", "[Al] is open, near [Bo].", [("", ", near {1}")]),
        ("[Al] is [kid friendly].", "[Al] is [kid-friendly].", [("kid friendly", "kid-friendly")]),
        ("[Al] is big and old.", "[Al] is old and big.", [REORDERED]),
        ("[北京]是一家酒吧。", "[北京]是一家酒馆。", [("吧", "馆")]),
    ],
)
def test_changes_of_wording(old, new, expected):
    def with_spans(marked_up):
        text, spans = "", []
        for place, words in enumerate(marked_up.replace("]", "[").split("[")):
            spans += [Span(len(text), len(text + words), str(place // 2))] * (place % 2)
            text += words
        return text, spans

    assert changes(*with_spans(old), *with_spans(new)) == expected


@pytest.mark.parametrize(
    ("new", "expected"),
    [
        ("Al is near Bo and serves very good food.", [("near {near}", "is near {near} and")]),
        ("Al by Bo has very good food.", [("serves", "by {near} has"), ("{near}", "{near}")]),
    ],
)
def test_a_value_that_moves_is_not_dropped(new, expected):
    old = "Al serves very good food near Bo."
    spans = ([Span(text.index("Bo"), text.index("Bo") + 2, "near")] for text in (old, new))
    assert changes(old, next(spans), new, next(spans)) == expected


def test_marking_loses_no_character():
    rng = random.Random(0)
    for length in [*range(100), 2000]:
        old, new = ("".join(rng.choices("ab  -'.,\n北1é", k=length)).rstrip() for _ in range(2))
        assert ["".join(piece for piece, _ in side) for side in marked(old, new)] == [old, new]


def test_users_text_stays_text(output, treeplan, tmp_path):
    row = {"id": HOSTILE, "description": f"{HOSTILE} \x1b[2J", "mentioned": [HOSTILE]}
    held = {"id": "1", "status": "held", "draft": HOSTILE, "issues": [HOSTILE]}
    folders = output("old", [{"id": HOSTILE, "description": "Plain."}]), output("new", [row, held])
    printed = treeplan("compare", *folders, "--report", tmp_path / "c.html").out
    assert "[bold]" in printed and "\x1b" not in printed
    (page := Page(tmp_path / "c.html")).assert_inert()
    assert page.text.count(HOSTILE) > 4


def test_an_earlier_release_and_an_empty_output(output, release, treeplan, tmp_path):
    night, empty, rows = release / "night", output("empty", []), manifest_of(release / "night")["counts"]["rows"]
    for old, new, counts in (night, night, {"unchanged": rows}), (night, empty, {"removed": rows}), (empty, empty, {}):
        found = json.loads(treeplan("compare", old, new, "--json", "--report", tmp_path / "c.html").out)
        assert +Counter(found["counts"]) == counts
    assert "Added" in treeplan("compare", empty, night).out


def test_a_folder_that_is_not_whole_is_refused(output, treeplan):
    whole = output("whole", [{"id": str(id), "description": "Text."} for id in range(4)])
    broken = shutil.copytree(whole, whole.with_name("broken"))
    treeplan("compare", whole, broken, "--report", "c.parquet", fails=".html")
    shutil.copy(broken / "part-1.parquet", broken / "part-0.parquet")
    treeplan("compare", whole, broken, fails="does not have the 2 rows")
    (broken / "part-0.parquet").write_bytes((whole / "part-0.parquet").read_bytes()[:-20])
    treeplan("compare", whole, broken, fails="part-0.parquet is damaged")
    pq.write_table(pa.table({"id": ["1", "2"]}), broken / "part-0.parquet")
    treeplan("compare", whole, broken, fails="part-0.parquet is damaged")
    (broken / "part-0.parquet").unlink()
    treeplan("compare", whole, broken, fails="part-0.parquet does not exist")
    (broken / "_SUCCESS").unlink()
    treeplan("compare", whole, broken, fails="has not finished")
