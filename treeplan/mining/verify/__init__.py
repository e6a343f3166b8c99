"""The second stage: a wording's own words are a claim. It gets the tests that the pairs call for, or a doubt."""

from collections import defaultdict
from collections.abc import Sequence

from treeplan.mining.propose.patterns import Pattern
from treeplan.mining.thresholds import LEAST
from treeplan.mining.verify.claims import Judge
from treeplan.mining.verify.evidence import Evidence
from treeplan.mining.verify.forms import Form, share_forms
from treeplan.mining.verify.leads import lead_with_the_noun
from treeplan.mining.verify.wording import Wording


def verify(evidence: Evidence, patterns: Sequence[Pattern]) -> list[Wording]:
    """The most used come first. A pattern that few texts have is left out."""
    judge = Judge(evidence, patterns)
    weights = evidence.weight_N.tolist()
    common = [each for each in patterns if sum(weights[row] for row in {use.row for use in each.uses}) > LEAST - 1e-6]
    wordings = [each for pattern in common for each in judge.wordings(pattern)]
    forms = defaultdict[str, list[Form]](list)
    for wording in wordings:
        for at, form in wording.forms.items():
            forms[wording.pattern.items[at].key].append(form)
    for key, own in forms.items():
        share_forms(evidence, key, own + judge.forms.of_neighbours(key))
    for wording in wordings:
        wording.doubt = wording.doubt or judge.doubt(wording)
    judge.compare([wording for wording in wordings if not wording.doubt])
    if evidence.corpus.lexicon.names_have_gender:
        lead_with_the_noun(evidence, wordings)
    return sorted(wordings, key=lambda wording: -evidence.count(wording.said))
