"""The README's examples run, and print what it says they print."""

import doctest
import re
import shlex
from pathlib import Path

import pytest

from treeplan.cli.app import main

ROOT = Path(__file__).parent.parent
README = (ROOT / "README.md").read_text()


def blocks(language):
    return re.findall(rf"```{language}\n(.*?)```", README, re.DOTALL)


def test_the_command_prints_its_text(capsys):
    [block] = blocks("console")
    command, expected = block.replace("\\\n", "").split("\n", 1)
    main(shlex.split(command.removeprefix("$ treeplan ")))
    assert capsys.readouterr().out == expected


def test_the_python_example():
    [block] = blocks("pycon")
    results = doctest.DocTestRunner().run(doctest.DocTestParser().get_doctest(block, {}, "README", None, 0))
    assert results.attempted and not results.failed


@pytest.mark.parametrize("page", [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))], ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for path, heading in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / path if path else page
        assert target.exists()
        if heading:
            titles = re.findall(r"^#+ (.*)", target.read_text(), re.MULTILINE)
            assert heading in [re.sub(r"[^\w -]", "", title).lower().replace(" ", "-") for title in titles]
