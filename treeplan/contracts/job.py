"""What the configs of both jobs share."""

import datetime
from dataclasses import dataclass
from functools import partial
from typing import Annotated, Self

from pydantic import BaseModel, ConfigDict, Field, StringConstraints, model_validator

from treeplan import storage
from treeplan.settings import Columns, Device


@dataclass(frozen=True)
class Flags:
    """Marks a table of settings. Only the fields named here are also flags; without the mark, all are."""

    only: tuple[str, ...] = ()


class _Expand:
    """Marks a field whose placeholders are filled in."""


Location = Annotated[str, StringConstraints(min_length=1), _Expand]
"""A path or URL. For an optional one, write `OptionalLocation`."""
OptionalLocation = Annotated[str | None, StringConstraints(min_length=1), _Expand]
Locations = Annotated[tuple[Annotated[str, StringConstraints(min_length=1)], ...], _Expand]

_NAME = r"[A-Za-z0-9]([\w.-]{0,61}[A-Za-z0-9])?"
NodeLabel = Annotated[str, StringConstraints(pattern=rf"^([a-z0-9.-]+/)?{_NAME}={_NAME}$")]


class Job(BaseModel):
    """Where a job runs, and how it reads its tables."""

    model_config = ConfigDict(extra="forbid", use_attribute_docstrings=True, allow_inf_nan=False)

    workers: int | None = Field(default=None, ge=1)
    """How many workers to use. By default, enough to use the machines."""
    device: Device | None = None
    """By default, cuda if the cluster has a GPU now."""
    node_label: tuple[NodeLabel, ...] = ()
    """KEY=VALUE. Run only on nodes with this label."""
    date: datetime.date = Field(default_factory=storage.today)
    """YYYY-MM-DD, for {date} in paths, and for what is past and future. By default, today in UTC."""
    columns: Columns = Columns()

    @property
    def labels(self) -> dict[str, str]:
        return dict(label.split("=") for label in self.node_label)

    @model_validator(mode="after")
    def _fill_placeholders(self) -> Self:
        """Once, on the driver, so that neither midnight nor a worker's environment changes a path."""
        for name, field in type(self).model_fields.items():
            if _Expand in field.metadata and (url := getattr(self, name)) is not None:
                expand = partial(storage.expand, date=self.date)
                setattr(self, name, expand(url) if isinstance(url, str) else tuple(map(expand, url)))
        return self
