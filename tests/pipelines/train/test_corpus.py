import random
import uuid

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from treeplan.demo.catalogue import make_restaurants
from treeplan.errors import UsageError
from treeplan.paper.wording import FreeWording
from treeplan.pipelines.train.corpus import Corpus
from treeplan.records.parquet import survey
from treeplan.settings import Columns, ModelSettings

pytestmark = [pytest.mark.ray, pytest.mark.usefixtures("ray_cluster")]

ROWS = [record | {"text": text} for record in make_restaurants(50, references=3) for text in record["text"]]
SCHEMA = pa.Table.from_struct_array(pa.array(ROWS)).schema


@pytest.fixture
def table(tmp_path):
    def write(*files):
        folder = tmp_path / uuid.uuid4().hex
        folder.mkdir()
        for number, rows in enumerate(files):
            pq.write_table(pa.Table.from_pylist(rows, SCHEMA), folder / f"{number}.parquet", row_group_size=40)
        return survey(str(folder), Columns(), ids=False, texts=True)

    return write


def read(*tables):
    return Corpus.read(*tables, learn=lambda examples, _: FreeWording.study(examples, ModelSettings()))


def test_records_are_held_out_whole_however_their_rows_are_filed(table, tmp_path):
    one, other = read(table(ROWS)), read(table(ROWS[::-2], [], ROWS[-2::-2]))
    assert [len(example.references) for example in one.valid] == [3] * 5
    assert (one.valid, one.digest) == (other.valid, other.digest)
    pairs = [corpus.code(str(tmp_path / "pairs")).shard(0, 1) for corpus in (one, other)]
    assert len(pairs[0]) == 45 * 3 and pairs[0] == pairs[1]


def test_a_partition_key_is_learnt_only_if_the_texts_state_it(tmp_path):
    rows = [record | {"text": text} for record in make_restaurants(300, references=1) for text in record["text"]]
    loads = {"dt": "2026-01-0{}", "part": "{}", "source": "feed {}"}
    for row in rows:
        row |= {key: form.format(random.Random(key + row["id"]).randint(1, 2)) for key, form in loads.items()}
    table = pa.Table.from_struct_array(pa.array(rows))
    pq.write_to_dataset(table, tmp_path, partition_cols=["area", "familyFriendly", *loads])
    corpus = read(survey(str(tmp_path), Columns(), ids=False, texts=True))
    keys = corpus.wording.language.lexicon.keys.keys()
    assert keys & {"area", "familyfriendly", *loads} == {"area", "familyfriendly"}
    assert "switched off, as the texts do not state them: dt, part, source." in corpus.summary()


def test_with_a_validation_input_nothing_is_held_out(table, tmp_path):
    corpus = read(table(ROWS[:120]), table(ROWS[120:]))
    assert sorted(text for each in corpus.valid for text in each.references) == sorted(r["text"] for r in ROWS[120:])
    assert corpus.code(str(tmp_path / "pairs")).count == 120


def test_unusable_rows_are_counted_and_a_changed_text_is_other_data(table):
    unusable = [ROWS[0] | {"text": None}, ROWS[1] | {"text": " "}, {"text": "Of nothing."}]
    corpus = read(table(ROWS + unusable))
    assert "150 texts of 50 records (rows left out: 2 without text, 1 empty)" in corpus.summary()
    assert corpus.digest != read(table([*ROWS[1:], ROWS[0] | {"text": "Another text."}])).digest


@pytest.mark.parametrize(
    ("rows", "said"),
    [([], "has no rows"), (ROWS[:3], "holds one record"), ([ROWS[0] | {"text": None}], "1 without text")],
)
def test_too_little_data_is_refused(table, rows, said):
    with pytest.raises(UsageError, match=said):
        read(table(rows))


def test_a_page_that_only_a_worker_finds_damaged_is_named(table):
    data = table(ROWS)
    with open(data.files[0].path, "r+b") as file:
        file.seek(4)
        file.write(b"\xff" * 64)
    with pytest.raises(UsageError, match=r"^0\.parquet is damaged"):
        read(survey(data.url, Columns(), ids=False, texts=True))
