"""A folder of prepared pages. Parts are staged, and published together once every file has been read."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import asdict, dataclass, field

import numpy as np
import pyarrow.parquet as pq

from treeplan import storage
from treeplan.errors import UsageError
from treeplan.pipelines.prepare.repeats import outdated_rows, read_table
from treeplan.records.listing import UNFINISHED, is_hidden
from treeplan.tables.streams import GROUP_ROWS

FORMAT_VERSION = 1
MANIFEST = "_pages.json"
_STAGING = "_staging"
_OWN_FILE = re.compile(r"_?pages-[0-9a-f]{16}-\d{5}(-thinned)?\.(parquet|index)")


def index_name(part: str) -> str:
    return "_" + part.replace(".parquet", ".index")


@dataclass
class Progress:
    """How far one file of a dump has been read."""

    url: str
    key: str
    """Changes with the file and with the reader, so that no stale part is used."""
    parts: list[str] = field(default_factory=list)
    counts: dict[str, int] = field(default_factory=dict)
    done: bool = False

    @property
    def next_part(self) -> str:
        return f"pages-{self.key}-{len(self.parts):05}.parquet"


@dataclass(frozen=True)
class PagesFolder:
    url: str

    def claim(self) -> None:
        """Refuse a place that holds anything else. The pages of an earlier run stay readable until `publish`."""
        fs, path = storage.resolve(self.url)
        with storage.reaching(self.url):
            if fs.isfile(path):
                raise UsageError(f"{self.url} is a file.", "End the command with the folder to write to.")
        names = storage.listing(self.url)
        others = [name for name in names if not (is_hidden(name) or name == UNFINISHED or _OWN_FILE.fullmatch(name))]
        if others:
            raise UsageError(f"{self.url} holds other files, such as {others[0]}.", "Name a new or empty folder.")
        if MANIFEST in names:
            self._read(MANIFEST)
        elif _STAGING in names and UNFINISHED not in names:
            raise UsageError(f"{self.url} holds another job's {_STAGING}.", "Name a new or empty folder.")
        else:
            self._mark_unfinished()

    def staged(self, name: str) -> str:
        return storage.join(self.url, _STAGING, name)

    def save(self, progress: Progress) -> None:
        storage.write_json(self.staged(f"{progress.key}.json"), {"format_version": FORMAT_VERSION, **asdict(progress)})

    def resumed(self, start: Progress) -> Progress:
        """How far any earlier run came with this file, if its parts are all still there."""
        places, saved = self._places(), f"{start.key}.json"
        earlier = self._read(MANIFEST)["files"] if MANIFEST in places else []
        earlier += [self._read(_STAGING, saved)] if saved in places else []
        for entry in earlier:
            if entry["key"] == start.key and places.keys() >= {*entry["parts"], *map(index_name, entry["parts"])}:
                return Progress(start.url, start.key, entry["parts"], entry["counts"], entry["done"])
        return start

    def publish(self, files: Sequence[Progress]) -> Counter[str]:
        """Make these files' parts the whole content of the folder, and add up their counts."""
        counts = sum((Counter(file.counts) for file in files), Counter[str]())
        parts = self._without_repeats(files, counts)
        names = {*parts, *(index_name(part) for file in files for part in file.parts)}

        self._mark_unfinished()
        with storage.reaching(self.url, "write"):
            for name in names.intersection(storage.listing(storage.join(self.url, _STAGING))):
                storage.move(self.staged(name), storage.join(self.url, name))
        for name in storage.listing(self.url):
            if _OWN_FILE.fullmatch(name) and name not in names:
                storage.remove(storage.join(self.url, name))
        manifest = {"format_version": FORMAT_VERSION, "counts": dict(counts), "files": list(map(asdict, files))}
        storage.write_json(storage.join(self.url, MANIFEST), manifest)
        storage.remove_folder(storage.join(self.url, _STAGING))
        storage.remove(storage.join(self.url, UNFINISHED))
        return counts

    def _without_repeats(self, files: Sequence[Progress], counts: Counter[str]) -> set[str]:
        """The parts to publish. One that loses rows gets another name, so that no later run takes it for whole."""
        places = self._places()
        indexes = {part: (file.url, places[index_name(part)]) for file in files for part in file.parts}
        parts = set(indexes)
        for part, outdated in outdated_rows(indexes).items():
            whole = read_table(places[part])
            kept = whole.take(np.delete(np.arange(len(whole)), outdated))
            thinned = part.replace(".parquet", "-thinned.parquet")
            with storage.writing(self.staged(thinned)) as stream:
                pq.write_table(kept, stream, row_group_size=GROUP_ROWS, compression="zstd")
            parts.remove(part)
            parts.add(thinned)
            counts["repeats"] += len(outdated)
            counts["rows"] -= len(outdated)
            counts["rows_without_text"] -= whole["text"].null_count - kept["text"].null_count
        return parts

    def _places(self) -> dict[str, str]:
        """The URL of each file, staged or published, by its name."""
        folders = self.url, storage.join(self.url, _STAGING)
        return {name: storage.join(folder, name) for folder in folders for name in storage.listing(folder)}

    def _mark_unfinished(self) -> None:
        notice = b"`treeplan prepare wikipedia` has not finished writing this folder. Run it again: it goes on.\n"
        storage.write_bytes(storage.join(self.url, UNFINISHED), notice)

    def _read(self, *names: str) -> dict:
        url = storage.join(self.url, *names)
        stored = storage.read_json(url)
        if not isinstance(stored, dict) or stored.get("format_version") != FORMAT_VERSION:
            raise UsageError(
                f"{url} is not of format version {FORMAT_VERSION}.", "Upgrade treeplan, or name another folder."
            )
        return stored
