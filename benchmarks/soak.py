"""Kill the generation job at random moments, and check that the same command always ends with nothing lost.

python benchmarks/soak.py [--kills 20] [--rows 40000] [--seed 0]
"""

import argparse
import os
import random
import subprocess
import tempfile
import time
from contextlib import suppress
from pathlib import Path

import psutil
import pyarrow.parquet as pq
from catalogue_jobs import ALONE, change_some, command, family, is_actor, measure, without_reuse

from treeplan.demo.catalogue import write_catalogue

COMPARED = ["id", "status", "description", "draft", "plan", "fingerprint"]


def disturb(arguments: list[str], output: Path, seconds: float, victim: str) -> str | None:
    """Run the command, and send SIGKILL after `seconds`. Returns who got it, or None if the job ended first."""
    with psutil.Popen(arguments, env=os.environ | ALONE, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as job:
        time.sleep(seconds)
        if job.poll() is not None:
            assert job.returncode == 0, f"An undisturbed run on {output} ended with status {job.returncode}."
            return None
        processes = family(job)
        actors = list(filter(is_actor, processes))
        if victim == "an actor" and actors:
            kill(actors[:1])
            assert job.wait() == 0, "The job did not survive the loss of an actor."
            return victim
        if victim == "the driver":
            kill([job])
            time.sleep(2)  # Its workers may go on writing for a moment.
        kill(processes)
        return victim if victim == "the driver" else "every process"


def kill(processes: list[psutil.Process]) -> None:
    for process in processes:
        with suppress(psutil.NoSuchProcess):
            process.kill()


def rows_in(folder: Path) -> list[dict[str, object]]:
    """As any reader finds them, without the manifest."""
    return pq.read_table(sorted(folder.glob("*.parquet")), columns=COMPARED).sort_by("id").to_pylist()


def contents(folder: Path) -> dict[Path, bytes]:
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def soak(model: str, folder: Path, rows: int, kills: int, rng: random.Random) -> None:
    write_catalogue(str(folder / "old"), rows)
    change_some(folder / "old", folder / "new", every=2)
    measure(model, folder / "old", folder / "last", watch_memory=False)
    flags = ["--previous", str(folder / "last"), *without_reuse(folder)]
    calm = measure(model, folder / "new", folder / "calm", *flags, watch_memory=False)
    expected, last = rows_in(folder / "calm"), contents(folder / "last")
    assert len({row["id"] for row in expected}) == rows

    done = nights = 0
    while done < kills:
        nights += 1
        output = folder / f"night-{nights}"
        while done < kills and not (output / "_SUCCESS").exists():
            seconds = rng.uniform(0.2, 1) * calm.seconds
            victim = rng.choice(["an actor", "the driver", "every process"])
            if not (killed := disturb(command(model, folder / "new", output, *flags), output, seconds, victim)):
                continue
            done += 1
            staged = sorted(output.glob("_staging/*.parquet"))
            if torn := staged and rng.random() < 0.3:
                file = rng.choice(staged)
                os.truncate(file, rng.randrange(file.stat().st_size))
            print(f"kill {done}: {killed} after {seconds:.1f} s, {len(staged)} files staged{', one torn' * bool(torn)}")
        measure(model, folder / "new", output, *flags, watch_memory=False)
        assert rows_in(output) == expected, f"{output.name} differs from the undisturbed run."
        assert contents(folder / "last") == last, "The previous night was changed."
    print(f"{kills} kills over {nights} nights of {rows:,} rows: every id once, with the text of an undisturbed run.")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", default="restaurants")
    parser.add_argument("--kills", type=int, default=20)
    parser.add_argument("--rows", type=int, default=40_000)
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        soak(options.model, Path(folder), options.rows, options.kills, random.Random(options.seed))


if __name__ == "__main__":
    main()
