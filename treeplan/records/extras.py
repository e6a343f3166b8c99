"""A format's library is optional, and is imported only when an input is in that format."""

from collections.abc import Iterator
from contextlib import contextmanager

from treeplan.errors import UsageError


@contextmanager
def needs_extra(extra: str, reason: str) -> Iterator[None]:
    try:
        yield
    except ModuleNotFoundError as error:
        raise UsageError(
            f"{reason}, and the package that reads it is not installed ({error.name}).",
            f"Run: pip install 'treeplan[{extra}]'",
        ) from None
