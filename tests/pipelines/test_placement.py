import pytest

from treeplan import storage
from treeplan.contracts.job import Job
from treeplan.errors import UsageError
from treeplan.pipelines.placement import Placement
from treeplan.pipelines.preflight import check_storage
from treeplan.pipelines.train.launcher import Launcher

pytestmark = [pytest.mark.ray, pytest.mark.usefixtures("ray_cluster")]

HERE = Placement("cpu", {})


def test_a_device_or_label_that_this_machine_lacks_is_refused_at_once():
    if Placement.choose(Job()).device == "cpu":
        with pytest.raises(UsageError, match=r"(?s)1 GPU worker, and this machine.*--device cpu"):
            Placement("cuda", {}).await_room()
    with pytest.raises(UsageError, match=r"(?s)label pool=train.*--node-label"):
        Placement("cpu", {"pool": "train"}).await_room()


def test_the_workers_fit_the_cores_that_there_are(monkeypatch):
    cores = HERE.total("CPU")
    monkeypatch.delenv("OMP_NUM_THREADS", raising=False)
    assert Launcher.sized(HERE, None) == Launcher(HERE, 1, min(cores, 8))
    assert Launcher.sized(HERE, 2 * cores) == Launcher(HERE, 2 * cores, 0.5)
    monkeypatch.setenv("OMP_NUM_THREADS", "1")
    assert Launcher.sized(HERE, None) == Launcher(HERE, 1, 1)


def test_storage_that_a_worker_cannot_see_is_refused(s3_bucket):
    storage.write_bytes("memory://mine/input", b"")  # Each process has a memory:// of its own.
    with pytest.raises(UsageError, match="memory://mine/input does not exist, though the driver sees it"):
        check_storage(HERE, read=["memory://mine/input"], write=s3_bucket)
    with pytest.raises(UsageError, match="memory://mine/output is not the folder that the driver sees"):
        check_storage(HERE, read=[], write="memory://mine/output")


def test_shared_storage_passes_and_is_left_clean(s3_bucket, tmp_path):
    check_storage(HERE, read=[str(tmp_path)], write=f"{s3_bucket}/output")
    assert storage.listing(s3_bucket) == {}
