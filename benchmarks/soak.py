"""Disturb both jobs at random moments. Each run must end right or exit 1, and the same command must then finish it.

python benchmarks/soak.py [--faults 50] [--job generate] [--kind burst] [--rows 8000] [--seed 0]

A fault counts only if it hits a running job. The jobs run side by side, each on a Ray cluster and an S3 server of its
own, on loopback. The full disk is a small tmpfs in a private mount namespace. That needs Linux, and either root or
user namespaces; elsewhere, name the other kinds with --kind.
"""

import argparse
import io
import itertools
import json
import os
import random
import secrets
import shutil
import subprocess
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, suppress
from pathlib import Path

import fsspec
import psutil
import pyarrow as pa
import pyarrow.parquet as pq
from catalogue_jobs import PROGRAM, change_some, family

from treeplan.demo.catalogue import write_catalogue

sys.path.append(str(Path(__file__).parents[1]))
from tests.faulty_s3 import DROP, FaultyS3

BURST_SECONDS, RETRY_SECONDS, OUTAGE_SECONDS, HANG_SECONDS = 10, 15, 40, 900
SURVIVED = {"burst": "s3", "worker": None}
"""Faults that must end no job, and the storage that each needs."""
FATAL = {"outage": "s3", "disk": "disk", "input": None, "driver": None, "everything": None}
COMPARED = ["id", "status", "description", "draft", "plan", "fingerprint"]
CLUSTER = """
import sys
from ray.cluster_utils import Cluster
cluster = Cluster(initialize_head=True, head_node_args={"num_cpus": 2, "include_dashboard": False})
print(cluster.address, flush=True)
sys.stdin.read()
"""


def kill(processes: list[psutil.Process]) -> None:
    for process in processes:
        with suppress(psutil.NoSuchProcess):
            process.kill()


class Cluster:
    """One node that outlives the runs. It keeps to loopback, and away from the user's credentials."""

    def __init__(self, home: Path, variables: dict[str, str]) -> None:
        # With this file, the head does not ask the metadata addresses which cloud it is on.
        (home / "ray_bootstrap_config.yaml").write_text("provider: {type: local}\n")
        kept = {name: value for name, value in os.environ.items() if not name.startswith(("AWS_", "RAY_"))}
        self.variables = kept | variables
        self.variables |= {
            "HOME": str(home),
            "RAY_TMPDIR": str(home),
            "RAY_AUTH_TOKEN": secrets.token_hex(32),
            "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",
            "RAY_USAGE_STATS_ENABLED": "0",
            "RAY_USAGE_STATS_REPORT_URL": "http://127.0.0.1:9/",
            "RAY_worker_niceness": "0",
            "AWS_EC2_METADATA_DISABLED": "true",
            "TREEPLAN_RETRY_SECONDS": str(RETRY_SECONDS),
        }
        self.start()

    def start(self) -> None:
        self.variables.pop("RAY_ADDRESS", None)
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
        self._process = psutil.Popen([sys.executable, "-c", CLUSTER], env=self.variables, text=True, **pipes)
        self.variables["RAY_ADDRESS"] = self._process.stdout.readline().strip()
        assert self.variables["RAY_ADDRESS"], "Ray did not start."

    def kill(self) -> None:
        kill(family(self._process))
        self._process.wait()

    def workers(self) -> list[psutil.Process]:
        """The actors that describe or train."""
        found = []
        for process in family(self._process):
            with suppress(psutil.Error):
                if " ".join(process.cmdline()).startswith(("ray::MapWorker", "ray::RayTrainWorker")):
                    found.append(process)
        return found


class Run:
    """The command, running."""

    def __init__(self, arguments: list[str], cluster: Cluster, log: Path) -> None:
        self.log, self.began = log, time.monotonic()
        with log.open("w") as file:
            self.process = subprocess.Popen([*PROGRAM, *arguments], env=cluster.variables, stdout=file, stderr=file)

    def until(self, condition: Callable[[], object]) -> bool:
        """Wait, and say whether the job is still running."""
        while self.process.poll() is None and not condition():
            self.expect(time.monotonic() - self.began < HANG_SECONDS, "The job hangs")
            time.sleep(0.1)
        return self.process.poll() is None

    def lasts(self, seconds: float) -> bool:
        end = time.monotonic() + seconds
        return self.until(lambda: time.monotonic() > end)

    def end(self, *allowed: int) -> int:
        self.until(lambda: False)
        self.expect(self.process.returncode in allowed, f"The job ended with status {self.process.returncode}")
        return self.process.returncode

    def expect(self, truth: object, complaint: str) -> None:
        if not truth:
            self.process.kill()
            raise AssertionError(f"{complaint}. It said:\n{self.log.read_text()[-3000:]}")


class Soak:
    """One job, brought to its end again and again. Its subclasses say what it reads, and what a right end is."""

    name: str
    after_survey: str
    """What the job says once it has looked at its input, and before it reads the rows."""

    def __init__(self, folder: Path, options: argparse.Namespace, stack: ExitStack) -> None:
        self.folder, self.options, self.rng = folder, options, random.Random(f"{self.name} {options.seed}")
        self.hits: Counter[str] = Counter(dict.fromkeys(options.kind, 0))
        self.runs, self.finished, self.failed = 0, 0, False
        self.s3 = stack.enter_context(FaultyS3())
        self.bucket = fsspec.filesystem(
            "s3", endpoint_url=self.s3.endpoint, key="test", secret="test", use_listings_cache=False
        )
        self.bucket.mkdir(self.name)
        self.disk = folder / "disk"
        self.disk.mkdir()
        if "disk" in options.kind:
            subprocess.run(["mount", "-t", "tmpfs", "-o", "size=256m", "soak", self.disk], check=True)
            stack.callback(subprocess.run, ["umount", "--lazy", self.disk])
        self.cluster = Cluster(folder, self.s3.variables)
        stack.callback(self.cluster.kill)

    def soak(self, faults: int) -> None:
        self.prepare()
        for number in itertools.count():
            if self.hits.total() >= faults and all(self.hits.values()):
                return
            assert number < 5 + 3 * faults, f"The faults keep missing the job: {self.hits}"
            place = (SURVIVED | FATAL)[self.rarest(list(self.hits))] or self.rng.choice(["s3", "s3", "disk"])
            self.lay_out(place, number)
            for _ in range(3):
                wanted = self.hits.total() < faults or not all(self.hits.values())
                if self.disturb(place, SURVIVED | FATAL if wanted else {}) == 0:
                    break
            else:
                self.disturb(place, SURVIVED)
            self.check()
            self.finished += 1
            self.fs.rm(self.root, recursive=True)

    def lay_out(self, place: str, name: object) -> None:
        """A new folder with the job's input."""
        self.fs = self.bucket if place == "s3" else fsspec.filesystem("file", auto_mkdir=True)
        self.root = f"s3://{self.name}/{name}" if place == "s3" else f"{self.disk}/{name}"
        self.input = f"{self.root}/input.parquet"
        self.put(self.table)

    def put(self, table: pa.Table) -> None:
        sink = io.BytesIO()
        pq.write_table(table, sink, compression=self.rng.choice(["none", "snappy", "zstd"]), row_group_size=2000)
        self.fs.pipe_file(self.input, sink.getvalue())
        self.current = table

    def rarest(self, kinds: list[str]) -> str:
        return min(kinds, key=lambda kind: (self.hits[kind], self.rng.random()))

    def start(self, arguments: list[str]) -> Run:
        deadline = time.monotonic() + 10
        while self.cluster.workers() and time.monotonic() < deadline:  # Those of a killed driver.
            time.sleep(0.1)
        return Run(arguments, self.cluster, self.folder / "log")

    def calm(self, arguments: list[str]) -> None:
        run = self.start(arguments)
        run.end(0)
        self.seconds = time.monotonic() - run.began
        print(f"{self.name}: an undisturbed run took {self.seconds:.0f} s", flush=True)

    def disturb(self, place: str, needs: dict[str, str | None]) -> int:
        """One run, with the faults that it must survive and then one that may end it. Returns its exit status."""
        kinds = [kind for kind in self.hits if needs.get(kind, "") in (None, place)]
        fatal = self.rarest(ending) if (ending := [kind for kind in kinds if kind in FATAL]) else None
        survived = [kind for kind in kinds if kind in SURVIVED and fatal != "input"]
        self.runs, self.surveyed = self.runs + 1, self.current
        run = self.start(self.arguments())
        if fatal != "input":
            run.lasts(self.rng.uniform(0, 0.7) * self.seconds)
        for kind in [*self.rng.sample(survived, len(survived)), *filter(None, [fatal])]:
            at = time.monotonic() - run.began
            if run.process.poll() is not None:
                break
            if getattr(self, f"_{kind}")(run):
                self.hits[kind] += 1
                state = "goes on" if (status := run.process.poll()) is None else f"ended with {status}"
                traceback = ", with a traceback" * ("Traceback" in run.log.read_text())
                print(f"{self.name} on {place}: {kind} from {at:.0f} s, and the job {state}{traceback}", flush=True)
            if kind in FATAL:
                return run.process.returncode
            run.lasts(self.rng.uniform(0, 0.1) * self.seconds)
        return run.end(0)

    def _burst(self, run: Run) -> bool:
        fault = self.s3.fail(self.rng.choice([500, 503, DROP]), seconds=BURST_SECONDS)
        run.until(lambda: fault.is_over)
        run.lasts(RETRY_SECONDS - BURST_SECONDS)  # Every request that waited has been sent again.
        self.s3.clear()
        return fault.hits > 0

    def _worker(self, run: Run) -> bool:
        if not run.until(self.cluster.workers) or not run.lasts(self.rng.uniform(0, 0.2) * self.seconds):
            return False
        kill(victims := self.cluster.workers())
        run.until(lambda: set(self.cluster.workers()) - set(victims))
        return bool(victims)

    def _outage(self, run: Run) -> bool:
        fault = self.s3.fail(self.rng.choice([500, 503]), seconds=OUTAGE_SECONDS)
        run.end(0, 1)
        self.s3.clear()
        return fault.hits > 0

    def _disk(self, run: Run) -> bool:
        with suppress(OSError), (self.disk / "filler").open("wb", buffering=0) as filler:
            while True:
                filler.write(bytes(1 << 20))
        status = run.end(0, 1)
        (self.disk / "filler").unlink(missing_ok=True)
        run.expect(not status or "No space left" in run.log.read_text(), "The job did not name the full disk")
        return status == 1

    def _input(self, run: Run) -> bool:
        if not run.until(lambda: self.after_survey in run.log.read_text()):
            run.end(0)
            return False
        self.replace_input(run)
        status = run.end(0, 1)  # With 0, it had read its last row.
        run.expect(not status or "changed" in run.log.read_text(), "The job did not name the changed input")
        return status == 1

    def _driver(self, run: Run) -> bool:
        run.process.kill()
        return run.end(0, -9) == -9

    def _everything(self, run: Run) -> bool:
        hit = self._driver(run)
        self.cluster.kill()
        self.tear()
        self.cluster.start()
        return hit

    def tear(self) -> None:
        """Leave what a machine that loses power may leave."""


class Generation(Soak):
    name, after_survey = "generate", "The previous night is"

    def prepare(self) -> None:
        """Last night, with half of tonight's rows, and tonight without a fault."""
        write_catalogue(str(self.folder / "old" / "0.parquet"), self.options.rows)
        change_some(self.folder / "old", self.folder / "new", every=2)
        (self.folder / "job.toml").write_text('workers = 1\nprevious = "latest"\n[actors]\nreuse = false\n')
        self.table = pq.read_table(self.folder / "old")
        super().lay_out("disk", "last")
        self.calm(self.arguments("2026-01-01"))
        self.last = self.contents("2026-01-01")
        self.table = pq.read_table(self.folder / "new")
        self.lay_out("disk", "calm")
        self.calm(self.arguments())
        self.expected = {row["id"]: row for row in self.rows()}
        assert len(self.expected) == self.options.rows

    def arguments(self, date: str = "2026-01-02") -> list[str]:
        paths = ["--input", self.input, "--output", f"{self.root}/dt={{date}}", "--config", f"{self.folder}/job.toml"]
        return ["generate", "--model", self.options.model, "--date", date, *paths]

    def lay_out(self, place: str, name: object) -> None:
        super().lay_out(place, name)
        for file, content in self.last.items():
            self.fs.pipe_file(f"{self.root}/dt=2026-01-01/{file}", content)

    def replace_input(self, run: Run) -> None:
        """By a longer, shorter or equally long one."""
        run.lasts(self.rng.uniform(0, 0.2) * self.seconds)
        self.put(self.table.take(self.rng.sample(range(len(self.table)), len(self.table) - self.rng.choice([0, 9]))))

    def tear(self) -> None:
        if staged := self.fs.glob(f"{self.root}/dt=2026-01-02/_staging/*.parquet"):
            content = self.fs.cat_file(file := self.rng.choice(staged))
            self.fs.pipe_file(file, content[: self.rng.randrange(len(content) + 1)])

    def check(self) -> None:
        assert self.fs.exists(f"{self.root}/dt=2026-01-02/_SUCCESS"), "The night is not committed."
        expected = [self.expected[id] for id in sorted(self.surveyed["id"].to_pylist())]
        assert self.rows() == expected, "The night differs from an undisturbed one."
        assert self.contents("2026-01-01") == self.last, "The previous night was changed."

    def rows(self) -> list[dict[str, object]]:
        """As any reader finds them, without the manifest."""
        files = self.fs.glob(f"{self.root}/dt=2026-01-02/*.parquet")
        tables = [pq.read_table(io.BytesIO(self.fs.cat_file(file)), columns=COMPARED) for file in files]
        return pa.concat_tables(tables).sort_by("id").to_pylist()

    def contents(self, date: str) -> dict[str, bytes]:
        files = self.fs.find(f"{self.root}/dt={date}")
        return {file.partition(f"dt={date}/")[2]: self.fs.cat_file(file) for file in files}


class Training(Soak):
    name, after_survey = "train", "Reading and studying"

    def prepare(self) -> None:
        write_catalogue(str(self.folder / "pairs.parquet"), 60, references=2)
        self.table = pq.read_table(self.folder / "pairs.parquet")
        (self.folder / "job.toml").write_text(
            "workers = 1\n[model]\nwidth = 16\nfeed_forward = 32\n"
            "[training]\nepochs = 4\npolish_rounds = 0\nbatch_size = 24\ncheckpoint_minutes = 0\n"
        )
        self.lay_out("disk", "calm")
        self.calm(self.arguments())
        self.expected = self.model_id()

    def arguments(self) -> list[str]:
        return ["train", "--train", self.input, "--output", f"{self.root}/run", "--config", f"{self.folder}/job.toml"]

    def replace_input(self, run: Run) -> None:
        """By the same rows in another order: a run that has begun rightly refuses other data."""
        self.put(self.table.take(self.rng.sample(range(len(self.table)), len(self.table))))

    def check(self) -> None:
        assert self.model_id() == self.expected, "The model differs from an undisturbed one."
        self.start(["describe", "--model", f"{self.root}/run", "name=Aromi"]).end(0, 3)  # 3: the text is held.

    def model_id(self) -> str:
        return json.loads(self.fs.cat_file(f"{self.root}/run/model/model.json"))["model_id"]


def enter_mount_namespace() -> None:
    """Start again where no other process sees the mounts, and they end with this one."""
    if os.environ.get("SOAK_MOUNTS"):
        return
    unshare = ["unshare", "--mount", *["--map-root-user"] * (os.geteuid() != 0)]
    if not shutil.which("unshare") or subprocess.run([*unshare, "true"]).returncode:
        sys.exit("A full disk needs Linux, and root or user namespaces. Name the other kinds with --kind.")
    os.execvpe("unshare", [*unshare, sys.executable, *sys.argv], os.environ | {"SOAK_MOUNTS": "private"})


def main() -> None:
    jobs = {job.name: job for job in (Generation, Training)}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--faults", "--kills", type=int, default=50, help="at least, and every kind in every job")
    parser.add_argument("--job", nargs="+", choices=list(jobs), default=list(jobs))
    parser.add_argument("--kind", nargs="+", choices=[*SURVIVED, *FATAL], default=[*SURVIVED, *FATAL])
    parser.add_argument("--model", default="restaurants")
    parser.add_argument("--rows", type=int, default=8000)
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    if "disk" in options.kind:
        enter_mount_namespace()

    def soak(name: str) -> Soak:
        # A short path, since that of a socket must fit in 107 bytes.
        with tempfile.TemporaryDirectory(dir="/tmp", ignore_cleanup_errors=True) as folder, ExitStack() as stack:
            job = jobs[name](Path(folder), options, stack)
            try:
                job.soak(-(-options.faults // len(options.job)))
            except AssertionError as error:
                print(f"{name} FAILED: {error}", flush=True)
                job.failed = True
            return job

    began = time.monotonic()
    with ThreadPoolExecutor() as threads:
        done = list(threads.map(soak, options.job))
    table = [["job", *options.kind, "all", "runs", "finished", "verdict"]]
    for job in done:
        verdict = "FAILED" if job.failed else "right"
        table.append([job.name, *job.hits.values(), job.hits.total(), job.runs, job.finished, verdict])
    print("", *("".join(f"{cell:>11}" for cell in row) for row in table), sep="\n")
    print(f"{sum(job.hits.total() for job in done)} faults in {(time.monotonic() - began) / 60:.0f} minutes.")
    sys.exit(any(job.failed for job in done))


if __name__ == "__main__":
    main()
