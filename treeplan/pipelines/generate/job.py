"""The generation job, step by step. It knows nothing of where the work runs."""

import datetime
import time
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, ExitStack, contextmanager
from dataclasses import asdict, replace
from typing import Any, Protocol

import pyarrow as pa

from treeplan import storage
from treeplan.contracts.generate import GenerateJob
from treeplan.contracts.manifest import (
    Counts,
    InputFile,
    KeyCounts,
    Manifest,
    ModelInfo,
    Settings,
    TableSnapshot,
    Timings,
)
from treeplan.contracts.output import output_schema
from treeplan.errors import TreeplanError, UsageError
from treeplan.inference.card import PACKAGED, Edits, read_card
from treeplan.inference.keys import model_keys
from treeplan.inference.rows import BEHAVIOUR_VERSION
from treeplan.pipelines import preflight
from treeplan.pipelines.generate import commit
from treeplan.pipelines.generate.diff import Fingerprinter, Ledger, Previous, carry, from_bytes
from treeplan.pipelines.generate.guards import apply_guards
from treeplan.pipelines.generate.infer import PendingRows, WriterConfig
from treeplan.pipelines.generate.scan import KeyCounter, ScannedSplit, scan, sort_fingerprints
from treeplan.pipelines.generate.splits import make_splits
from treeplan.pipelines.progress import Meter, say
from treeplan.records.parquet import survey

Report = dict[str, Any]
"""What a task tells the driver. It travels as one Arrow row."""


class Workers(Protocol):
    """Where the work runs. Reports come in any order."""

    def map(self, step: Callable[..., Report], items: Sequence[Any], *shared: Any) -> Iterator[Report]:
        """`step(item, *shared)` for each item."""

    def describe(self, pending: Sequence[PendingRows], config: WriterConfig) -> Iterator[Report]:
        """Pass the pending rows to `PartWriter`s, a block at a time."""


StartWorkers = Callable[[GenerateJob, list[str], str], AbstractContextManager[Workers]]
"""Gives a job workers that can read some URLs and write to a folder."""


def run_night(job: GenerateJob, start_workers: StartWorkers) -> Manifest:
    night = Night(job)
    if commit.is_committed(night.output):
        return night.already_committed()
    with night.running(start_workers):
        scanned, key_counts = night.scan()
        ledger = Ledger(sort_fingerprints(scanned))
        resumed = night.resume(ledger)
        removed = night.carry(ledger)
        written = night.describe(scanned, ledger)
        parts = night.verify([*ledger.names, *written], Ledger(ledger.ordered))
        manifest = night.manifest(parts, len(removed), resumed, key_counts)
        if job.limit is None:
            apply_guards(night.guards, manifest, night.previous.manifest if night.previous else None)
        night.folder.commit(manifest, removed)
    return manifest


class Night:
    """One run of the job. Making it reads the model's card and the input's footers, and needs no cluster."""

    def __init__(self, job: GenerateJob) -> None:
        self._job, self._began, self._seconds = job, time.monotonic(), dict[str, float]()
        self.output, url = preflight.lasting_output(job.output), storage.absolute(job.input)
        preflight.refuse_output_in_input(self.output, url, "part.parquet")
        path = job.model if job.model == PACKAGED else storage.absolute(job.model)
        self._edits = Edits.read(job.phrases, job.null_values)
        card = read_card(path).edited(self._edits)
        self.guards = replace(job.guards, max_held=card.usual_max_held) if job.guards.max_held is None else job.guards
        card.check_steering(job.steering)
        self._input = survey(url, job.columns, keys=model_keys(card, job.steering))
        self._snapshot = TableSnapshot(**asdict(self._input.snapshot)) if self._input.snapshot else None
        self._files = [InputFile(path=f.url, size=f.size, version=f.version, rows=f.rows) for f in self._input.files]
        others = [url for url in (path, job.previous, job.phrases) if url and url not in (PACKAGED, "latest")]
        preflight.refuse_reading_from(commit.overwritten(self.output), [*(f.path for f in self._files), *others])
        self._model = ModelInfo(path=path, model_id=card.model_id, behaviour_version=BEHAVIOUR_VERSION)
        self._settings = Settings(
            columns=job.columns, steering=job.steering, search=job.search, limit=job.limit, phrases=card.edits_digest
        )
        self._fingerprinter = Fingerprinter.of(card, job.steering, job.search)
        self._schema = output_schema(self._input.id_type)

    def already_committed(self) -> Manifest:
        """Refuses a folder that was committed for another input, model or settings."""
        committed = commit.read_manifest(self.output)
        changed = sorted(file.path for file in set(self._files) ^ set(committed.inputs))
        others = [f"other input ({changed[0]} differs)"] if changed else []
        if committed.snapshot and self._snapshot and committed.snapshot != self._snapshot:
            others = [f"other input ({committed.snapshot}; the table is now at {self._snapshot})"]
        if committed.model.model_id != self._model.model_id:
            others.append(f"the model {committed.model.model_id}")
        if settings := [name for name, value in committed.settings if value != getattr(self._settings, name)]:
            others.append(f"other settings ({', '.join(settings)})")
        if others:
            raise UsageError(
                f"{self.output} is already committed, with {' and '.join(others)}.",
                "A committed folder never changes. Give another --output, and name this one as --previous.",
            )
        commit.clear_staging(self.output)  # In case the run that committed it died before its last step.
        say(f"{self.output} is already committed, from the same input and settings. There is nothing to do.")
        return committed

    @contextmanager
    def running(self, start_workers: StartWorkers) -> Iterator[None]:
        """Own the output folder and have workers, inside the block."""
        self.previous = Previous.find(self._job)
        self.folder = commit.OutputFolder.claim(self.output, trial=self._job.limit is not None)
        self._seconds["survey"] = time.monotonic() - self._began
        places = self._input.url, self._model.path, self.previous.url if self.previous else None
        reads = [url for url in places if url and url != PACKAGED]
        try:
            with ExitStack() as stack:
                with self._timing("start_cluster"):
                    self._workers = stack.enter_context(start_workers(self._job, reads, self.output))
                yield
        except TreeplanError:
            commit.clear_staging(self.output)  # What this run wrote too late.
            self.folder.check_owner()  # A newer run moves and drops files. If one has come, that is the cause.
            raise

    def scan(self) -> tuple[list[ScannedSplit], KeyCounts]:
        splits = make_splits(self._input, self._job.limit)
        scanned, keys, done = [], KeyCounter(self._fingerprinter.known_keys), 0
        with self._timing("fingerprint"), Meter("Reading", sum(split.rows for split in splits), "rows") as meter:
            for report in self._workers.map(scan, splits, self._fingerprinter):
                split = splits[report["split"]]
                scanned.append(ScannedSplit(split, from_bytes(report["fingerprints"]), report["size"]))
                keys.add(_total([report], "keys"))
                meter.update(done := done + split.rows)
        keys.add({name: min(rows, done) for name, rows in self._input.unread.items() if rows})
        return sorted(scanned, key=lambda each: each.split.number), keys.result()

    def resume(self, ledger: Ledger) -> int:
        """Take the whole files that earlier runs left, drop the others, and count the rows taken."""
        with self._timing("resume"):
            self.folder.adopt()
            found = {name: url for name, url in commit.find_parts(self.output).items() if self.folder.run_id in name}
            self._admit(found.values(), ledger)
            self.folder.keep_only(ledger.names)
        if found:
            dropped = len(found) - len(ledger.names)
            note = f" Files dropped as torn, repeated or out of date: {dropped:,}." if dropped else ""
            say(f"Resuming with {ledger.done:,} rows already staged.{note}")
        return ledger.done

    def carry(self, ledger: Ledger) -> pa.Table:
        """Stage the unchanged rows, and return the ids that are gone."""
        if (previous := self.previous) is None:
            return self._schema.empty_table().select(["id"])
        removed, done = [], 0
        with self._timing("carry"), Meter("Carrying", previous.manifest.counts.rows, "rows") as meter:
            for report in self._workers.map(carry, previous.bundles(), previous.url, ledger, self.folder):
                if report["name"]:
                    ledger.admit(report["name"], from_bytes(report["fingerprints"]))
                # A trial has not seen the whole input, so it cannot tell what is gone.
                removed.append(report["removed"] if self._job.limit is None else report["removed"][:0])
                meter.update(done := done + report["rows_read"])
        return pa.table({"id": pa.chunked_array(removed)})

    def describe(self, scanned: Sequence[ScannedSplit], ledger: Ledger) -> list[str]:
        """Stage the rows that the ledger lacks, and return the names of their files."""
        if not len(ledger.ordered) and not ledger.names:
            return [self.folder.stage(self._schema.empty_table(), carried=False)]
        pending = [rest for each in scanned if (rest := PendingRows(each, ledger.lacks(each.fingerprints))).rows]
        if not pending:
            return []
        reuse, require_gpu = self._job.actors.reuse, self._job.require_gpu
        config = WriterConfig(
            self._model, self._settings, self._fingerprinter, self.folder, reuse, require_gpu, self._edits
        )
        rows, done, names, began = sum(each.rows for each in pending), 0, [], time.monotonic()
        say(f"Describing {rows:,} of {len(ledger.ordered):,} rows.")
        with self._timing("describe"), Meter("Describing", rows, "rows") as meter:
            for report in self._workers.describe(pending, config):
                self._seconds.setdefault("start_actors", max(0, time.monotonic() - began - report["seconds"]))
                names.append(report["name"])
                meter.update(done := done + report["rows"])
        self._seconds["describe"] -= self._seconds.get("start_actors", 0)
        return names

    def verify(self, names: Iterable[str], ledger: Ledger) -> list[Report]:
        """Read every file back. Between them they must hold the input's fingerprints, each once."""
        with self._timing("verify"):
            found = commit.find_parts(self.output)
            parts = self._admit([found[name] for name in set(names) if name in found], ledger)
        if lacking := len(ledger.ordered) - ledger.done:
            raise TreeplanError(
                f"{lacking:,} rows are not in a whole staged file: the input changed during the run, "
                "or a staged file was damaged.",
                "Run the same command again. It keeps the other rows.",
            )
        return sorted(parts, key=lambda part: part["file"]["name"])

    def manifest(self, parts: Sequence[Report], removed: int, resumed: int, key_counts: KeyCounts) -> Manifest:
        statuses, devices = _total(parts, "statuses"), Counter[str]()
        for part in parts:
            devices.update({part["device"].decode(errors="replace"): part["file"]["rows"]} if part["device"] else {})
        files, rows = [part["file"] for part in parts], statuses.total()
        carried = sum(file["rows"] for file in files if file["name"].startswith("carried"))
        by_status = {status: statuses[status] for status in ("ok", "held", "rejected")}
        seconds = self._seconds | {"total": time.monotonic() - self._began}
        return Manifest(
            run_id=self.folder.run_id,
            finished=datetime.datetime.now(datetime.UTC),
            inputs=self._files,
            previous=self.previous.url if self.previous else None,
            files=files,
            model=self._model,
            settings=self._settings,
            counts=Counts(rows=rows, **by_status, generated=rows - carried, carried=carried, removed=removed),
            resumed=resumed,
            issues=dict(_total(parts, "issues").most_common(commit.MOST_ISSUES)),
            key_counts=key_counts,
            timings=Timings(**{step: round(spent, 3) for step, spent in seconds.items()}),
            devices=dict(devices),
            snapshot=self._snapshot,
            unread_columns=list(self._input.unread),
            ignored_columns=list(self._input.ignored),
        )

    def _admit(self, urls: Iterable[str], ledger: Ledger) -> list[Report]:
        return [
            part
            for part in self._workers.map(commit.verify_part, sorted(urls), self._schema, self.folder)
            if part["whole"] and ledger.admit(part["file"]["name"], from_bytes(part.pop("fingerprints")))
        ]

    @contextmanager
    def _timing(self, step: str) -> Iterator[None]:
        began = time.monotonic()
        yield
        self._seconds[step] = time.monotonic() - began


def _total(reports: Iterable[Report], column: str) -> Counter[str]:
    """The sum of a column that lists names with their counts."""
    total: Counter[str] = Counter()
    for report in reports:
        total.update(dict(zip(*(field.to_pylist() for field in report[column].flatten()), strict=True)))
    return total
