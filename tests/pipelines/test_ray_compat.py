"""What treeplan/pipelines/ray_compat.py assumes of Ray. Its imports are checked by importing it."""

import ast
import inspect
import re
import subprocess
import sys
import threading
import time
import tomllib
from pathlib import Path

import pytest
import ray
from packaging.requirements import Requirement
from ray._private import node, ray_constants, services, worker
from ray.data._internal.cluster_autoscaler import RateBasedClusterAutoscaler
from ray.data._internal.execution.interfaces import PhysicalOperator
from ray.data._internal.execution.streaming_executor import StreamingExecutor

from tests.pipelines.commands import ROOT
from treeplan.pipelines import ray_compat
from treeplan.pipelines.datasets import reports
from treeplan.pipelines.generate.cluster import TASK_CPUS
from treeplan.pipelines.runtime import connect

COMPAT, RAY = Path(ray_compat.__file__), Path(ray.__file__).parent
PRIVATE = re.compile(r"ray\b.*\.(_(?!_)|(core|experimental|autoscaler|air|v2)\b)|RAY_")
DOCUMENTED = {"RAY_ADDRESS", "RAY_AUTH_TOKEN", "RAY_USAGE_STATS_ENABLED"}


def private_names(path):
    """The private names of Ray's that a file imports, reaches through an import, or sets as a variable."""
    nodes, imported = list(ast.walk(ast.parse(path.read_text()))), {}
    names = set()
    for each in nodes:
        if isinstance(each, ast.Import | ast.ImportFrom):
            prefix = f"{each.module}." if isinstance(each, ast.ImportFrom) else ""
            imported |= {alias.asname or alias.name: prefix + alias.name for alias in each.names}
    for each in nodes:
        if isinstance(each, ast.Attribute):
            first, _, rest = ast.unparse(each).partition(".")
            names.add(f"{imported.get(first, first)}.{rest}")
        elif isinstance(each, ast.keyword) or (isinstance(each, ast.Constant) and str(each.value).isidentifier()):
            names.add(str(each.arg if isinstance(each, ast.keyword) else each.value))
    return {name for name in names | set(imported.values()) if PRIVATE.match(name)} - DOCUMENTED


@pytest.mark.slow
def test_no_other_file_uses_a_private_name():
    found = {path: private_names(path) for folder in ("treeplan", "jobs") for path in (ROOT / folder).rglob("*.py")}
    assert found.pop(COMPAT) >= {"ray._private.worker.connect", "RAY_worker_niceness"}
    assert {path: names for path, names in found.items() if names} == {}


def test_the_declared_range_is_the_minor_version_that_runs_here():
    wanted = map(Requirement, tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["dependencies"])
    [versions] = [each.specifier for each in wanted if each.name == "ray"]
    major, minor, _ = ray.__version__.split(".")
    assert [f"{major}.{int(minor) + step}.0" in versions for step in (-1, 0, 1)] == [False, True, False]


@pytest.mark.parametrize(
    ("user", "words"),
    [
        (services.get_ray_address_from_environment, "(addr: str, temp_dir:"),
        (worker.init, " connect("),
        (worker.init, "utils.set_sigterm_handler("),
        (node.Node, "utils.set_sigterm_handler("),
        (ray_constants, "RAY_DISABLE_FAILURE_SIGNAL_HANDLER ="),
        (worker._maybe_modify_runtime_env, "ray_constants.RAY_ENABLE_UV_RUN_RUNTIME_ENV"),
        (services, "ray_constants.ENABLE_RAY_CLUSTER"),
        (ray_constants, '"RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER"'),
        (node.Node.start_head_processes, "self.start_api_server("),
        (StreamingExecutor.shutdown, "(self, force: bool, exception:"),
        (StreamingExecutor.shutdown, "self._metadata_fetcher.stop()"),
        (StreamingExecutor.shutdown, "in self._topology"),
        (PhysicalOperator._cancel_active_tasks, "(self, force: bool)"),
        (ray.data.Dataset.map_batches, "return self.map_batches_internal("),
        (ray.data.Dataset._create_executor, "return StreamingExecutor("),
        (ray.data.Dataset._build_bundle_iterator, 'executor: "Executor"'),
    ],
    ids=lambda value: getattr(value, "__name__", ""),
)
def test_ray_still_uses_what_is_patched_or_named(user, words):
    assert words in inspect.getsource(user)


def test_ray_train_still_calls_what_is_patched():
    from ray.train.torch import TorchTrainer
    from ray.train.v2._internal import constants
    from ray.train.v2._internal.execution.controller import TrainController

    assert "self._create_default_callbacks()" in inspect.getsource(TorchTrainer.fit)
    for callback in "PlacementGroupCleanerCallback(", "DatasetsCallback(":
        assert callback in inspect.getsource(TorchTrainer._create_default_callbacks)
    assert "self._register_sigint_handler(controller)" in inspect.getsource(TorchTrainer._initialize_and_run_controller)
    assert callable(TrainController.abort)
    assert "RAY_TRAIN_ENABLE_PREEMPTION_WATCHER" in constants.ENV_VARS_TO_PROPAGATE


def test_the_keys_fields_and_variables_are_still_there():
    assert ray_constants.DASHBOARD_ADDRESS and ray_constants.KV_NAMESPACE_DASHBOARD
    assert "DEBUG_AUTOSCALING_STATUS" in (monitor := (RAY / "autoscaler/_private/monitor.py").read_text())
    assert '"autoscaler_report"' in monitor
    assert "node_type_mapping" in (RAY / "autoscaler/_private/autoscaler.py").read_text()
    assert callable(ray._raylet.InnerGcsClient.get_cluster_status)
    gang = ray_compat.GetClusterStatusReply().autoscaling_state.infeasible_gang_resource_requests.add()
    assert dict(gang.requests.add().resources_bundle) == {}
    assert b"RAY_DISABLE_FAILURE_SIGNAL_HANDLER" in Path(ray._raylet.__file__).read_bytes()
    raylet = Path(services.RAYLET_EXECUTABLE).read_bytes()
    assert b"RAY_worker_niceness" in raylet and b"RAY_BACKEND_LOG_LEVEL" in raylet
    assert b"RAY_idle_worker_killing_time_threshold_ms" in raylet


def test_tasks_on_every_core_stay_below_the_load_at_which_ray_data_asks_for_a_node():
    assert RateBasedClusterAutoscaler.DEFAULT_CLUSTER_SCALING_UP_UTIL_THRESHOLD.cpu > TASK_CPUS


@pytest.mark.slow
def test_it_imports_no_torch():
    code = "import sys, treeplan.pipelines.preflight; sys.exit('torch' in sys.modules)"
    subprocess.run([sys.executable, "-c", code], check=True, cwd=ROOT)


@pytest.mark.ray
def test_an_unfinished_dataset_has_no_thread_left_when_ray_shuts_down(monkeypatch):
    before, left, shutdown = set(threading.enumerate()), [], ray.shutdown
    own = {"ray_listen_error_messages", "ray_print_logs", "PythonGCThread"}  # Of Ray's core, and not of a dataset.

    def note_and_shut_down():
        left.append({thread.name for thread in set(threading.enumerate()) - before} - own)
        shutdown()

    monkeypatch.setattr(ray, "shutdown", note_and_shut_down)
    with connect():
        slow = ray.data.from_items([0, 600]).map(lambda row: time.sleep(row["item"]) or row, num_cpus=0.1)
        for _ in reports(slow):
            break
    assert left == [set()]
