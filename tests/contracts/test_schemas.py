import json
import tomllib
from pathlib import Path

import jsonschema
import pyarrow as pa
import pytest

from treeplan.contracts.output import OutputRow, output_schema
from treeplan.contracts.schemas import schemas

ROOT = Path(__file__).parents[2]


def test_the_published_schemas_have_not_drifted():
    on_disk = {file.name: json.loads(file.read_text()) for file in (ROOT / "schemas").iterdir()}
    assert on_disk == schemas(), "Run: python -m treeplan.contracts.schemas schemas"


def test_the_arrow_schema_has_the_published_columns():
    assert output_schema(pa.string()).names == list(OutputRow.model_fields)


@pytest.mark.parametrize("job", ["train", "generate"])
def test_the_shipped_configs_fit_their_schemas(job):
    config = tomllib.loads((ROOT / "jobs" / f"{job}.toml").read_text())
    jsonschema.validate(config, schemas()[f"{job}-job.json"])
    with pytest.raises(jsonschema.ValidationError):
        jsonschema.validate(config | {"ouptut": "x"}, schemas()[f"{job}-job.json"])
