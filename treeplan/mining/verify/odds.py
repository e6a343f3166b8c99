"""Tests of a record, and how far a count of uses and chances is beyond luck."""

from collections.abc import Iterator
from math import log
from typing import Any, NamedTuple

from treeplan.mining.thresholds import MOST, NOISE


class Test(NamedTuple):
    key: str
    operator: str
    operands: tuple[Any, ...] = ()
    other: str = ""
    """The key that it is compared with."""


class Gap(NamedTuple):
    """A test outside which the thing had chances, and was hardly said."""

    odds: float
    missed: float
    test: Test


def is_surely_rare(count: float, total: float, share: float) -> bool:
    """Whether it was never seen, or Wilson's upper bound for it, at 95%, is below the share."""
    z2 = 1.645**2
    return (
        count < 1e-6 or (count + z2 / 2 + (z2 * (count * (1 - count / total) + z2 / 4)) ** 0.5) / (total + z2) <= share
    )


def gap_of(test: Test, inside: tuple[float, ...], totals: tuple[float, ...], choices: float = 0) -> Iterator[Gap]:
    """Each pair is uses and chances. `choices` is the log of the number of tests that this one was picked from."""
    outside = totals[0] - inside[0], totals[1] - inside[1]
    if (
        inside[0] >= MOST * totals[0] > 0
        and outside[1] > 1e-6
        and outside[0] / outside[1] <= NOISE * inside[0] / inside[1]
    ):
        yield Gap(
            log_likelihood(*inside) + log_likelihood(*outside) - log_likelihood(*totals) - choices, outside[1], test
        )


def log_likelihood(uses: float, chances: float) -> float:
    return sum(count * log(count / chances) for count in (uses, chances - uses) if count > 1e-6)
