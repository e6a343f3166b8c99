"""What a reader needs to know of a model, so that it neither reads nor rejects for what no text will state."""

from dataclasses import dataclass

import pyarrow as pa

from treeplan.records import layout
from treeplan.records.infobox import canonical_key


@dataclass(frozen=True)
class ModelKeys:
    """All are canonical."""

    known: frozenset[str]
    stated: frozenset[str]
    """Those of the known keys that can have a say in a text."""
    dropped: frozenset[str] = frozenset()
    others_matter: bool = False
    """Whether a column is read even if the model does not know it."""

    @property
    def used(self) -> frozenset[str]:
        """Only a bad value under one of these rejects its row."""
        return self.stated - self.dropped

    def knows(self, column: pa.Field) -> bool:
        """Whether it knows the column, or a key that could be nested in it."""
        name = canonical_key(column.name)
        is_nested = pa.types.is_nested(layout.plain(column.type))
        return name in self.known or (is_nested and any(key.startswith(name) for key in self.known))

    def reads(self, column: pa.Field) -> bool:
        """A partition key often only dates a load, so it counts only where a text can state it."""
        if layout.is_partition(column):
            return canonical_key(column.name) in self.stated
        return self.others_matter or self.knows(column)
