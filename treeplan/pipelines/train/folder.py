"""A training run's folder. A command resumes the run that it finds there, so this makes sure that it is the same one.

DIR/run.json         the data and the settings
DIR/metrics.jsonl    one line for each epoch
DIR/checkpoints/     the last two checkpoints; a run that had to start again goes on in checkpoints-2/
DIR/_pairs/          the coded pairs, until the run is finished
DIR/model/           written last, but for this:
DIR/phrases.toml     a copy of the model's phrasebook, to edit
"""

import json
from collections.abc import Iterable, Sequence
from dataclasses import asdict, dataclass
from typing import Any

from treeplan import storage
from treeplan.contracts.train import TrainJob
from treeplan.errors import UsageError
from treeplan.inference.card import PHRASES, checksum, read_card
from treeplan.pipelines.preflight import lasting_output, refuse_output_in_input
from treeplan.records.parquet import InputTable
from treeplan.settings import WordingName

FORMAT_VERSION = 2
_RUN, _METRICS, _CHECKPOINTS = "run.json", "metrics.jsonl", "checkpoints"
_START_AFRESH = "Choose another --output, or delete that folder to start again."


@dataclass(frozen=True)
class RunFolder:
    url: str
    wanted: dict[str, Any]
    """What this command would write to run.json, less the digest of the data."""
    found: dict[str, Any] | None
    """What is there already."""

    @classmethod
    def open(cls, job: TrainJob, inputs: Sequence[InputTable], phrases: str | None = None) -> "RunFolder":
        """Refuses a folder that holds another run. Writes nothing. `phrases` is the text of --phrases."""
        url = lasting_output(job.output)
        for input in inputs:
            refuse_output_in_input(url, input.url, _RUN)
        settings = asdict(job.columns) | asdict(job.model) | asdict(job.training)
        del settings["checkpoint_minutes"]  # It does not change the model.
        files = [
            {"url": input.url, "files": [[file.name, file.size, file.version] for file in input.files]}
            for input in inputs
        ]
        found = _read_run(url)
        if found:  # Format 1 has no wording but the free one, and its runs keep it.
            found["settings"] = {"wording": "free", "phrases": None} | found["settings"]
        usual = found["settings"]["wording"] if found else "free" if job.preset == "paper" else "phrases"
        settings |= {"wording": job.wording or usual, "phrases": phrases and checksum(phrases.encode())[:16]}
        settings |= job.model_dump(mode="json", include={"subject", "kind", "null_values"})
        if found and settings["wording"] == "phrases" and found["settings"]["phrases"] != settings["phrases"]:
            raise UsageError(  # The folder may hold the user's edits, so deleting it is no way out.
                f"{url} holds a run that began with {'another' if found['settings']['phrases'] else 'no'} --phrases.",
                "Choose another --output. To use an edited file with no new training, give it to `treeplan generate`.",
            )
        for name, value in settings.items():
            if found and (before := found["settings"].get(name, value)) != value:
                raise UsageError(f"{url} holds a run with {name} = {before!r}, not {value!r}.", _START_AFRESH)
        return cls(url, {"format_version": FORMAT_VERSION, "settings": settings, "inputs": files}, found)

    @property
    def wording(self) -> WordingName:
        return self.wanted["settings"]["wording"]

    @property
    def pairs(self) -> str:
        return storage.join(self.url, "_pairs")

    def checkpoints(self, *, afresh: bool = False) -> str:
        """The folder of the latest start's checkpoints; or, `afresh`, of a start that is yet to be made."""
        names, start = storage.listing(self.url), 1
        while f"{_CHECKPOINTS}-{start + 1}" in names:
            start += 1
        start += afresh
        return storage.join(self.url, _CHECKPOINTS if start == 1 else f"{_CHECKPOINTS}-{start}")

    def has_same_files(self) -> bool:
        """If not, the data may be the same all the same: only `claim` can tell."""
        return self.found is not None and self.found["inputs"] == self.wanted["inputs"]

    def claim(self, digest: str) -> None:
        if self.found and self.found["data_digest"] != digest:
            before = " and ".join(input["url"] for input in self.found["inputs"])
            raise UsageError(f"{self.url} holds a run on other data: {before}, as it was then.", _START_AFRESH)
        storage.write_json(storage.join(self.url, _RUN), self.wanted | {"data_digest": digest})

    def is_finished(self) -> bool:
        """A model that was only half written does not count, and is written again from the last checkpoint."""
        try:
            read_card(self.url)
        except UsageError:
            return False
        return True

    def write_metrics(self, history: Iterable[dict[str, Any]]) -> None:
        """The whole file each time: object stores cannot append, and an epoch run twice must not show twice."""
        lines = "".join(json.dumps(entry) + "\n" for entry in history)
        storage.write_bytes(storage.join(self.url, _METRICS), lines.encode())

    def tidy(self) -> None:
        """Once the model is written. A copy of the phrasebook that is there may hold edits, and stays."""
        storage.remove_folder(self.pairs)
        own, copy = storage.join(self.url, "model", PHRASES), storage.join(self.url, PHRASES)
        if storage.exists(own) and not storage.exists(copy):
            storage.write_bytes(copy, storage.read_bytes(own))


def _read_run(url: str) -> dict[str, Any] | None:
    fs, path = storage.resolve(url)
    with storage.reaching(url):
        if fs.isfile(path):
            raise UsageError(f"The output {url} is a file.", "Give a folder as --output.")
    names = storage.listing(url)
    if _RUN not in names:
        if taken := sorted(names.keys() & {"model", _CHECKPOINTS, _METRICS}):
            raise UsageError(f"{url} already holds {taken[0]}, and no {_RUN} to say which run wrote it.", _START_AFRESH)
        return None
    run = storage.read_json(storage.join(url, _RUN))
    known = isinstance(run, dict) and run.get("format_version") in (1, FORMAT_VERSION)
    if not known or not run.keys() >= {"settings", "inputs", "data_digest"}:
        raise UsageError(f"{storage.join(url, _RUN)} was not written by this version of treeplan.", _START_AFRESH)
    return run
