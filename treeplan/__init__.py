"""Tree-PLAN: short, checked descriptions from infobox records.

model = treeplan.load("restaurants")
[row] = model.describe([{"name": "Zoë's Café", "food": "Peruvian"}])
"""

from importlib import import_module
from typing import TYPE_CHECKING

from treeplan.errors import TreeplanError

if TYPE_CHECKING:
    from treeplan.api import Model, load
    from treeplan.inference.rows import Row

__all__ = ["Model", "Row", "TreeplanError", "load"]

_HOMES = {"load": "api", "Model": "api", "Row": "inference.rows"}


def __getattr__(name: str) -> object:
    """torch takes seconds to import, so it waits until a model is asked for."""
    if name not in _HOMES:
        raise AttributeError(f"module 'treeplan' has no attribute {name!r}")
    return getattr(import_module(f"treeplan.{_HOMES[name]}"), name)
