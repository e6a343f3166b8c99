from benchmarks.slot_errors import slot_errors
from treeplan.demo import catalogue
from treeplan.demo.catalogue import KEYS, make_restaurants, write_catalogue
from treeplan.records.examples import load_examples
from treeplan.records.parquet import survey
from treeplan.settings import Columns


def test_a_seed_fixes_the_records_whatever_the_count_or_references():
    plain = list(make_restaurants(50, seed=1))
    longer = list(make_restaurants(80, seed=1, references=2))
    assert plain == [{key: value for key, value in row.items() if key != "text"} for row in longer[:50]]
    assert plain != list(make_restaurants(50, seed=2))


def test_records_vary_in_names_and_in_which_keys_they_have():
    rows = list(make_restaurants(2000))
    assert len({row["name"] for row in rows}) > 1600
    assert len({frozenset(row) for row in rows}) > 80


def test_references_state_each_attribute_and_nothing_else():
    for row in make_restaurants(500, references=2):
        record = {key: row[key] for key in KEYS if key in row}
        for text in row["text"]:
            assert not slot_errors(record, text).total, text


def test_a_catalogue_is_one_file_or_a_folder_of_parts(tmp_path, monkeypatch):
    monkeypatch.setattr(catalogue, "PART_ROWS", 40)
    write_catalogue(str(tmp_path / "parts"), 100, references=1)
    write_catalogue(str(tmp_path / "one.parquet"), 100, references=1)
    assert [file.rows for file in survey(str(tmp_path / "parts"), Columns()).files] == [40, 40, 20]
    assert load_examples(str(tmp_path / "parts"), Columns()) == load_examples(str(tmp_path / "one.parquet"), Columns())
