"""The third stage: of the wordings that are on, take those that a person would write down, and put them into lines."""

from treeplan.mining.select.lines import Line, lines_of
from treeplan.mining.select.scope import Scope
from treeplan.mining.verify.evidence import Evidence
from treeplan.mining.verify.wording import Wording


def select(evidence: Evidence, wordings: list[Wording]) -> dict[Scope, list[Line]]:
    """The lines of every record first, and then those of each kind."""
    kinds = evidence.labels[evidence.kind] if evidence.kind else []
    scopes = [Scope(evidence, wordings, kind) for kind in (None, *kinds)]
    return {scope: lines_of(scope) for scope in scopes}
