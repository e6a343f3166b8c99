import json

import pyarrow as pa
import pytest

from tests.pipelines.generate.nights import restaurants, run, write
from treeplan import storage
from treeplan.cli.app import main
from treeplan.editing.overrides import read_overrides


@pytest.mark.slow
def test_outputs_sheets_and_overrides_may_all_be_on_s3(s3_bucket, tmp_path, capsys):
    input, old, new, edits = (f"{s3_bucket}/{name}" for name in ("in.parquet", "old", "new", "edits"))
    storage.write_bytes(input, write(tmp_path / "in.parquet", restaurants(5)).read_bytes())
    run("restaurants", input, old)
    for name in "a.xlsx", "b.csv":
        main(["review", old, "--input", input, "--output", f"{edits}/{name}", "--rows", "2"])
    storage.write_bytes(f"{edits}/b.csv", storage.read_bytes(f"{edits}/b.csv").replace(b",,,", b",bad,,"))
    assert read_overrides([edits], pa.string())["description"].to_pylist() == [None, None]
    run("restaurants", input, new, overrides=[edits])
    capsys.readouterr()
    main(["compare", old, new, "--json", "--report", f"{s3_bucket}/changes.html"])
    assert json.loads(capsys.readouterr().out)["counts"]["newly_withdrawn"] == 2
