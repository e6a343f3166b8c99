"""Find each row's text: one search for every shape, then wider ones for the rows that fail the check."""

from collections.abc import Iterable, Sequence

from treeplan.inference.constraints import Constraints
from treeplan.paper.align.facts import Facts
from treeplan.paper.candidates import Candidate, Checked, check_candidates
from treeplan.paper.collate import Request
from treeplan.paper.runner import Runner
from treeplan.settings import SearchSettings


class TextSearch:
    """For one batch, whose rows have `facts`."""

    def __init__(
        self, runner: Runner, settings: SearchSettings, constraints: Constraints, facts: Sequence[Facts]
    ) -> None:
        self._runner, self._settings, self._constraints, self._facts = runner, settings, constraints, facts
        self.best: dict[int, Checked] = {}
        """By row: the first candidate that passed, or else the first with the fewest faults."""

    def run(self, requests: dict[int, Request]) -> None:
        self._offer({row: Candidate(("",), notes=each.notes) for row, each in requests.items() if not each.coded})
        requests = {row: request for row, request in requests.items() if request.coded}
        self.beams(requests, self._settings.beams)
        if self._settings.retry_plans:
            self._other_plans(requests)
        self._shorter_plans(requests)

    def beams(self, requests: dict[int, Request], beams: int) -> None:
        """Search for the unsettled rows, and offer their beams from best to worst."""
        rows = self._unsettled(requests)
        found = dict(zip(rows, self._runner.run([requests[row] for row in rows], beams), strict=True))
        for beam in range(beams):
            self._offer({row: found[row][beam] for row in self._unsettled(rows) if beam < len(found[row])})

    def _other_plans(self, requests: dict[int, Request]) -> None:
        self.beams(requests, self._settings.retry_beams)
        rows, turns = self._unsettled(requests), self._settings.retry_plans - 1
        others = zip(rows, self._runner.other_openings([requests[row] for row in rows], turns), strict=True)
        openings = {row: _without_faulty_keys(requests[row], self.best[row]) + own for row, own in others}
        for turn in range(turns):
            again = {row: requests[row]._replace(opening=own[turn]) for row, own in openings.items() if turn < len(own)}
            self.beams(again, self._settings.retry_beams)

    def _shorter_plans(self, requests: dict[int, Request]) -> None:
        """Where the text is too long, take the last optional attribute out of the plan, again and again."""
        rows = [row for row in requests if ("too_long", "") in self.best[row].faults]
        plans = {row: list(self.best[row].candidate.planned) for row in rows}
        while rows := [row for row in self._unsettled(rows) if {*plans[row]} - {*requests[row].required}]:
            for row in rows:
                plans[row].remove(next(place for place in reversed(plans[row]) if place not in requests[row].required))
            again = {row: requests[row]._replace(opening=_whole(plans[row])) for row in rows if plans[row]}
            self.beams(again, self._settings.retry_beams)

    def _unsettled(self, rows: Iterable[int]) -> list[int]:
        """Those of the rows for which nothing has passed yet."""
        return [row for row in rows if row not in self.best or self.best[row].faults]

    def _offer(self, offers: dict[int, Candidate]) -> None:
        lexicon, records = self._runner.collator.language.lexicon, [self._facts[row] for row in offers]
        found = check_candidates(lexicon, self._constraints, records, list(offers.values()))
        for row, checked in zip(offers, found, strict=True):
            if row not in self.best or len(checked.faults) < len(self.best[row].faults):
                self.best[row] = checked


def _whole(plan: Sequence[int]) -> tuple[int, ...]:
    """The opening that leaves the planner no choice."""
    return *(place + 1 for place in plan), 0


def _without_faulty_keys(request: Request, failed: Checked) -> list[tuple[int, ...]]:
    """The plan as an opening, less the optional attributes that went wrong; nothing if there are none."""
    planned, faulty = failed.candidate.planned, {key for _, key in failed.faults}
    kept = [place for place in planned if place in request.required or request.coded[place].fact.key not in faulty]
    return [_whole(kept)] if 0 < len(kept) < len(planned) else []
