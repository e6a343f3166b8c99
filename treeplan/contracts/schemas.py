"""The published contracts as JSON Schema. `python -m treeplan.contracts.schemas schemas` writes them."""

import sys
from typing import Any

from pydantic import BaseModel, ConfigDict, JsonValue

from treeplan import storage
from treeplan.contracts.generate import GenerateJob
from treeplan.contracts.manifest import Manifest
from treeplan.contracts.output import OutputRow
from treeplan.contracts.train import TrainJob


class KeyValue(BaseModel):
    key: str
    value: JsonValue


class InputRecord(BaseModel):
    """One row of the input, under the default column names. Without `attributes`, all other columns are attributes."""

    model_config = ConfigDict(extra="allow", use_attribute_docstrings=True)

    id: str | int
    """Unique, and never null. Training and evaluation can do without it."""
    attributes: list[KeyValue] | dict[str, JsonValue] | str | None = None
    """Pairs, a map or struct, or a JSON string. Null and blank values are absent, and a list is several values."""
    text: str | list[str] | None = None
    """Reference texts, for training and evaluation. Never an attribute."""


def schemas() -> dict[str, dict[str, Any]]:
    """Each schema by the name of its file."""
    contracts: dict[str, type[BaseModel]] = {
        "train-job": TrainJob,
        "generate-job": GenerateJob,
        "input-record": InputRecord,
        "output-row": OutputRow,
        "manifest": Manifest,
    }
    dialect = {"$schema": "https://json-schema.org/draft/2020-12/schema"}
    return {f"{name}.json": dialect | contract.model_json_schema() for name, contract in contracts.items()}


if __name__ == "__main__":
    for file_name, schema in schemas().items():
        storage.write_json(storage.join(sys.argv[1], file_name), schema)
