"""What an input consists of, whatever its format."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple

from treeplan.records.view import TableSchema, View


@dataclass(frozen=True)
class Snapshot:
    format: Literal["delta", "iceberg"]
    version: str | None
    schema_id: int | None = None

    def __str__(self) -> str:
        return f"Delta version {self.version}" if self.format == "delta" else f"Iceberg snapshot {self.version}"


class DataFile(NamedTuple):
    name: str
    """Within the input."""
    path: str
    """As the input's file system names it."""
    view: View
    partition: Mapping[str, object] = {}
    """The values that a table has logged for it, by the keys of the table's folders."""


@dataclass(frozen=True)
class Contents:
    location: str
    """A path or URL in the file system of the files: the input, or for a table its folder or metadata file."""
    files: list[DataFile]
    snapshot: Snapshot | None = None
    schema: TableSchema | None = None
    opaque: dict[str, str] = field(default_factory=dict)
    """The columns of a type that cannot be decoded, with that type."""
    storage_options: Mapping[str, Any] = field(default_factory=dict, repr=False)
    """For fsspec, from a catalog. They may hold credentials."""
