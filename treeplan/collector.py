"""How memory is given back: by Python's cycle collector, and by the C library."""

import gc
from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np


def keep_freed_memory() -> None:
    """glibc hands a batch's memory back to the system, and faulting it in again takes a tenth of the time.

    Once a block of up to 32 MiB has been freed, it keeps twice that much: see M_MMAP_THRESHOLD in mallopt(3).
    """
    np.empty(31 << 20, np.uint8)


@contextmanager
def collector_paused() -> Iterator[None]:
    """For work that makes many small objects. Looking for cycles among them would take a fifth of the time or more."""
    was_on = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_on:
            gc.enable()
