import bz2
import json

import pyarrow.parquet as pq
import pytest

from tests.dumps import export, page, revision, village
from treeplan import storage
from treeplan.cli.app import main
from treeplan.errors import UsageError
from treeplan.pipelines.prepare import job
from treeplan.pipelines.prepare.job import prepare_wikipedia
from treeplan.records.parquet import survey
from treeplan.settings import Columns


@pytest.fixture
def dump(tmp_path):
    def dump(name, *pages):
        (tmp_path / name).write_bytes(export(*pages))
        return str(tmp_path / name)

    return dump


@pytest.fixture
def out(tmp_path):
    return str(tmp_path / "pages")


def populations(folder):
    """As `generate` reads the folder."""
    return sorted((id, int(dict(record)["population"])) for id, record in survey(folder, Columns()).records())


def ids(folder):
    return [id for id, _ in populations(folder)]


def test_the_command_writes_rows_and_counts_the_other_pages(dump, out, capsys):
    box = revision("{{Infobox settlement|population=5}}")
    others = page(3, "Talk:A", box, ns=1), page(4, "B", box, more='<redirect title="A"/>'), page(5, "C", revision("C."))
    main(["prepare", "wikipedia", dump("a.xml", village(1), page(2, "D", box), *others), out])

    assert capsys.readouterr().out.splitlines() == [
        f"{out}: 2 rows from 5 pages",
        "Rows with no text: 1",
        "Left out: 1 redirects, 1 in other namespaces, 1 with no infobox, 0 repeats of a page",
    ]
    first, second = pq.read_table(out).to_pylist()
    attributes = {"page_title": "Village 1", "page_template": "Infobox settlement", "population": "100"}
    pairs = [{"key": key, "value": value} for key, value in attributes.items()]
    assert first == {"id": 1, "attributes": pairs, "text": "Village 1 is a village."}
    assert second["text"] is None


def test_a_stopped_run_is_refused_as_input_and_goes_on_within_a_file(dump, out, monkeypatch):
    dumps = [dump("a.xml", *map(village, range(1, 8))), dump("b.xml", village(8))]
    page_rows, seen = job.page_rows, []

    def stopping(pages, counts):
        for row in page_rows(pages, counts):
            seen.append(row["id"])
            if len(seen) == 5:
                raise KeyboardInterrupt
            yield row

    monkeypatch.setattr(job, "PART_PAGES", 3)
    monkeypatch.setattr(job, "page_rows", stopping)
    with pytest.raises(KeyboardInterrupt):
        prepare_wikipedia(dumps, out)
    with pytest.raises(UsageError, match="is not whole"):
        ids(out)

    for _ in range(2):
        assert prepare_wikipedia(dumps, out) == {"pages": 8, "rows": 8}
        assert ids(out) == list(range(1, 9))
        assert seen == [1, 2, 3, 4, 5, 4, 5, 6, 7, 8]


def test_a_rerun_holds_only_what_its_own_files_hold_now(dump, out):
    prepare_wikipedia([dump("a.xml", village(1)), dump("b.xml", village(2))], out)
    prepare_wikipedia([dump("a.xml", village(1, 2000), village(3))], out)
    assert populations(out) == [(1, 2000), (3, 100)]


def test_a_rerun_that_fails_leaves_the_earlier_pages(dump, out, tmp_path):
    prepare_wikipedia([dump("a.xml", village(1))], out)
    (tmp_path / "cut.xml").write_bytes(export(village(3), village(4))[:-40])
    with pytest.raises(UsageError, match=r"cut\.xml is cut off"):
        prepare_wikipedia([dump("b.xml", village(2), village(5)), str(tmp_path / "cut.xml")], out)
    assert ids(out) == [1]


def test_a_page_in_two_files_keeps_its_latest_revision(dump, out):
    early, late = "2016-01-01T00:00:00Z", "2021-01-01T00:00:00Z"
    one = dump("a.xml", village(1, 10, early), village(2, 21, late), village(3, 30))
    other = dump("b.xml", village(1, 11, late), village(2, 20, early))
    for _ in range(2):
        counts = prepare_wikipedia([one, other], out)
        assert (counts["rows"], counts["repeats"]) == (3, 2)
        assert populations(out) == [(1, 11), (2, 21), (3, 30)]
    prepare_wikipedia([one], out)
    assert populations(out) == [(1, 10), (2, 21), (3, 30)]


def test_one_id_for_two_pages_is_refused(dump, out):
    dumps = [dump("a.xml", village(1)), dump("b.xml", village(1).replace("Village", "Town"))]
    with pytest.raises(UsageError, match=r'id 1 is both "Village 1" in .*a\.xml and "Town 1" in .*b\.xml'):
        prepare_wikipedia(dumps, out)


def test_nothing_of_the_users_is_overwritten(dump, out, tmp_path):
    one, other = dump("a.xml", village(1)), dump("b.xml", village(2))
    with pytest.raises(UsageError, match="is a file"):
        prepare_wikipedia([one], other)
    with pytest.raises(UsageError, match="holds other files"):
        prepare_wikipedia([one], str(tmp_path))
    with pytest.raises(UsageError, match="does not exist"):
        prepare_wikipedia([one + "x"], out)
    assert sorted(path.name for path in tmp_path.iterdir()) == ["a.xml", "b.xml"]


def test_a_folder_of_a_later_format_is_left_alone(dump, out, tmp_path):
    prepare_wikipedia([dump("a.xml", village(1))], out)
    (tmp_path / "pages/_pages.json").write_text(json.dumps({"format_version": 2}))
    with pytest.raises(UsageError, match="format version"):
        prepare_wikipedia([dump("b.xml", village(2))], out)


@pytest.mark.ray
def test_files_on_s3_are_ray_tasks(ray_cluster, s3_bucket, monkeypatch):
    dumps, out = [f"{s3_bucket}/dump/{id}.xml.bz2" for id in range(3)], f"{s3_bucket}/pages"
    packed = [bz2.compress(export(village(id), village(id + 10))) for id in range(3)]
    for url, content in zip(dumps, [*packed[:2], packed[2][:-20]], strict=True):
        storage.write_bytes(url, content)
    monkeypatch.setattr(job, "LEAST_BYTES_FOR_RAY", 0)
    monkeypatch.setattr(job, "read_pages", None)  # Only a worker can read.

    with pytest.raises(UsageError, match=r"2\.xml\.bz2 is cut off"):
        prepare_wikipedia(dumps, out)
    for url, content in zip(dumps, packed, strict=True):
        storage.write_bytes(url, content)
    storage.write_bytes(dumps[0], bz2.compress(export(village(0))))
    assert prepare_wikipedia(dumps, out)["rows"] == 5
    assert ids(out) == [0, 1, 2, 11, 12]
