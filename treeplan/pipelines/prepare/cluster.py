"""The files of a dump as Ray tasks."""

from collections.abc import Callable, Sequence

import ray
from ray.exceptions import RayError, RayTaskError

from treeplan.errors import TreeplanError
from treeplan.pipelines.datasets import own_errors
from treeplan.pipelines.placement import Placement
from treeplan.pipelines.preflight import check_storage
from treeplan.pipelines.prepare.folder import PagesFolder, Progress
from treeplan.pipelines.progress import Meter
from treeplan.pipelines.runtime import connect


def run_on_ray(
    read_file: Callable[[Progress, PagesFolder], Progress], files: Sequence[Progress], folder: PagesFolder
) -> list[Progress]:
    """The first fault ends every task."""
    with connect():
        check_storage(Placement("cpu", {}), read=[file.url for file in files], write=folder.url)
        task = ray.remote(num_cpus=1)(read_file)
        running, read = [task.remote(file, folder) for file in files], []
        try:
            with own_errors(), Meter("Reading", len(files), "files") as meter:
                while running:
                    finished, running = ray.wait(running)
                    read += ray.get(finished)
                    meter.update(len(read))
        except RayError as error:
            if isinstance(error, RayTaskError):  # A bug keeps its traceback.
                raise
            raise TreeplanError(f"Workers kept dying: {error!s:.1000}", "Run the same command again.") from None
        finally:
            for each in running:
                ray.cancel(each, force=True)
    return read
