import bz2
import contextlib
import gzip
import io
import lzma
import tracemalloc

import pytest

from tests.dumps import HEAD, export, page, revision, village
from treeplan.errors import TreeplanError, UsageError
from treeplan.tables import unpack
from treeplan.tables.wikipedia.export import MAX_TEXT, read_pages

VILLAGES = export(*map(village, range(1, 6)))
PACKERS = {
    "plain": bytes,
    "bz2": bz2.compress,
    "multistream": lambda xml: b"".join(map(bz2.compress, xml.splitlines(keepends=True))),
    "gz": gzip.compress,
    "xz": lzma.compress,
    "utf-16": lambda xml: xml.decode().encode("utf-16"),
    "bom": lambda xml: b"\xef\xbb\xbf" + xml,
}


@pytest.fixture
def read(tmp_path):
    def read(content):
        (tmp_path / "dump").write_bytes(content)
        return list(read_pages(str(tmp_path / "dump")))

    return read


@pytest.mark.parametrize("packing", PACKERS)
def test_every_packing_gives_the_same_pages_and_no_cut_passes(read, packing):
    packed = PACKERS[packing](VILLAGES)
    assert [(each.id, each.title) for each in read(packed)] == [(id, f"Village {id}") for id in range(1, 6)]
    for end in range(0, len(packed) - 2, 37):
        with pytest.raises(UsageError, match=r"cut off|not XML"):
            read(packed[:end])


def test_a_multistream_file_that_ends_between_streams_is_cut_off(read):
    with pytest.raises(UsageError, match="cut off"):
        read(PACKERS["multistream"](VILLAGES.removesuffix(b"</mediawiki>\n")))


def test_no_changed_byte_of_a_bzip2_file_gives_other_pages(read):
    packed = PACKERS["multistream"](VILLAGES)
    whole = read(packed)
    for place in range(0, len(packed), 7):
        with contextlib.suppress(UsageError):
            assert read(packed[:place] + bytes([packed[place] ^ 0x55]) + packed[place + 1 :]) == whole


def test_a_storage_fault_is_not_taken_for_damage(monkeypatch):
    class Failing(io.BytesIO):
        def read(self, size=-1):
            raise OSError("the line is down")

    packed = bz2.compress(VILLAGES)
    monkeypatch.setattr(unpack, "read_chunks", lambda url: iter([packed]))
    monkeypatch.setattr(unpack, "opened", lambda url: Failing(packed))
    with pytest.raises(TreeplanError, match=r"Cannot read s3://b/dump: .*the line is down"):
        list(read_pages("s3://b/dump"))


def test_the_latest_revision_counts_in_any_order(read):
    old, new = revision("old", 90, "2004-01-01T00:00:00Z"), revision("new", 9, "2019-01-01T00:00:00Z")
    same_second = revision("new", 10), revision("old", 9)
    pages = read(export(page(1, "A", old, new), page(2, "B", new, old), page(3, "C", *same_second), page(4, "D")))
    assert [(each.id, each.wikitext) for each in pages] == [(1, "new"), (2, "new"), (3, "new"), (4, "")]


def test_an_early_schema_tells_namespaces_and_redirects_by_title_and_text(read):
    names = '<siteinfo><namespaces><namespace key="0"/><namespace key="1">Talk</namespace></namespaces></siteinfo>'
    pages = page(1, "Talk:Ebb", revision("x")), page(2, "Ebb: A Life"), page(3, "Eb", revision("#Redirect [[Ebb]]"))
    found = read(export(names, *pages).replace(b"<ns>0</ns>", b"").replace(b"0.11", b"0.3"))
    assert [each.in_main_namespace for each in found] == [False, True, True]
    assert [each.is_redirect for each in found] == [False, False, True]


REFUSED = {
    "DOCTYPE": '<!DOCTYPE m [<!ENTITY a "aa"><!ENTITY b "&a;&a;">]><mediawiki>&b;</mediawiki>',
    "nest over": HEAD + "<a>" * 1000,
    "kinds of element": HEAD + "".join(f"<a{number}/>" for number in range(2000)),
    "characters long": f"{HEAD}<{'a' * 600}/>",
    "tag or comment": HEAD + "<!--" + "a" * (6 << 20),
    "starts with <html>": "<html><body>Not found</body></html>",
    "not XML": "id,name\n1,Ebb\n",
    "no valid title or id": HEAD + page("x", "Ebb"),
    "damaged": HEAD + "<page></title>",
}


@pytest.mark.parametrize("cause", REFUSED)
def test_a_file_that_is_no_export_is_refused_with_the_cause(read, cause):
    with pytest.raises(UsageError, match=cause):
        read(REFUSED[cause].encode())


def test_a_huge_page_is_not_held_whole(read):
    packed = gzip.compress(export(page(1, "Ebb", revision("a" * 20 * MAX_TEXT)), village(2)), 1)
    tracemalloc.start()
    try:
        assert len(read(packed)) == 2
        assert tracemalloc.get_traced_memory()[1] < 8 * MAX_TEXT
    finally:
        tracemalloc.stop()
