import json
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
import safetensors.torch

import treeplan
from treeplan.errors import UsageError


@pytest.fixture
def folder(toy_run, tmp_path):
    return Path(shutil.copytree(Path(toy_run, "model"), tmp_path / "model"))


def edit_json(path, change):
    content = json.loads(path.read_text())
    change(content)
    path.write_text(json.dumps(content))


def test_a_copy_is_the_same_model_by_either_path(toy_run, folder):
    rows = [treeplan.load(path).describe([{"name": "A", "town": "B"}]) for path in (toy_run, folder, folder.parent)]
    assert rows[0] == rows[1] == rows[2]


def test_a_missing_tensor_is_refused(folder):
    tensors = safetensors.torch.load_file(folder / "weights.safetensors")
    tensors.popitem()
    safetensors.torch.save_file(tensors, folder / "weights.safetensors")
    with pytest.raises(UsageError, match=r"weights\.safetensors is damaged"):
        treeplan.load(folder)


def test_another_vocabulary_of_the_same_size_is_refused(folder):
    edit_json(folder / "language.json", lambda content: content["vocabulary"]["words"].reverse())
    with pytest.raises(UsageError, match=r"language\.json is damaged, or belongs to another model"):
        treeplan.load(folder)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda card: card.update(format_version=99), "newer release"),
        (lambda card: card["settings"].update(heads=4), "changed after training"),
        (lambda card: card.pop("checksums"), "not a model's card"),
    ],
)
def test_a_wrong_card_is_refused(folder, change, message):
    edit_json(folder / "model.json", change)
    with pytest.raises(UsageError, match=message):
        treeplan.load(folder)


def test_missing_files_are_named(folder):
    (folder / "language.safetensors").unlink()
    with pytest.raises(UsageError, match=r"language\.safetensors does not exist"):
        treeplan.load(folder)
    with pytest.raises(UsageError, match="There is no model in"):
        treeplan.load(folder / "elsewhere")


@pytest.mark.slow
def test_the_packaged_model_is_small_and_needs_neither_ray_nor_pydantic():
    assert 1e6 < sum(f.stat().st_size for f in (Path(treeplan.__file__).parent / "models").rglob("*")) <= 8e6
    script = (
        "import sys; sys.modules.update(ray=None, pydantic=None); import treeplan, treeplan.wordings;"
        "print(treeplan.load('restaurants').describe([{'name': 'A', 'food': 'Thai'}])[0].status)"
    )
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "ok\n"
