"""Read each file of a dump into parts, from where an earlier run stopped, and publish them."""

import hashlib
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from importlib import resources
from itertools import islice

from treeplan import storage
from treeplan.errors import UsageError
from treeplan.pipelines.prepare.folder import PagesFolder, Progress, index_name
from treeplan.pipelines.prepare.repeats import INDEX_SCHEMA
from treeplan.pipelines.progress import say
from treeplan.tables import wikipedia
from treeplan.tables.streams import write_rows
from treeplan.tables.wikipedia.export import read_pages
from treeplan.tables.wikipedia.rows import SCHEMA, page_rows

PART_PAGES = 100_000
"""Pages of any kind that are read for one part. A stopped run loses no more than these of each file."""
LEAST_BYTES_FOR_RAY = 16 << 20
"""Smaller files are read before a cluster would have started."""


def prepare_wikipedia(dumps: Sequence[str], url: str) -> Counter[str]:
    """Returns what became of the pages."""
    described = {dump: _described(dump) for dump in map(storage.absolute, dumps)}
    folder = PagesFolder(storage.absolute(url))
    folder.claim()
    files = [folder.resumed(Progress(dump, key)) for dump, (key, _) in described.items()]
    if earlier := sum(file.counts.get("pages", 0) for file in files):
        say(f"An earlier run has read {earlier:,} pages.")

    sizes = {dump: size for dump, (_, size) in described.items()}
    waiting = sorted((file for file in files if not file.done), key=lambda file: -sizes[file.url])
    if len(waiting) > 1 and sum(sizes[file.url] for file in waiting) >= LEAST_BYTES_FOR_RAY:
        from treeplan.pipelines.prepare.cluster import run_on_ray

        read = run_on_ray(read_file, waiting, folder)
    else:
        read = [read_file(file, folder) for file in waiting]
    latest = {file.url: file for file in [*files, *read]}
    return folder.publish(list(latest.values()))


def read_file(start: Progress, folder: PagesFolder) -> Progress:
    progress = folder.resumed(start)  # A task that Ray starts again goes on too.
    counts = Counter(progress.counts)
    pages = islice(read_pages(progress.url), counts["pages"], None)
    while not progress.done:
        part, before = progress.next_part, counts["pages"]
        _write_part(page_rows(islice(pages, PART_PAGES), counts), part, folder)
        is_last = counts["pages"] - before < PART_PAGES
        progress = replace(progress, parts=[*progress.parts, part], counts=dict(counts), done=is_last)
        folder.save(progress)
        if not is_last:
            say(f"{progress.url}: {counts['pages']:,} pages read")
    return progress


def _write_part(rows: Iterator[dict[str, object]], part: str, folder: PagesFolder) -> None:
    index = []

    def indexed(row: dict[str, object]) -> dict[str, object]:
        index.append({name: row[name] for name in INDEX_SCHEMA.names})
        return row

    write_rows(folder.staged(part), SCHEMA, map(indexed, rows))
    write_rows(folder.staged(index_name(part)), INDEX_SCHEMA, index)


def _described(dump: str) -> tuple[str, int]:
    """A file's key and size."""
    fs, path = storage.resolve(dump)
    with storage.reaching(dump):
        info = fs.info(path)
    if info["type"] == "directory":
        raise UsageError(f"{dump} is a folder.", "Name the files of the dump, and then the folder to write to.")
    size = info["size"] or 0
    key = hashlib.sha256(repr((dump, size, storage.version(info), *_reader_sources())).encode())
    return key.hexdigest()[:16], size


def _reader_sources() -> Iterator[bytes]:
    files = sorted(resources.files(wikipedia).iterdir(), key=lambda file: file.name)
    return (file.read_bytes() for file in files if file.is_file())
