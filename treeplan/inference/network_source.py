"""A network of free wording as a source of text: one search for every shape, then wider ones for the rows that fail."""

from collections.abc import Iterator, Sequence

from treeplan.inference.candidates import Candidate, Choices, Offers
from treeplan.inference.collate import Request
from treeplan.inference.runner import Runner
from treeplan.inference.shapes import Shapes
from treeplan.settings import SearchSettings


class NetworkSource:
    def __init__(self, runner: Runner, search: SearchSettings) -> None:
        self.runner, self.search = runner, search

    def __call__(self, shapes: Shapes, choices: Choices) -> Iterator[Offers]:
        rows, first_row = choices.unsettled(shapes.described), shapes.first_row
        of_shape = {
            first: self.runner.collator.request(shapes.facts[first], shapes.constraints)
            for first in {first_row[row] for row in rows}
        }
        requests = {row: of_shape[first_row[row]] for row in rows}
        yield {row: Candidate(("",), notes=request.notes) for row, request in requests.items() if not request.coded}
        requests = {row: request for row, request in requests.items() if request.coded}
        yield from self.beams(requests, self.search.beams, choices)
        if self.search.retry_plans:
            yield from self._other_plans(requests, choices)
        yield from self._shorter_plans(requests, choices)

    def _other_plans(self, requests: dict[int, Request], choices: Choices) -> Iterator[Offers]:
        yield from self.beams(requests, self.search.retry_beams, choices)
        rows, turns = choices.unsettled(requests), self.search.retry_plans - 1
        openings = {
            row: _without_faulty_keys(
                requests[row], choices[row][0].planned, {key for _, key in choices[row][1].faults}
            )
            + others
            for row, others in zip(
                rows, self.runner.other_openings([requests[row] for row in rows], turns), strict=True
            )
        }
        for turn in range(turns):
            again = {row: requests[row]._replace(opening=own[turn]) for row, own in openings.items() if turn < len(own)}
            yield from self.beams(again, self.search.retry_beams, choices)

    def _shorter_plans(self, requests: dict[int, Request], choices: Choices) -> Iterator[Offers]:
        """Where the text is too long, take the last optional attribute out of the plan, again and again."""
        plans = {row: list(choices[row][0].planned) for row in requests if ("too_long", "") in choices[row][1].faults}
        while plans := {
            row: plans[row] for row in choices.unsettled(plans) if {*plans[row]} - {*requests[row].required}
        }:
            for row, plan in plans.items():
                plan.remove(next(place for place in reversed(plan) if place not in requests[row].required))
            again = {
                row: requests[row]._replace(opening=(*(at + 1 for at in plan), 0))
                for row, plan in plans.items()
                if plan
            }
            yield from self.beams(again, self.search.retry_beams, choices)

    def beams(self, requests: dict[int, Request], beams: int, choices: Choices) -> Iterator[Offers]:
        """Search for the unsettled rows, and offer their beams from best to worst."""
        rows = choices.unsettled(requests)
        found = dict(zip(rows, self.runner.run([requests[row] for row in rows], beams), strict=True))
        for beam in range(beams):
            yield {row: found[row][beam] for row in choices.unsettled(rows) if beam < len(found[row])}


def _without_faulty_keys(request: Request, planned: Sequence[int], faulty: set[str]) -> list[tuple[int, ...]]:
    """The plan as an opening, less the optional attributes that went wrong; nothing if there are none."""
    kept = [place + 1 for place in planned if place in request.required or request.coded[place].fact.key not in faulty]
    return [(*kept, 0)] if 0 < len(kept) < len(planned) else []
