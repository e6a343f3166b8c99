"""A noun before the name, for adjectives to agree with: "Restaurace BarBar je vhodná". Records lack the gender."""

from collections.abc import Sequence

from treeplan.mining.thresholds import NOISE
from treeplan.mining.verify.evidence import Evidence
from treeplan.mining.verify.odds import Test
from treeplan.mining.verify.wording import Wording


def lead_with_the_noun(evidence: Evidence, wordings: Sequence[Wording]) -> None:
    """Switch on such a start if a clause calls any record by that noun. Texts with the clause keep the bare name."""
    corpus, name = evidence.corpus, f"{{{evidence.corpus.subject}}}"
    starts = [each for each in wordings if each.role == "start" and not each.keys and each.pattern.words[-1] == name]
    bare = next((each for each in starts if each.pattern.words == (name,) and not each.doubt), None)
    clauses = [each for each in wordings if each.role == "clause" and each.facts and not each.doubt]
    clauses = [each for each in clauses if all(test.key in each.facts for test in each.tests)]
    nouns = {each.pattern.words[-1]: each for each in clauses[::-1] if each.pattern.words[0] in corpus.lexicon.copulas}
    for start in starts if bare else ():
        *others, noun = ("", *start.pattern.words[:-1])
        is_lead = noun in nouns and corpus.lexicon.definite.issuperset(others[1:])
        if bare and is_lead and not start.forms and len(start.uses) >= NOISE * len(bare.uses):
            start.doubt, start.tests = "", []
            bare.tests += [Test(key, "is present") for key in nouns[noun].facts]
            return
