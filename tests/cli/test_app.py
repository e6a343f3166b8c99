import os
import subprocess
import sys

import pytest

from treeplan.cli.app import main


@pytest.mark.parametrize(
    "command", ["", "demo", "prepare", "inspect", "train", "generate", "evaluate", "describe", "explain"]
)
def test_help_imports_neither_torch_nor_ray(command):
    program = (
        "import sys; from treeplan.cli.app import main;"
        f"main({[*command.split(), '--help']});"
        "sys.exit(' '.join({'torch', 'ray'} & set(sys.modules)) or 0)"
    )
    done = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert f"Usage: treeplan {command}" in done.stdout


@pytest.mark.parametrize(
    ("argv", "said"),
    [
        (["trian"], "train"),
        (["train", "--epoch-count", "3"], "treeplan train --help"),
        (["train", "--epochs", "many"], "--epochs"),
        (["train", "--device", "tpu"], "cuda"),
        (["train", "--date", "yesterday"], "--date"),
        (["train", "--\x1b[2J"], r"\x1b[2J"),
    ],
)
def test_bad_usage_exits_2_with_a_message(argv, said, capsys):
    with pytest.raises(SystemExit) as stop:
        main(argv)
    out, err = capsys.readouterr()
    assert (stop.value.code, out) == (2, "")
    assert err.startswith("error: ") and said in err and "\x1b" not in err


def test_a_terminal_that_lacks_a_letter_gets_its_escape():
    argv = [sys.executable, "-c", "from treeplan.cli.app import main; main(['--version']); print('Zo\\xeb')"]
    done = subprocess.run(argv, capture_output=True, text=True, env=os.environ | {"PYTHONIOENCODING": "ascii"})
    assert done.stdout.endswith("Zo\\xeb\n")
