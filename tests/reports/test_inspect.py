import re

import pytest

from tests.records.files import write
from tests.reports.page import HOSTILE
from treeplan.cli.app import main

ROWS = [
    f'{{"name": "{HOSTILE[:25]}[bold]", "eatType": "pub", "wifi\\u001b[2J": true}}',
    '{"name": "Cotto", "eat_type": ["pub", "restaurant"]}',
    '{"name": "Aromi"}',
    "{broken",
]


@pytest.fixture
def records(tmp_path):
    return write(tmp_path / "in.parquet", {"id": [1, 2, 2, 4], "attributes": ROWS, "text": ["A.", None, "", "B."]})


def test_keys_fill_rates_and_faults_are_shown_as_text(records, capsys):
    main(["inspect", records])
    printed = capsys.readouterr().out
    for line in (r"name +75\.0% +3", r"eatType +50\.0% +2", "unreadable +1 +4", "1 repeated", "2 reference texts"):
        assert re.search(line, printed)
    assert "</script>[bold]" in printed and "\x1b" not in printed


def test_a_model_says_what_it_leaves_out(records, capsys):
    main(["inspect", records, "--model", "restaurants"])
    printed = capsys.readouterr().out
    assert re.search(r"wifi.* unknown, left out", printed)
    assert re.search(r"name .* the subject", printed)
    assert re.search(r"also knows: .*near", printed)
