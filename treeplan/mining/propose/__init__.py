"""The first stage: cut the sentences into wordings, and gather the uses of each. Nothing is judged here."""

from collections import defaultdict

from treeplan.mining.align.corpus import Corpus
from treeplan.mining.propose.clauses import ClauseFinder
from treeplan.mining.propose.patterns import Pattern, Role, Use, Words
from treeplan.mining.propose.pieces import Cutter


def propose(corpus: Corpus) -> list[Pattern]:
    """The most used come first."""
    finder = ClauseFinder(corpus)
    clauses = [each for row, pair in enumerate(corpus.pairs) for each in finder.clauses(row, pair)]
    cutter = Cutter(corpus, finder, clauses)
    uses = defaultdict[tuple[Role, Words], list[Use]](list)
    first: dict[int, Use] = {}
    for position, use in enumerate(each for clause in clauses for each in cutter.pieces(clause)):
        use.position = position
        uses[use.role, use.words].append(use)
        if use.role == "clause" and use.defines > first.setdefault(use.row, use).defines:
            first[use.row] = use
    for use in first.values():
        use.is_first = True
    patterns = [Pattern(role, words, own) for (role, words), own in uses.items()]
    return sorted(patterns, key=lambda pattern: -len(pattern.uses))
