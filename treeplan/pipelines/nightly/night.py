"""The nightly protocol, step by step. It knows nothing of where the work runs."""

import datetime
import time
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, ExitStack, contextmanager
from typing import Any, Protocol, TypeVar

import pyarrow as pa

from treeplan.contracts.generate import GenerateJob
from treeplan.contracts.manifest import Counts, KeyCounts, Manifest, Timings
from treeplan.contracts.output import output_schema
from treeplan.errors import TreeplanError
from treeplan.inference.card import PACKAGED
from treeplan.pipelines.nightly.census import Census, KeyTally, sort_fingerprints, take_census
from treeplan.pipelines.nightly.folder import Folder, clear_staging, find_parts, is_committed, read_manifest
from treeplan.pipelines.nightly.guards import apply_guards
from treeplan.pipelines.nightly.ledger import Ledger
from treeplan.pipelines.nightly.parts import MOST_ISSUES, Part, examine
from treeplan.pipelines.nightly.pieces import cut
from treeplan.pipelines.nightly.previous import Previous, carry
from treeplan.pipelines.nightly.request import Request
from treeplan.pipelines.nightly.writing import Assignment, Backlog, Report
from treeplan.pipelines.progress import Meter, say

T = TypeVar("T")


class Workers(Protocol):
    """Where the work runs. Results come in any order."""

    def map(self, step: Callable[..., T], items: Iterable[Any], *shared: Any) -> Iterator[T]:
        """`step(item, *shared)` for each item."""

    def describe(self, backlogs: Sequence[Backlog], assignment: Assignment) -> Iterator[Report]:
        """Pass the lots of each backlog to a `Writer`."""


Hire = Callable[[GenerateJob, list[str], str], AbstractContextManager[Workers]]
"""Gives a job workers that can read some URLs and write to a folder."""


def run_night(job: GenerateJob, hire: Hire) -> Manifest:
    clock = _Clock()
    with clock.timing("survey"):
        request = Request.of(job)
        if is_committed(request.output):
            return _already_committed(request)
        previous = Previous.find(job)
        folder = Folder.claim(request.output, trial=job.limit is not None)
    places = request.source.url, request.model.path, previous.url if previous else None
    reads = [url for url in places if url and url != PACKAGED and "*" not in url]

    with _minding_the_owner(folder), ExitStack() as stack:
        with clock.timing("start_cluster"):
            night = _Night(request, folder, stack.enter_context(hire(job, reads, folder.url)), clock)
        censuses, key_counts = night.take_census()
        ledger = Ledger(sort_fingerprints(censuses))
        resumed = night.resume(ledger)
        removed = night.carry(previous, ledger)
        written = night.describe(censuses, ledger, job)
        parts = night.verify([*ledger.names, *written], Ledger(ledger.ordered))
        manifest = night.manifest(parts, previous, len(removed), resumed, key_counts)
        if job.limit is None:
            apply_guards(job.guards, manifest, previous.manifest if previous else None)
        folder.commit(manifest, removed)
    return manifest


def _already_committed(request: Request) -> Manifest:
    manifest = read_manifest(request.output)
    request.check_same(manifest)
    clear_staging(request.output)  # In case the run that committed it died before its last step.
    say(f"{request.output} is already committed, from the same input and settings. There is nothing to do.")
    return manifest


@contextmanager
def _minding_the_owner(folder: Folder) -> Iterator[None]:
    """A newer run moves and drops files. If one has come, that is the cause of whatever failed."""
    try:
        yield
    except TreeplanError:
        clear_staging(folder.url)  # What this run wrote too late.
        folder.check_owner()
        raise


class _Clock:
    def __init__(self) -> None:
        self._start = time.monotonic()
        self.seconds: dict[str, float] = {}

    @contextmanager
    def timing(self, step: str) -> Iterator[None]:
        start = time.monotonic()
        yield
        self.seconds[step] = self.seconds.get(step, 0) + time.monotonic() - start

    def timings(self) -> Timings:
        seconds = self.seconds | {"total": time.monotonic() - self._start}
        return Timings(**{step: round(spent, 3) for step, spent in seconds.items()})


class _Night:
    def __init__(self, request: Request, folder: Folder, workers: Workers, clock: _Clock) -> None:
        self._request, self._folder, self._workers, self._clock = request, folder, workers, clock
        self._schema = output_schema(request.source.id_type)

    def take_census(self) -> tuple[list[Census], KeyCounts]:
        pieces = cut(self._request.source, self._request.settings.limit)
        censuses, keys, done = {}, KeyTally(self._request.recipe.known_keys), 0
        with self._clock.timing("fingerprint"), Meter("Reading", sum(piece.rows for piece in pieces), "rows") as meter:
            for census, counts in self._workers.map(take_census, pieces, self._request.recipe):
                censuses[census.piece] = census
                keys.add(counts)
                meter.update(done := done + census.piece.rows)
        return [censuses[piece] for piece in pieces], keys.result()

    def resume(self, ledger: Ledger) -> int:
        """Take the whole files that earlier runs left, drop the others, and count the rows taken."""
        with self._clock.timing("resume"):
            self._folder.adopt()
            found = {name: url for name, url in find_parts(self._folder.url).items() if self._folder.run_id in name}
            self._admit(found.values(), ledger)
            self._folder.keep_only(ledger.names)
        if found:
            dropped = len(found) - len(ledger.names)
            note = f" Files dropped as torn, repeated or out of date: {dropped:,}." if dropped else ""
            say(f"Resuming with {ledger.done:,} rows already staged.{note}")
        return ledger.done

    def carry(self, previous: Previous | None, ledger: Ledger) -> pa.Table:
        """Stage the unchanged rows, and return the ids that are gone."""
        if previous is None:
            return self._schema.empty_table().select(["id"])
        removed, done = [], 0
        with self._clock.timing("carry"), Meter("Carrying", previous.manifest.counts.rows, "rows") as meter:
            for carried in self._workers.map(carry, previous.bundles(), previous.url, ledger, self._folder):
                if carried.name:
                    ledger.admit(carried.name, carried.fingerprints)
                # A trial has not seen the whole input, so it cannot tell what is gone.
                removed.append(carried.removed if self._request.settings.limit is None else carried.removed[:0])
                meter.update(done := done + carried.rows_read)
        return pa.concat_tables(removed)

    def describe(self, censuses: Sequence[Census], ledger: Ledger, job: GenerateJob) -> list[str]:
        """Stage the rows that the ledger lacks, and return the names of their files."""
        request, seconds = self._request, self._clock.seconds
        if not len(ledger.ordered) and not ledger.names:
            return [self._folder.stage(self._schema.empty_table(), carried=False)]
        backlogs = [b for census in censuses if (b := Backlog(census.piece, ledger.lacks(census.fingerprints))).rows]
        if not backlogs:
            return []
        assignment = Assignment(
            request.model,
            request.settings,
            job.actors.reuse,
            request.recipe,
            self._schema,
            self._folder,
            job.require_gpu,
        )
        rows, done, names = sum(backlog.rows for backlog in backlogs), 0, []
        say(f"Describing {rows:,} of {len(ledger.ordered):,} rows.")
        started = time.monotonic()
        with Meter("Describing", rows, "rows") as meter:
            for report in self._workers.describe(backlogs, assignment):
                seconds.setdefault("start_actors", max(0, time.monotonic() - started - report.seconds))
                names += [report.staged] if report.staged else []
                meter.update(done := done + report.rows)
        seconds["describe"] = time.monotonic() - started - seconds.get("start_actors", 0)
        return names

    def verify(self, names: Iterable[str], ledger: Ledger) -> list[Part]:
        """Read every file back. Between them they must hold the input's fingerprints, each once."""
        with self._clock.timing("verify"):
            found = find_parts(self._folder.url)
            parts = self._admit([found[name] for name in set(names) if name in found], ledger)
        if lacking := len(ledger.ordered) - ledger.done:
            raise TreeplanError(
                f"{lacking:,} rows are not in a whole staged file: the input changed during the run, "
                "or a staged file was damaged.",
                "Run the same command again. It keeps the other rows.",
            )
        return sorted(parts, key=lambda part: part.file.name)

    def manifest(
        self, parts: Sequence[Part], previous: Previous | None, removed: int, resumed: int, key_counts: KeyCounts
    ) -> Manifest:
        statuses: Counter[str] = Counter()
        issues: Counter[str] = Counter()
        devices: Counter[str] = Counter()
        for part in parts:
            devices.update({part.device: part.file.rows} if part.device else {})
            statuses.update(part.statuses)
            issues.update(part.issues)
        rows, carried = statuses.total(), sum(part.file.rows for part in parts if part.is_carried)
        by_status = {status: statuses[status] for status in ("ok", "held", "rejected")}
        return Manifest(
            run_id=self._folder.run_id,
            finished=datetime.datetime.now(datetime.UTC),
            inputs=self._request.inputs,
            previous=previous.url if previous else None,
            files=[part.file for part in parts],
            model=self._request.model,
            settings=self._request.settings,
            counts=Counts(rows=rows, **by_status, generated=rows - carried, carried=carried, removed=removed),
            resumed=resumed,
            issues=dict(issues.most_common(MOST_ISSUES)),
            key_counts=key_counts,
            timings=self._clock.timings(),
            devices=dict(devices),
        )

    def _admit(self, urls: Iterable[str], ledger: Ledger) -> list[Part]:
        whole = filter(None, self._workers.map(examine, sorted(urls), self._schema))
        return [part for part, fingerprints in whole if ledger.admit(part.file.name, fingerprints)]
