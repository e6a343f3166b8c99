"""The share of each step in the time of some work, by timers around the functions that do it."""

import time
from collections import Counter
from contextlib import ExitStack
from unittest import mock

from treeplan.inference import phrase_engine
from treeplan.inference.phrase_network import PhraseNetwork
from treeplan.inference.phrase_runner import PhraseRunner
from treeplan.model.network import TreePlan
from treeplan.phrases import grammar
from treeplan.phrases.cells import CellReader
from treeplan.phrases.check import Check
from treeplan.phrases.writer import Writer
from treeplan.records.flatten import Flattener

STEPS = {
    "read and clean": [(Flattener, "records")],
    "types and tests": [(CellReader, "read")],
    "shapes": [(PhraseNetwork, "propose")],
    "plan": [(PhraseRunner, "write")],
    "tune": [(TreePlan, "tune")],
    "decode": [(PhraseRunner, "_decode")],
    "plain writer": [(grammar, "write_plainly")],
    "write": [(Writer, "write")],
    "check": [(Check, "__call__")],
    "columns": [(phrase_engine, "rows_of")],
}


def shares(work):
    """A step's time is its own, without the steps inside it."""
    seconds, running, last = Counter(), ["other"], [time.perf_counter()]

    def lap():
        seconds[running[-1]] += (now := time.perf_counter()) - last[0]
        last[0] = now

    def timed(step, function):
        def call(*arguments, **options):
            lap()
            running.append(step)
            try:
                return function(*arguments, **options)
            finally:
                lap()
                running.pop()

        return call

    with ExitStack() as stack:
        for step, places in STEPS.items():
            for owner, name in places:
                stack.enter_context(mock.patch.object(owner, name, timed(step, getattr(owner, name))))
        work()
        lap()
    total = seconds.total()
    return ", ".join(f"{step} {seconds[step] / total:.0%}" for step in (*STEPS, "other") if seconds[step] > total / 200)
