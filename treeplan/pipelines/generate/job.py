"""The generation job, step by step. It knows nothing of where the work runs."""

import datetime
import time
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, ExitStack, contextmanager
from dataclasses import asdict, replace
from typing import Any, NamedTuple, Protocol

import numpy as np
import pyarrow as pa

from treeplan import storage
from treeplan.contracts.fingerprints import Fingerprinter, fingerprinter_of, from_bytes
from treeplan.contracts.generate import GenerateJob
from treeplan.contracts.manifest import InputFile, KeyCounts, Manifest, OutputTally, Settings, TableSnapshot, Timings
from treeplan.contracts.output import output_schema
from treeplan.contracts.stored import is_committed, read_manifest
from treeplan.editing.model_view import ModelView
from treeplan.errors import TreeplanError, UsageError
from treeplan.inference.card import PACKAGED, Edits, read_card
from treeplan.inference.rows import DESCRIPTION
from treeplan.older.outputs import known_keys
from treeplan.older.phrasebook import digest_in_format_2
from treeplan.pipelines import preflight
from treeplan.pipelines.generate import commit
from treeplan.pipelines.generate.changes import Before, changed_table
from treeplan.pipelines.generate.guards import apply_guards
from treeplan.pipelines.generate.infer import PendingRows, WriterConfig
from treeplan.pipelines.generate.keep import KEPT, HandoverRange, Keeper
from treeplan.pipelines.generate.ledger import Ledger
from treeplan.pipelines.generate.overrides import Overrides
from treeplan.pipelines.generate.previous import Previous, carry
from treeplan.pipelines.generate.scan import KeyCounter, ScannedSplit, scan, sort_fingerprints, split_numbers
from treeplan.pipelines.generate.splits import make_splits
from treeplan.pipelines.generate.verify import Report, rows_by_device, take_changes, tally, total, verify_part
from treeplan.pipelines.progress import Meter, say
from treeplan.records.model_keys import ModelKeys
from treeplan.records.parquet import InputTable, survey

_NAMED_IDS = 100


class Workers(Protocol):
    """Where the work runs. Reports come in any order."""

    def map(self, step: Callable[..., Report], items: Sequence[Any], *shared: Any) -> Iterator[Report]:
        """`step(item, *shared)` for each item."""

    def describe(self, pending: Sequence[PendingRows], config: WriterConfig) -> Iterator[Report]:
        """Pass the pending rows to `PartWriter`s, a block at a time."""


StartWorkers = Callable[[GenerateJob, list[str], str], AbstractContextManager[Workers]]
"""Gives a job workers that can read some URLs and write to a folder."""


class Carried(NamedTuple):
    """What the pass over the previous output found."""

    names: list[str]
    removed: pa.Table
    before: dict[str, Before]
    """For each of tonight's outputs."""
    handovers: dict[int, list[HandoverRange]]
    """By split."""


def run_night(job: GenerateJob, start_workers: StartWorkers) -> Manifest:
    night = Night(job)
    if is_committed(night.output):
        return night.already_committed()
    with night.running(start_workers):
        scanned, key_counts = night.scan()
        ledger = Ledger(sort_fingerprints(scanned))
        resumed = night.resume(ledger)
        carried = night.carry(scanned, ledger)
        written = night.describe(scanned, ledger, carried.handovers)
        parts = night.verify([*ledger.names, *written], Ledger(ledger.ordered), carried)
        changed = {output: changed_table(take_changes(parts, output)) for output in carried.before}
        manifest = night.manifest(parts, ledger, len(carried.removed), changed, resumed, key_counts)
        if job.limit is None:
            apply_guards(night.guards, manifest, night.previous.manifest if night.previous else None)
        night.folder.commit(manifest, carried.removed, changed)
    return manifest


class Night:
    """One run of the job. Making it reads the model's card and the input's footers, and needs no cluster."""

    def __init__(self, job: GenerateJob) -> None:
        self._job, self._began, self._seconds = job, time.monotonic(), dict[str, float]()
        self.output, url = preflight.lasting_output(job.output), storage.absolute(job.input)
        preflight.refuse_output_in_input(self.output, url, "part.parquet")
        path = job.model if job.model in PACKAGED else storage.absolute(job.model)
        self._edits = Edits.read(job.phrases, job.null_values)
        self._card = card = read_card(path).edited(self._edits)
        self.guards = {
            output: replace(job.guards, max_held=own.usual_max_held) if job.guards.max_held is None else job.guards
            for output, own in {DESCRIPTION: card, **card.outputs}.items()
        }
        card.check_steering(job.steering)
        self._view = ModelView(card, job.steering, today=job.date)
        self._keys = self._view.keys
        self._input = self._survey(self._keys)
        others = [
            url for url in (path, job.previous, job.phrases, *job.overrides) if url and url not in (*PACKAGED, "latest")
        ]
        preflight.refuse_reading_from(commit.overwritten(self.output), [*(f.path for f in self._files), *others])
        self._model = self._view.info(path)
        self._overrides = Overrides(job, self._input.id_type, self._view) if job.overrides else None
        self._settings = Settings(
            columns=job.columns,
            steering=job.steering,
            search=job.search,
            limit=job.limit,
            phrases=card.edits_digest,
            overrides=self._overrides.digest if self._overrides else None,
            keep_text=job.keep_text,
        )
        self._schema = output_schema(self._input.id_type, self._model.outputs)

    def already_committed(self) -> Manifest:
        """Refuses a folder that was committed for another input, model or settings."""
        committed = read_manifest(self.output)
        changed = sorted(file.path for file in set(self._files) ^ set(committed.inputs))
        others = [f"other input ({changed[0]} differs)"] if changed else []
        if committed.snapshot and self._snapshot and committed.snapshot != self._snapshot:
            others = [f"other input ({committed.snapshot}; the table is now at {self._snapshot})"]
        if committed.model.model_id != self._model.model_id:
            others.append(f"the model {committed.model.model_id}")
        tonight = dict(self._settings)
        if committed.format_version < 3 and self._overrides:
            tonight["overrides"] = self._overrides.digest_in_format_2()
        if committed.format_version < 3:
            tonight["phrases"] = digest_in_format_2(self._card, self._edits)
        if settings := [name for name, value in committed.settings if value != tonight[name]]:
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
        self._keeper = self._prepare_to_keep(self.previous) if self.previous and self._job.keep_text else None
        keeps = self.previous.manifest.run_id if self.previous and self._keeper else ""
        self.folder = commit.OutputFolder.claim(self.output, trial=self._job.limit is not None, keeps=keeps)
        self._seconds["survey"] = time.monotonic() - self._began
        # Workers are sent a phrasebook, and need no GPU for one.
        job, model = (self._job, self._model.path) if self._card.has_network else (self._job.without_gpu(), None)
        places = self._input.location, model, self.previous.url if self.previous else None
        reads = [url for url in places if url and url not in PACKAGED]
        try:
            with ExitStack() as stack:
                with self._timing("start_cluster"):
                    self._workers = stack.enter_context(start_workers(job, reads, self.output))
                yield
        except TreeplanError:
            commit.clear_staging(self.output)  # What this run wrote too late.
            self.folder.check_owner()  # A newer run moves and drops files. If one has come, that is the cause.
            raise

    def scan(self) -> tuple[list[ScannedSplit], KeyCounts]:
        splits = make_splits(self._input, self._job.limit)
        usual = Fingerprinter.of(self._model, self._settings)
        fingerprinter = self._overrides.entered_in(usual) if self._overrides else usual
        scanned, keys, done = [], KeyCounter(self._keys.known), 0
        with self._timing("fingerprint"), Meter("Reading", sum(split.rows for split in splits), "rows") as meter:
            for report in self._workers.map(scan, splits, fingerprinter, self._keys.known):
                split, fingerprints = splits[report["split"]], from_bytes(report["fingerprints"])
                scanned.append(ScannedSplit(split, fingerprints, report["size"]))
                keys.add(total([report], "keys"))
                meter.update(done := done + split.rows)
        keys.add({name: min(rows, done) for name, rows in self._input.unread.items() if rows})
        return sorted(scanned, key=lambda each: each.split.number), keys.result()

    def resume(self, ledger: Ledger) -> int:
        """Take the whole files that earlier runs left, drop the others, and count the rows taken."""
        with self._timing("resume"):
            self.folder.adopt()
            found = {name: url for name, url in commit.find_parts(self.output).items() if self.folder.run_id in name}
            self._admit(found.values(), ledger, {})
            self.folder.keep_only(ledger.names)
        if found:
            dropped = len(found) - len(ledger.names)
            note = f" Files dropped as torn, repeated or out of date: {dropped:,}." if dropped else ""
            say(f"Resuming with {ledger.done:,} rows already staged.{note}")
        return ledger.done

    def carry(self, scanned: Sequence[ScannedSplit], ledger: Ledger) -> Carried:
        """Stage the unchanged rows."""
        outputs = self._view.by_output
        if (previous := self.previous) is None:
            return Carried([], self._schema.empty_table().select(["id"]), dict.fromkeys(outputs, Before([])), {})
        names, removed, texts, handovers, done = [], [], [], dict[int, list[HandoverRange]](), 0
        splits = split_numbers(scanned, ledger.ordered) if self._keeper else None
        with self._timing("carry"), Meter("Carrying", previous.manifest.counts.rows, "rows") as meter:
            for report in self._workers.map(carry, previous.bundles(), previous, ledger, self.folder, splits):
                if report["name"] and ledger.admit(report["name"], from_bytes(report["fingerprints"])):
                    names.append(report["name"])
                # A trial has not seen the whole input, so it cannot tell what is gone.
                removed.append(report["removed"] if self._job.limit is None else report["removed"][:0])
                texts.append(report["published"])
                for handover in report["handovers"].to_pylist():
                    handovers.setdefault(handover["split"], []).append(HandoverRange(**handover))
                meter.update(done := done + report["rows_read"])
        before = {output: Before([each.get(output, b"") for each in texts]) for output in outputs}
        return Carried(names, pa.table({"id": pa.chunked_array(removed)}), before, handovers)

    def describe(
        self, scanned: Sequence[ScannedSplit], ledger: Ledger, handovers: dict[int, list[HandoverRange]]
    ) -> list[str]:
        """Stage the rows that the ledger lacks, and return the names of their files."""
        if not len(ledger.ordered) and not ledger.names:
            return [self.folder.stage(self._schema.empty_table(), carried=False)]
        pending = [
            PendingRows(
                each,
                wanted,
                self._overrides and self._overrides.of(each.fingerprints[wanted]),
                handovers.get(each.split.number, []) if handovers else None,
                self.previous.manifest.model.outputs if self.previous else (),
            )
            for each in scanned
            if (wanted := ledger.lacks(each.fingerprints) if ledger.names else np.ones(each.split.rows, bool)).any()
        ]
        if not pending:
            return []
        job, phrasebook = self._job, None if self._card.has_network else self._card.source
        config = WriterConfig(
            self._model,
            self._settings,
            self.folder,
            job.actors.reuse,
            job.require_gpu,
            self._edits,
            job.date,
            phrasebook,
            self._keeper,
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

    def verify(self, names: Iterable[str], ledger: Ledger, carried: Carried) -> list[Report]:
        """Read every file back. Between them they must hold the input's fingerprints, each once."""
        with self._timing("verify"):
            found = commit.find_parts(self.output)
            parts = self._admit(
                [found[name] for name in set(names) if name in found], ledger, carried.before, {*carried.names}
            )
        if lacking := len(ledger.ordered) - ledger.done:
            raise TreeplanError(
                f"{lacking:,} rows are not in a whole staged file: the input changed during the run, "
                "or a staged file was damaged.",
                "Run the same command again. It keeps the other rows.",
            )
        return sorted(parts, key=lambda part: part["file"]["name"])

    def manifest(
        self,
        parts: Sequence[Report],
        ledger: Ledger,
        removed: int,
        changed: Mapping[str, pa.Table],
        resumed: int,
        key_counts: KeyCounts,
    ) -> Manifest:
        tallies = {output: self._tally(output, parts, ledger, removed, len(feed)) for output, feed in changed.items()}
        seconds = self._seconds | {"total": time.monotonic() - self._began}
        return Manifest(
            run_id=self.folder.run_id,
            finished=datetime.datetime.now(datetime.UTC),
            inputs=self._files,
            previous=self.previous.url if self.previous else None,
            previous_run_id=self.previous.manifest.run_id if self.previous else None,
            model=self._model,
            settings=self._settings,
            resumed=resumed,
            key_counts=key_counts,
            timings=Timings(**{step: round(spent, 3) for step, spent in seconds.items()}),
            snapshot=self._snapshot,
            unread_columns=list(self._input.unread),
            ignored_columns=list(self._input.ignored),
            override_paths=self._overrides.paths if self._overrides else [],
            files=[part["file"] for part in parts],
            devices=rows_by_device(parts),
            outputs={output: tallies[output] for output in self._model.outputs},
            **dict(tallies[DESCRIPTION]),
        )

    def _tally(self, output: str, parts: Sequence[Report], ledger: Ledger, removed: int, changed: int) -> OutputTally:
        overrides = self._overrides
        unknown = overrides.unknown(ledger.ordered, output) if overrides and self._job.limit is None else []
        return OutputTally(
            unknown_overrides=len(unknown),
            unknown_override_ids=unknown[:_NAMED_IDS],
            **tally(
                parts, output, removed=removed, changed=changed, overrides=overrides.count(output) if overrides else 0
            ),
        )

    def _prepare_to_keep(self, previous: Previous) -> Keeper:
        can_recheck = self._view.can_recheck(previous.manifest.model)
        if not can_recheck or KEPT in previous.manifest.sources:
            self._cover_kept_texts(previous.manifest)
        then = fingerprinter_of(previous.manifest, self._keys.known)
        return Keeper(then, can_recheck, self._job.steering, previous.manifest.output_names)

    def _cover_kept_texts(self, previous: Manifest) -> None:
        """A text that is kept unchecked may state what tonight's model ignores, so the fingerprints cover that too."""
        keys_then = known_keys(previous, self._keys.known)
        then, tonight = previous.model.dependencies, self._view.dependencies
        wider = {
            "values": sorted({*tonight.values, *(then.values if then else keys_then)}),
            "list_order": tonight.list_order or bool(then and then.list_order),
            "placeholders": [],
        }
        known = self._keys.known | keys_then
        update = {"keys": sorted(known), "dependencies": tonight.model_copy(update=wider)}
        self._model = self._model.model_copy(update=update)
        if known != self._keys.known:
            self._input = self._survey(replace(self._keys, known=known))

    def _survey(self, keys: ModelKeys) -> InputTable:
        input = survey(storage.absolute(self._job.input), self._job.columns, keys=keys)
        self._snapshot = TableSnapshot(**asdict(input.snapshot)) if input.snapshot else None
        self._files = [InputFile(path=f.url, size=f.size, version=f.version, rows=f.rows) for f in input.files]
        return input

    def _admit(
        self, urls: Iterable[str], ledger: Ledger, before: Mapping[str, Before], carried: Collection[str] = ()
    ) -> list[Report]:
        return [
            part
            for part in self._workers.map(verify_part, sorted(urls), self._schema, self.folder, before, carried)
            if part["whole"] and ledger.admit(part["file"]["name"], from_bytes(part.pop("fingerprints")))
        ]

    @contextmanager
    def _timing(self, step: str) -> Iterator[None]:
        began = time.monotonic()
        yield
        self._seconds[step] = time.monotonic() - began
