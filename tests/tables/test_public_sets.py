"""The readers of E2E and WikiBio, on small files in their formats and on the sets themselves."""

import functools
import threading
from contextlib import suppress
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from treeplan.cli import prepare
from treeplan.errors import UsageError
from treeplan.records.examples import load_examples
from treeplan.records.infobox import Example
from treeplan.settings import Columns
from treeplan.tables import e2e, wikibio

QUICK = settings(derandomize=True, database=None, deadline=None, max_examples=80)
SPLITS = ("train", "valid", "test")
MEANING = "name[Café X], customer rating[5 out of 5]"
E2E = f'"mr","ref"\r\n"{MEANING}","One\nline."\r\nname[Y],Y.\n"{MEANING}",Two.'
WORDS = [f"w{number}" for number in range(1, 12)]
BOX = "\t".join(
    [
        *(f"title_{number}:w{number}" for number in (10, 11, *range(1, 10))),
        "image:<none>\tsite_1:http://a.b\tyears_1_1:1\u00a0000\tyears_1_2:-lrb-\tyears_1_3:-rrb-",
    ]
)
WIKIBIO = {"box": f"{BOX}\nname_1:b\n", "nb": "2\n1\n", "sent": "a -lrb- x\u2028y -rrb- .\nsecond .\nb .\n"}


def write_e2e(folder, content=E2E):
    for name in ("trainset.csv", "devset.csv", "testset_w_refs.csv"):
        (folder / name).write_bytes(content.encode() if isinstance(content, str) else content)


def write_wikibio(folder, files, nested=False):
    for split in SPLITS:
        home = folder / split if nested else folder
        home.mkdir(exist_ok=True)
        for ending, content in files.items():
            (home / f"{split}.{ending}").write_bytes(content.encode() if isinstance(content, str) else content)


def prepared(command, source, folder, split="valid"):
    command(str(source), str(folder / "out"))
    return load_examples(str(folder / "out" / f"{split}.parquet"), Columns())


@pytest.fixture
def served(tmp_path):
    handler = functools.partial(SimpleHTTPRequestHandler, directory=tmp_path)
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}"
        server.shutdown()


def test_e2e_has_a_row_for_each_meaning_from_a_folder_or_a_url(tmp_path, served):
    write_e2e(tmp_path)
    expected = [
        Example(MEANING, (("name", "Café X"), ("customer rating", "5 out of 5")), ("One line.", "Two.")),
        Example("name[Y]", (("name", "Y"),), ("Y.",)),
    ]
    assert prepared(prepare.e2e, tmp_path, tmp_path) == expected
    assert prepared(prepare.e2e, served, tmp_path) == expected


@pytest.mark.parametrize(("nested", "ids"), [(False, ("valid-1", "valid-2")), (True, ("71", "72"))])
def test_wikibio_is_read_in_both_layouts(tmp_path, nested, ids):
    write_wikibio(tmp_path, WIKIBIO | ({"id": "71\n72\n"} if nested else {}), nested)
    box = (("title", " ".join(WORDS)), ("site", "http://a.b"), ("years_1", "1 000 ( )"))
    assert prepared(prepare.wikibio, tmp_path, tmp_path) == [
        Example(ids[0], box, ("a ( x y ) .",)),
        Example(ids[1], (("name", "b"),), ("b .",)),
    ]


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"nb": "2\n"}, r"Line 2 of .*train\.nb"),
        ({"nb": "2\n5\n"}, r"train\.sent ends before article 2"),
        ({"nb": "1\n1\n"}, r"train\.sent holds more"),
        ({"box": "name_1:a\noops\n"}, r"Line 2 of .*train\.box"),
        ({"box": b"name_1:\xff\n"}, "not UTF-8"),
    ],
)
def test_wikibio_files_out_of_step_are_refused_and_leave_nothing(tmp_path, change, message):
    write_wikibio(tmp_path, WIKIBIO | change)
    with pytest.raises(UsageError, match=message):
        prepared(prepare.wikibio, tmp_path, tmp_path)
    assert not list((tmp_path / "out").iterdir())


@pytest.mark.parametrize("command", [prepare.e2e, prepare.wikibio])
def test_a_folder_without_the_set_is_refused(tmp_path, command):
    with pytest.raises(UsageError, match="train"):
        prepared(command, tmp_path, tmp_path)


KEYS = st.from_regex(r"[a-z]([a-z _1]{0,5}[a-z1])?", fullmatch=True)


@QUICK
@given(st.lists(st.tuples(KEYS, st.text(st.characters(exclude_characters="[]"))), min_size=1, max_size=4))
def test_a_meaning_survives_a_round_trip(slots):
    assert e2e.parse_meaning(", ".join(f"{key}[{value}]" for key, value in slots)) == tuple(slots)


@QUICK
@given(st.dictionaries(KEYS, st.lists(st.text("ab:_1é", min_size=1), min_size=1, max_size=12)), st.randoms())
def test_a_box_survives_a_round_trip_in_any_order(fields, rng):
    tokens = [f"{key}_{place}:{word}" for key, words in fields.items() for place, word in enumerate(words, 1)]
    rng.shuffle(tokens)
    assert dict(wikibio.parse_box("\t".join(tokens))) == {key: " ".join(words) for key, words in fields.items()}


NOISE = st.binary() | st.text('ab[],"\t\r\n:_12 \0').map(str.encode)


@QUICK
@given(NOISE, NOISE)
def test_any_bytes_give_rows_or_a_usage_error(tmp_path_factory, first, second):
    folder = tmp_path_factory.mktemp("noise")
    write_e2e(folder, b"mr,ref\n" + first)
    write_wikibio(folder, {"box": first, "nb": "1\n", "sent": second})
    for reader in (e2e, wikibio):
        with suppress(UsageError):
            assert all(row["id"] and row["text"] for row in reader.open_split(str(folder), "test"))


def test_the_public_sets_have_their_published_sizes(public_data, tmp_path):
    prepare.e2e(f"{public_data}/e2e", str(tmp_path))
    splits = [load_examples(str(tmp_path / f"{split}.parquet"), Columns()) for split in SPLITS]
    assert [sum(len(example.references) for example in split) for split in splits] == [42_061, 4_672, 4_693]
    assert len(splits[2]) == 630
