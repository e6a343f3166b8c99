"""A record typed on the command line."""

from collections.abc import Sequence

from treeplan.errors import UsageError

_EXAMPLE = 'Write each attribute as KEY=VALUE, in quotes if it has spaces: name="Blue Spice" "customer rating=high".'


def parse_assignments(args: Sequence[str]) -> list[tuple[str, str]]:
    """`KEY=VALUE` words as pairs. The first `=` splits, and a repeated key has several values."""
    if not args:
        raise UsageError("No attributes were given.", _EXAMPLE)
    pairs = []
    for arg in args:
        key, equals, value = arg.partition("=")
        if not equals or not key.strip():
            raise UsageError(f"{arg!r} is not of the form KEY=VALUE.", _EXAMPLE)
        pairs.append((key.strip(), value))
    return pairs
