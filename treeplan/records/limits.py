"""How large a table may be for `prepare table`. Each limit is checked before the memory is spent."""

from treeplan.errors import UsageError

MAX_COLUMNS = 2000
MAX_ROW = 4 << 20
"""Characters in one row or JSON record, or bytes of one row of a sheet."""
MAX_UNPACKED = 4 << 30
"""Bytes that a compressed file or a sheet unpacks to."""
MAX_SHARED_TEXT = 256 << 20
"""Bytes of a workbook's table of texts, which is held in memory."""


def check_columns(count: int, name: str) -> None:
    if count > MAX_COLUMNS:
        raise UsageError(
            f"{name} has more columns than the limit of {MAX_COLUMNS:,}.",
            "Remove the columns that texts will not state.",
        )


def spell_size(size: int) -> str:
    return f"{size >> 30} GiB" if size >= 1 << 30 else f"{size >> 20} MiB"
