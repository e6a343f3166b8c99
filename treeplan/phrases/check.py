"""The check of a batch's texts, on columns: why a text must be held, and which keys it leaves unsaid, and why."""

from collections.abc import Collection, Sequence

import numpy as np
import pyarrow as pa

from treeplan.phrases.automaton import OPENING, START, Automaton, Steps
from treeplan.phrases.cells import Cells
from treeplan.phrases.columns import distinct, offsets, spread_lists, starts_run
from treeplan.phrases.writer import Written
from treeplan.records.infobox import canonical_key
from treeplan.text.banned import banned_in

FAULTS = (
    "unsupported",
    "repeated",
    "unfinished",
    "missing",
    "contradicted",
    "misordered",
    "wrong_kind",
    "banned",
    "too_long",
    "thin",
    "no_opening",
)
_NOTES = ("invalid", "markup", "truncated", "unpaired", "null", "unsaid", "left_out")
_CODES = ("", *FAULTS, *_NOTES)
_NUMBERS = {code: number for number, code in enumerate(_CODES)}


class Issues:
    """Of a batch, in the order in which they were found."""

    def __init__(self, cells: Cells) -> None:
        self._cells, self._found = cells, list[np.ndarray]()

    def add(self, code: str | np.ndarray, rows: np.ndarray, keys: np.ndarray | int | None = None) -> None:
        """A code, or a number among the codes for each row."""
        if len(rows):
            labels = -1 if keys is None else self._cells.label_C[self._cells.cell_KR[keys, rows]]
            numbers = _NUMBERS[code] if isinstance(code, str) else code
            self._found.append(np.stack(np.broadcast_arrays(rows, numbers, labels)))

    def add_where(self, code: str, is_so_KR: np.ndarray) -> None:
        if is_so_KR.any():
            keys, rows = np.nonzero(is_so_KR)
            self.add(code, rows, keys)

    def faults(self) -> np.ndarray:
        """How many each row has."""
        rows, codes, _ = self._all()
        return np.bincount(rows[codes <= len(FAULTS)], minlength=len(self._cells))

    def count(self, code: str) -> np.ndarray:
        rows, codes, _ = self._all()
        return np.bincount(rows[codes == _NUMBERS[code]], minlength=len(self._cells))

    def faults_of(self, row: int) -> list[str]:
        return [issue for issue in self.column()[row].as_py() if issue.partition(":")[0] in FAULTS]

    def column(self) -> pa.Array:
        rows, codes, labels = self._all()
        order, names = np.argsort(2 * rows + (codes > len(FAULTS)), kind="stable"), self._cells.labels
        pairs, places = distinct((labels[order] + 1) * len(_CODES) + codes[order])
        spelled = (divmod(pair, len(_CODES)) for pair in pairs.tolist())
        issues = pa.array(
            [_CODES[code] + (f":{names[label - 1]}" if label else "") for label, code in spelled], pa.string()
        )
        return pa.ListArray.from_arrays(offsets(rows, len(self._cells)), issues.take(places))

    def _all(self) -> np.ndarray:
        return np.concatenate([np.zeros((3, 0), np.int64), *self._found], axis=1)


class Check:
    def __init__(self, automaton: Automaton, required: Collection[str], order: Sequence[str]) -> None:
        self._automaton, self._ban = automaton, automaton.ban
        keys, self._subject = automaton.keys, automaton.keys.index(automaton.book.subject)
        self.required_K = np.array([key in required for key in keys])
        self._place_K = np.array([order.index(key) if key in order else len(order) for key in keys])
        self._has_order = bool(order)
        columns = [canonical_key(name) for key in automaton.kind.keys.values() for name in key.columns]
        self._shares_columns = len({*columns}) < len(columns)
        self._silence = "no_opening" if (automaton.role_P == OPENING).any() else "missing"
        self._marks = np.array([fact for own in automaton.marks for fact in own], np.int64)
        self._sizes_P = np.array(list(map(len, automaton.marks)), np.int64)
        self._key_F = np.array([keys.index(fact) if fact in keys else -1 for fact in automaton.facts], np.int64)

    def __call__(self, cells: Cells, steps: Steps, written: Written) -> Issues:
        issues = Issues(cells)
        said_KR = np.zeros(cells.cell_KR.shape, bool)
        said_KR.ravel()[written.keys * len(cells) + written.rows] = True
        issue_C = np.array([_NUMBERS[cell.field.issue] for cell in cells.distinct], np.int8)
        is_present_C = np.array([bool(cell.field.values) for cell in cells.distinct])
        issue_KR, is_present_KR = issue_C.take(cells.cell_KR), is_present_C.take(cells.cell_KR)

        says_something_R = self._check_steps(cells, steps, issues)
        has_subject_R = is_present_KR[self._subject]
        omits_subject_R = says_something_R & ~said_KR[self._subject] & self._automaton.names_subject
        issues.add("missing", np.flatnonzero(~has_subject_R | omits_subject_R), self._subject)
        issues.add(self._silence, np.flatnonzero(has_subject_R & ~says_something_R))
        if least := self._automaton.book.min_keys:
            issues.add("thin", np.flatnonzero(says_something_R & (said_KR.sum(0) - said_KR[self._subject] < least)))
        is_filled_KR = is_present_KR | ((issue_KR > 0) & (issue_KR != _NUMBERS["null"]))
        is_unsaid_KR = ~said_KR
        is_unsaid_KR[self._subject] = False
        is_missing_KR = is_unsaid_KR & is_filled_KR & self.required_K[:, None]
        issues.add_where("missing", is_missing_KR)
        issues.add_where("contradicted", issue_KR == _NUMBERS["contradicted"])
        issues.add_where("wrong_kind", cells.unfit_KR)
        if self._has_order:
            self._check_order(written, issues)
        if written.own_words is not None:
            texts = written.own_words.dictionary_encode()
            is_banned = np.array([bool(banned_in(text, self._ban)) for text in texts.dictionary.to_pylist()], bool)
            issues.add("banned", np.flatnonzero(is_banned[texts.indices.to_numpy()] & (issues.faults() == 0)))

        is_noted_KR = issue_KR > len(FAULTS)
        fact_K = self._automaton.fact_K
        is_unsaid_KR &= is_present_KR & ~is_missing_KR & (fact_K >= 0)[:, None] & says_something_R
        if self._shares_columns:
            is_due_KR = _once_for_each_cell(cells, said_KR, is_noted_KR | is_unsaid_KR)
            is_noted_KR, is_unsaid_KR = is_noted_KR & is_due_KR, is_unsaid_KR & is_due_KR
        keys, rows = np.nonzero(is_noted_KR)
        issues.add(issue_KR[keys, rows], rows, keys)
        if is_unsaid_KR.any():
            is_sayable_KR = self._automaton.sayable(cells.entitled_PR)[fact_K]
            issues.add_where("unsaid", is_unsaid_KR & ~is_sayable_KR)
            issues.add_where("left_out", is_unsaid_KR & is_sayable_KR)
        return issues

    def _check_steps(self, cells: Cells, steps: Steps, issues: Issues) -> np.ndarray:
        """Returns whether each text states a fact."""
        automaton, (rows, taken), count = self._automaton, steps, len(cells)
        is_first = starts_run(rows)
        last = np.where(is_first, START, np.roll(taken, 1))
        is_allowed = cells.entitled_PR.take(taken * count + rows)
        is_allowed &= automaton.follows_PP.take(last * len(automaton.phrases) + taken)
        issues.add("unsupported", np.unique(rows[~is_allowed]))
        marks, owners = spread_lists(self._sizes_P, taken)
        stated = self._marks.take(marks) * count + rows.take(owners)
        is_stated_FR = np.zeros((len(automaton.facts), count), bool)
        is_stated_FR.ravel()[stated] = True
        if np.count_nonzero(is_stated_FR) < len(stated):
            facts, again = np.divmod(np.flatnonzero(np.bincount(stated) > 1), count)
            is_key = self._key_F[facts] >= 0
            issues.add("repeated", again[is_key], self._key_F[facts[is_key]])
            issues.add("repeated", np.unique(again[~is_key]))
        issues.add("unfinished", rows[np.roll(is_first, -1) & automaton.opens_P.take(taken)])
        return np.asarray(is_stated_FR.any(0))

    def _check_order(self, written: Written, issues: Issues) -> None:
        """Names the first key of the order that some other stands before."""
        rows, keys = written.mentions()
        rows, keys = rows[keys != self._subject], keys[keys != self._subject]
        places = self._place_K[keys]
        ranks = rows * (places.max(initial=0) + 1) + places
        late = np.flatnonzero(ranks < np.maximum.accumulate(ranks))
        late = late[np.argsort(ranks[late], kind="stable")]
        firsts = late[np.unique(rows[late], return_index=True)[1]]
        issues.add("misordered", rows[firsts], keys[firsts])


def _once_for_each_cell(cells: Cells, said_KR: np.ndarray, has_note_KR: np.ndarray) -> np.ndarray:
    """Where several keys read one cell of the input, only the first has a note, and none does if another says it."""
    input_KR = cells.label_C.take(cells.cell_KR) * len(cells) + np.arange(len(cells))
    places = np.flatnonzero(has_note_KR & (said_KR | ~np.isin(input_KR, input_KR[said_KR])))
    is_due_KR = np.zeros(has_note_KR.shape, bool)
    is_due_KR.ravel()[places[np.unique(input_KR.take(places), return_index=True)[1]]] = True
    return is_due_KR
