import datetime as dt
import os
import tempfile
from contextlib import contextmanager
from pathlib import Path

import fsspec
import pyarrow as pa
import pytest
from fsspec.implementations.local import LocalFileSystem
from fsspec.spec import AbstractBufferedFile

from tests.records.files import write
from treeplan.errors import TreeplanError, UsageError
from treeplan.records.examples import load_examples, record_digest
from treeplan.records.infobox import Example, Rejection
from treeplan.records.parquet import survey
from treeplan.settings import Columns

GOOD = {"id": [1], "name": ["Aromi"]}


def records(url, columns=None):
    return list(survey(str(url), columns or Columns()).records())


def test_markers_and_hidden_folders_are_ignored_and_other_files_read(tmp_path):
    root = tmp_path / "_input"
    write(root / "part-0", GOOD)
    write(root / "name=x" / "part-1.parquet", {"id": [2], "name": ["Cotto"]})
    write(root / "empty.parquet", {"other": pa.array([], pa.null())})
    write(root / "_temporary" / "0" / "part-2.parquet", GOOD)
    for junk in ("_SUCCESS", ".part-0.crc", "part-0.crc"):
        (root / junk).touch()
    assert records(root) == [(2, (("name", "Cotto"),)), (1, (("name", "Aromi"),))]
    assert records(root / "*" / "part-1*") == records(root)[:1]


def test_linked_files_and_folders_are_followed(tmp_path):
    write(tmp_path / "real" / "a.parquet", GOOD)
    (tmp_path / "latest").symlink_to(tmp_path / "real")
    (tmp_path / "picked").mkdir()
    (tmp_path / "picked" / "a.parquet").symlink_to(tmp_path / "real" / "a.parquet")
    assert records(tmp_path / "latest") == records(tmp_path / "picked") == records(tmp_path / "real")


@pytest.mark.parametrize("pattern", ["", "*", "*/*.parquet", "**/*.parquet", "?/*", "**"])
def test_a_linked_subfolder_is_read_and_no_file_twice(tmp_path, pattern):
    root = tmp_path / "in"
    write(root / "b" / "1.parquet", GOOD)
    write(tmp_path / "elsewhere" / "2.parquet", {"id": [2], "name": ["Cotto"]})
    for link, target in {"a": "b", "b/loop": "..", "b/0.parquet": "1.parquet", "c": "../elsewhere", "d": "c"}.items():
        (root / link).symlink_to(target)
    (root / "_stale").symlink_to("nowhere")
    assert [file.name for file in survey(str(root / pattern), Columns()).files][:1] == ["b/1.parquet"]
    assert [id for id, _ in records(root / pattern)] == [1, 2]


@pytest.mark.parametrize("target", ["nowhere", "link"])
def test_a_link_that_leads_nowhere_is_named(tmp_path, target):
    write(tmp_path / "a.parquet", GOOD)
    (tmp_path / "link").symlink_to(target)
    with pytest.raises(UsageError, match=f"{tmp_path}/link"):
        records(tmp_path)


@contextmanager
def not_root():
    user = os.geteuid()
    os.seteuid(user or 65534)
    try:
        yield
    finally:
        os.seteuid(user)


@pytest.mark.parametrize("mode", [0o000, 0o111, 0o444])
@pytest.mark.parametrize("pattern", ["", "*/*.parquet", "**/*.parquet"])
def test_a_subfolder_that_may_not_be_read_is_named(mode, pattern):
    with tempfile.TemporaryDirectory() as folder:  # Only its owner may enter tmp_path.
        root = Path(folder)
        root.chmod(0o755)
        for name in ("open", "shut", "_temporary"):
            write(root / name / "a.parquet", GOOD)
        (root / "shut").chmod(mode)
        (root / "_temporary").chmod(mode)
        with not_root():
            assert len(records(root / "o*" / "*.parquet")) == 1
            with pytest.raises(UsageError, match=r"Cannot read .*/shut.*Permission denied"):
                records(root / pattern)


def numbered(count, letter="a"):
    return {"id": range(count), "name": [f"{number:05}{letter * 200}" for number in range(count)]}


@pytest.mark.parametrize("midway", [False, True])
@pytest.mark.parametrize("in_place", [False, True])
@pytest.mark.parametrize("rows", [0, 5000, 20_000, 30_000])
def test_no_row_comes_from_a_file_that_changed_after_the_survey(tmp_path, rows, in_place, midway):
    """With as many rows, it also has the same size and mtime."""
    options = {"compression": "none", "row_group_size": 6000}
    file = write(tmp_path / "a.parquet", numbered(20_000), **options)
    old, tables = os.stat(file), survey(file, Columns()).batches()
    names = next(tables)["name"].to_pylist() if midway else []
    if rows:
        new = write(tmp_path / ("a.parquet" if in_place else "b.parquet"), numbered(rows, "b"), **options)
        os.utime(new, ns=(old.st_atime_ns, old.st_mtime_ns))
        os.replace(new, file)
    else:
        os.truncate(file, 0) if in_place else os.remove(file)
    with pytest.raises(TreeplanError, match=r"a\.parquet was rewritten or removed") as caught:
        for table in tables:
            names += table["name"].to_pylist()
    assert caught.value.exit_status == 1 and not any("b" in name for name in names)


@pytest.mark.parametrize(
    ("error", "exit_status"),
    [("OSError('Forbidden: a')", 2), ("ValueError('Bad Request: a')", 2), ("OSError(5, 'Input/output error')", 1)],
)
def test_an_error_from_the_stream_is_not_damage(tmp_path, error, exit_status):
    """The first two are what `gcsfs.retry.validate_response` raises for a 403 and a 400. GCS has no local server."""

    class Refusing(AbstractBufferedFile):
        def _fetch_range(self, start, end):
            exec(f"raise {error}", {"__name__": "gcsfs.retry"})

    class Store(LocalFileSystem):
        @classmethod
        def _strip_protocol(cls, path):
            return path.removeprefix("refusing://")

        def _open(self, path, mode, **options):
            return Refusing(self, path)

    fsspec.register_implementation("refusing", Store, clobber=True)
    with pytest.raises(TreeplanError, match=r"^Cannot read .*a\.parquet: (Forbidden|Bad Request|Input)") as caught:
        records("refusing://" + write(tmp_path / "a.parquet", GOOD))
    assert caught.value.exit_status == exit_status


@pytest.mark.parametrize(("keep", "reason"), [(0, "zero bytes"), (3, "cut off"), (-20, "cut off")])
def test_a_cut_off_file_is_named(tmp_path, keep, reason):
    write(tmp_path / "a.parquet", GOOD)
    torn = Path(write(tmp_path / "b.parquet", GOOD))
    torn.write_bytes(torn.read_bytes()[:keep])
    with pytest.raises(UsageError, match=rf"b\.parquet .*{reason}"):
        survey(str(tmp_path), Columns())


def test_a_damaged_page_is_named_when_it_is_read(tmp_path):
    file = Path(write(tmp_path / "a.parquet", GOOD, compression="none", write_page_checksum=True))
    file.write_bytes(file.read_bytes().replace(b"Aromi", b"Arumi", 1))
    with pytest.raises(UsageError, match=r"a\.parquet is damaged"):
        records(file)


@pytest.mark.parametrize(
    ("usual", "odd", "message"),
    [
        (GOOD, {"id": [1], "title": ["x"]}, 'no column "name" .it has "title".; the 20 files before it do'),
        (GOOD, {**GOOD, "area": ["x"]}, 'has a column "area"'),
        (GOOD, {"name": ["x"]}, 'no column "id"'),
        (GOOD, {"id": ["1"], "name": ["x"]}, "are string"),
        (GOOD, {"id": [1.0], "name": ["x"]}, "of type double"),
        ({"id": [1], "attributes": [{"name": "x"}]}, {"id": [1], "attributes": [{"title": "x"}]}, "attributes.name"),
        ({"id": [1], "attributes": ["{}"]}, {"id": [1], "attrs": ["{}"]}, 'no column "attributes"'),
        ({"id": [1], "attributes": ["{}"]}, {"id": [1], "attributes": [[{"k": "a", "v": "b"}]]}, "of type list"),
    ],
)
def test_a_file_that_differs_from_the_others_is_named(tmp_path, usual, odd, message):
    for number in range(20):
        write(tmp_path / f"part-{number:02}.parquet", usual)
    write(tmp_path / "part-20.parquet", odd)
    with pytest.raises(UsageError, match=message) as error:
        survey(str(tmp_path), Columns())
    assert "part-20.parquet" in error.value.cause


def test_files_may_differ_in_spelling_order_and_width(tmp_path):
    write(tmp_path / "a.parquet", {"id": pa.array([1], pa.int32()), "eatType": ["pub"]})
    write(tmp_path / "b.parquet", {"eat_type": pa.array([None], pa.null()), "id": [2]})
    assert records(tmp_path) == [(1, (("eatType", "pub"),)), (2, Rejection("empty"))]


def test_a_missing_input_or_named_column_is_refused(tmp_path):
    with pytest.raises(UsageError, match="does not exist"):
        records(tmp_path / "nothing")
    with pytest.raises(UsageError, match="no data files"):
        records(tmp_path)
    with pytest.raises(UsageError, match='no column "facts"'):
        records(write(tmp_path / "a.parquet", GOOD), Columns(attributes_column="facts"))


def test_a_spark_timestamp_keeps_its_century(tmp_path):
    born = pa.array([dt.datetime(1612, 3, 4)], pa.timestamp("us"))
    url = write(tmp_path / "a.parquet", {"id": [1], "born": born}, flavor="spark", store_schema=False)
    assert records(url) == [(1, (("born", "1612-03-04"),))]


def test_one_row_is_found_by_its_id(tmp_path):
    write(tmp_path / "a.parquet", {"id": range(50), "n": range(100, 150)}, row_group_size=7)
    source = survey(str(tmp_path), Columns())
    assert (source.find("37"), source.find("037")) == ((("n", "137"),), None)


def test_rows_with_equal_attributes_are_one_example(tmp_path):
    write(tmp_path / "a.parquet", {"name": ["A", "B", None], "eatType": ["pub", None, None], "text": ["1", " ", "3"]})
    write(tmp_path / "b.parquet", {"Eat Type": ["pub"], "name": [" A"], "text": [["4", None, "5\n6"]]})
    assert load_examples(str(tmp_path), Columns()) == [
        Example(None, (("name", "A"), ("eatType", "pub")), ("1", "4", "5 6")),
        Example(None, (("name", "B"),), ()),
        Example(None, Rejection("empty"), ("3",)),
    ]


def test_a_digest_tells_which_key_has_which_value():
    assert record_digest((("a", "x"), ("b", "y"))) != record_digest((("a", "y"), ("b", "x")))
    assert record_digest((("a", "bc"),)) != record_digest((("ab", "c"),))


@pytest.mark.parametrize("plaintext_footer", [False, True])
def test_encrypted_parquet_is_called_that(tmp_path, plaintext_footer):
    from pyarrow.parquet import encryption

    class Kms(encryption.KmsClient):
        def wrap_key(self, key, name):
            return key.hex()

    settings = encryption.EncryptionConfiguration("k", column_keys={"k": ["name"]}, plaintext_footer=plaintext_footer)
    keys = encryption.CryptoFactory(lambda _: Kms()).file_encryption_properties(
        encryption.KmsConnectionConfig(), settings
    )
    with pytest.raises(UsageError, match=r"a\.parquet is encrypted"):
        records(write(tmp_path / "a.parquet", GOOD, encryption_properties=keys))


def test_partition_keys_are_attributes_unless_the_row_has_its_own(tmp_path):
    folder = tmp_path / "region=above" / "a%3Db=c%20%C3%A9+" / "Area=folder" / "gone=__HIVE_DEFAULT_PARTITION__"
    write(folder / "0.parquet", {"id": [1, 2, 3], "attributes": ['{"area": "own"}', None, "{"]})
    assert records(tmp_path / "region=above") == [
        (1, (("area", "own"), ("a=b", "c é+"))),
        (2, (("a=b", "c é+"), ("Area", "folder"))),
        (3, Rejection("unreadable")),
    ]


def test_with_no_model_a_column_that_is_never_text_is_left_out(tmp_path):
    columns = {"ID": [1], "Attributes": ["warm, dry"], "shape": [b"\xff"], "vector": [[0.5] * 1536], "Text": ["Dry."]}
    url = write(tmp_path / "a.parquet", columns)
    assert load_examples(url, Columns()) == [Example(1, (("Attributes", "warm, dry"),), ("Dry.",))]
    assert "cannot be read as text: shape, vector." in next(survey(url, Columns()).notes())
