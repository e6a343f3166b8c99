import gc
import os
import shutil
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

# The tests' tensors are small, and on a busy machine torch's threads spend their time waiting for each other.
os.environ.setdefault("OMP_NUM_THREADS", "1")

# The cycle collector would walk through the objects of torch and Ray again and again.
gc.set_threshold(50_000)

settings.register_profile("untimed", deadline=None, suppress_health_check=[HealthCheck.too_slow])
settings.load_profile("untimed")

RELEASES = sorted(path.parent for path in Path(__file__).parent.glob("releases/*/surface.json"))


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """Tests that share a cluster or a trained model run together in one process.

    A node dies if its agent takes 15 seconds to start. So those that start many nodes run first, one after another,
    beside the tests that need no Ray. The others on Ray come last.
    """
    trained = [item for item in items if "toy_run" in item.fixturenames]
    for item in trained:
        item.add_marker(pytest.mark.slow)
    on_ray, slow = ({item.path for item in items if item.get_closest_marker(mark)} for mark in ("ray", "slow"))
    joining, apart = ({item.path for item in items if ("ray_cluster" in item.fixturenames) == x} for x in (True, False))
    groups = {item.path: "toy" for item in trained}
    groups |= dict.fromkeys(on_ray - joining, "nodes") | dict.fromkeys(joining - apart, "cluster")
    for item in items:
        item.add_marker(pytest.mark.xdist_group(groups.get(item.path, f"{item.path.parent.name}.{item.path.stem}")))
    order = on_ray - joining, groups.keys() - joining, slow - joining, apart - joining, joining - apart, joining
    items.sort(key=lambda item: [item.path in paths for paths in order].index(True))


@pytest.fixture(scope="session")
def public_data():
    folder = os.environ.get("TREEPLAN_DATA")
    if not folder:
        pytest.skip("TREEPLAN_DATA does not name the folder of the public data sets")
    return Path(folder)


@pytest.fixture(scope="session")
def lodge_language():
    from tests.lodges import TINY, lodge_examples
    from treeplan.paper.study import study

    return study(lodge_examples(500), TINY)


@pytest.fixture(scope="session")
def toy_run(tmp_path_factory, lodge_language):
    """The folder of a tiny model of the lodges. It writes poorly, so many of its rows are held."""
    import torch

    from tests.lodges import TINY, finish, lodge_examples
    from treeplan.paper.dataset import code_pairs
    from treeplan.paper.wording import FreeWording
    from treeplan.settings import TrainSettings
    from treeplan.training.trainer import Trainer

    pairs = code_pairs(lodge_language, TINY, lodge_examples(500))
    settings = TrainSettings(epochs=5, learning_rate=8e-3, dropout=0.0)
    wording = FreeWording(lodge_language)
    trainer = Trainer(wording, TINY, settings, pairs, len(pairs), lodge_examples(20, 1), torch.device("cpu"))
    folder = str(tmp_path_factory.mktemp("toy"))
    finish(trainer).save_best(folder)
    return folder


@pytest.fixture(scope="session")
def restaurants():
    import treeplan

    return treeplan.load("restaurants", reuse=False)


@pytest.fixture(params=RELEASES, ids=lambda folder: folder.name)
def release(request, tmp_path):
    """A copy of what a release stored."""
    return Path(shutil.copytree(request.param, tmp_path / "release"))
