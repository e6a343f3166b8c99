"""The starts, clauses and whole sentences that get a line."""

from collections import Counter, defaultdict
from collections.abc import Iterator

from treeplan.mining.select.scope import Scope
from treeplan.mining.thresholds import NOISE, PLENTY, RARE, WORDINGS
from treeplan.mining.verify.wording import Wording


def starts(scope: Scope) -> Iterator[Wording]:
    """The subject's name, the pronouns, and the name with values beside it."""
    subject = scope.evidence.corpus.subject
    own = [each for each in scope.wordings if each.role == "start"]
    named = [each for each in own if each.quotes(subject)]
    bare = [each for each in named if not each.keys and each.pattern.words[-1] not in ",)"]
    yield from scope.cover(bare)
    yield from scope.cover(each for each in own if each not in named and len(each.pattern.words) == 1)
    least = RARE * sum(map(scope.uses, named)) if bare else 0
    yield from [each for each in named if each.keys and scope.uses(each) >= least][:WORDINGS]


def heads(scope: Scope) -> Iterator[Wording]:
    """For each fact, those that cover its records, and a few more that texts often use."""
    most, by_facts = Counter[str](), defaultdict[tuple[str, ...], list[Wording]](list)
    nouns = [each for each in scope.wordings if each.defines]
    for wording in scope.wordings:
        most |= Counter(dict.fromkeys(wording.facts, round(scope.uses(wording))))
        is_head = wording.role in ("clause", "sentence") and (wording.facts or wording.is_proved)
        if is_head and (wording not in nouns[1:] or _is_common_noun(scope, wording)):
            by_facts[tuple(sorted(wording.facts)) or (() if wording.defines else wording.pattern.words)].append(wording)
    for facts, own in by_facts.items():
        if len(own[0].keys) < 2 or scope.uses(own[0]) >= NOISE * min(most[each] for each in facts):
            own.sort(key=lambda each: _merit(scope, each), reverse=True)
            taken = scope.cover(own, WORDINGS - 1)
            if own[0].role == "clause":  # The plain writer would take a sentence first, however rare.
                taken = [each for each in taken if each.role == "clause" or not _is_spare(scope, each, own[0])]
            # A sentence with no name cannot start a text, and a clause can.
            clauses = [each for each in own if each.role == "clause" and scope.uses(each) >= NOISE * scope.uses(own[0])]
            yield from dict.fromkeys([*taken, *scope.cover(clauses)])


def _is_spare(scope: Scope, wording: Wording, usual: Wording) -> bool:
    return len(wording.uses) < PLENTY and not (scope.fits(wording) & ~scope.fits(usual)).any()


def _is_common_noun(scope: Scope, head: Wording) -> bool:
    """ "Is a place" is true of anything, and only for tables whose texts have no better noun."""
    is_generic = head.pattern.words[-1] in scope.evidence.corpus.lexicon.generic
    return not is_generic and scope.evidence.share(head.said, scope.fits(head)) >= NOISE


def _merit(scope: Scope, head: Wording) -> tuple[bool, float]:
    """Words that some records always get come first. "Has a {design}" comes late, and so does what cannot join."""
    lexicon, words = scope.evidence.corpus.lexicon, head.pattern.words
    is_bare = (
        scope.is_bare(head) and len(words) <= 3 and words[-2:-1] and words[-2] in lexicon.indefinite | lexicon.copulas
    )
    return bool(head.is_proved and head.content and head.keys), scope.uses(head) * (
        NOISE if is_bare or words[0] in lexicon.clitics else 1
    )
