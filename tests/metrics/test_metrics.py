import math

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from treeplan.metrics.bleu import bleu
from treeplan.metrics.overlap import lcs_length
from treeplan.metrics.parent import parent
from treeplan.metrics.rouge import rouge_4, rouge_l
from treeplan.metrics.scores import score
from treeplan.records.infobox import Example

WORDS = st.lists(st.sampled_from("abc"), max_size=12)


@settings(derandomize=True, database=None, deadline=None)
@given(WORDS, WORDS)
def test_lcs_equals_the_usual_table(left, right):
    row = [0] * (len(right) + 1)
    for word in left:
        above, row = row, [0]
        for place, other in enumerate(right):
            row.append(above[place] + 1 if word == other else max(row[-1], above[place + 1]))
    assert lcs_length(left, right) == row[-1]


def test_bleu_keeps_the_brevity_penalty_when_records_differ_in_references():
    long = "a b c d e f g h i j"
    result = bleu(["A b c d", "w x y z"], [[long], ["w x y z", "q"]])
    assert result.score == pytest.approx(100 * math.exp(1 - 14 / 8))
    assert "case:lc" in result.signature


def test_bleu_can_keep_a_texts_own_tokens():
    texts, references = ["a b c d."], [["a b c d ."]]
    assert bleu(texts, references, "none").score < bleu(texts, references).score == pytest.approx(100)


def test_rouge_l_takes_precision_and_recall_from_different_references():
    assert rouge_l("A b, c.", ["a b", "a b c d e f"]) == pytest.approx(1)
    assert rouge_l("a b", ["a b c d"]) == pytest.approx(2.44 * 0.5 / (0.5 + 1.44))


def test_rouge_4_is_the_f_of_shared_four_grams():
    assert rouge_4("a b c d e", ["x", "a b c d y z"]) == pytest.approx(2 * 1 / (2 + 3))


def test_parent_matches_a_case_worked_by_hand():
    precision = (
        4 / 5 * 3.5 / 4 * (2 + 1 / 3) / 3 * (1 + 1 / 4) / 2
    ) ** 0.25  # Unmatched n-grams earn their share of "d".
    recall = math.sqrt(1 * (1 + 0) / 2)
    found = parent(list("abcdx"), [list("zzz"), list("abcd")], [["d"], ["q"]])
    assert found == pytest.approx(2 * precision * recall / (precision + recall))


def test_parent_credits_what_the_record_holds_though_the_reference_does_not():
    reference, values = ["x", "is", "a", "pub", "in", "town"], [["x"], ["pub"], ["cheap"]]
    true, invented = (f"x is a pub in town , {word}".split() for word in ("cheap", "dear"))
    assert parent(true, [reference], values) > parent(invented, [reference], values)


def test_an_empty_text_scores_nothing_and_intervals_hold_the_score():
    examples = [Example(None, (("name", f"n{i}"),), (f"n{i} is a small pub.",)) for i in range(20)]
    texts = [example.references[0] if i % 4 else "" for i, example in enumerate(examples)]
    scores = score(texts, examples)
    overall = scores.overall()
    assert [overall[name] for name in ("rouge_l", "rouge_4", "parent")] == pytest.approx([75, 75, 75])
    assert all(low < overall[name] < high for name, (low, high) in scores.intervals().items())
