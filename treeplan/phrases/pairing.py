"""A list of objects reaches a phrasebook as a list for each key, so two of those could pair values of different items.

Of the keys in one such list, a record therefore keeps only the first that the file states. The others are unknown.
"""

from typing import TYPE_CHECKING

import numpy as np

from treeplan.phrases.automaton import Automaton
from treeplan.records.infobox import canonical_key, list_around

if TYPE_CHECKING:
    from treeplan.phrases.cells import Cells


def keep_one_key_of_each_list(automaton: Automaton, cells: "Cells", labels: list[str]) -> None:
    """`labels` are those of `cells`, with the marks of their lists."""
    list_C = np.unique(["", *map(list_around, labels)], return_inverse=True)[1][1:][cells.label_C]
    column_C = np.unique(list(map(canonical_key, labels)), return_inverse=True)[1][cells.label_C]
    has_values_C = np.array([bool(cell.field.values) for cell in cells.distinct])
    # Where each item has a price of its own, two prices are no contradiction.
    has_several_C = np.array([cell.field.issue == "contradicted" for cell in cells.distinct])

    is_unpaired_KR = (has_several_C & (list_C > 0))[cells.cell_KR]
    list_KR, column_KR = (list_C * has_values_C)[cells.cell_KR], column_C[cells.cell_KR]
    stated = [key for key in automaton.facts if key in automaton.keys]
    for key in map(automaton.keys.index, dict.fromkeys([automaton.book.subject, *stated, *automaton.keys])):
        if (is_kept_R := (list_KR[key] > 0) & ~is_unpaired_KR[key]).any():
            is_unpaired_KR |= is_kept_R & (list_KR == list_KR[key]) & (column_KR != column_KR[key])
    cells.cell_KR = np.where(is_unpaired_KR, np.array(cells.firsts[:-1])[:, None] + 1, cells.cell_KR)
