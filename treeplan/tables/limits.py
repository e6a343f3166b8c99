"""How large a table may be for `prepare table`. Rows are streamed, so their number has no limit."""

from treeplan.errors import UsageError

MAX_COLUMNS = 2000
MAX_ROW = 4 << 20
"""Characters in one row or JSON record, or bytes of one row of a sheet."""
MAX_UNPACKED = 4 << 30
"""Bytes that a compressed file or a sheet unpacks to."""
_MAX_RATIO, _SMALL_FILE = 200, 64 << 20
"""A file that is not small, and unpacks to so many times its size, is taken for a zip bomb."""
MAX_SHARED_TEXT = 256 << 20
"""Bytes of a workbook's table of texts, which is held in memory."""


def check_columns(count: int, name: str) -> None:
    if count > MAX_COLUMNS:
        raise UsageError(
            f"{name} has more columns than the limit of {MAX_COLUMNS:,}.",
            "Remove the columns that texts will not state.",
        )


def check_unpacked(size: int, packed: int, name: str, most: int = MAX_UNPACKED) -> None:
    if size > min(most, max(_SMALL_FILE, _MAX_RATIO * packed)):
        limit = _spelled(most) if size > most else f"{_MAX_RATIO} times its size"
        raise UsageError(
            f"{name} unpacks to more than the limit of {limit}.", "Give the table as plain CSV or JSON, or split it."
        )


def too_long(row: str, hint: str = "") -> UsageError:
    return UsageError(
        f"{row} is longer than the limit of {_spelled(MAX_ROW)}.", f"Shorten or remove it. {hint}".strip()
    )


def _spelled(size: int) -> str:
    return f"{size >> 30} GiB" if size >= 1 << 30 else f"{size >> 20} MiB"
