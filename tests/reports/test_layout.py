"""How a row's spans, groups and plans are arranged for reading."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from treeplan.inference.rows import Group, Span
from treeplan.reports.breakdowns import agreement
from treeplan.reports.curves import curves
from treeplan.reports.highlights import segments
from treeplan.reports.terminal import printable
from treeplan.reports.tree import draw, nest


@settings(derandomize=True, database=None, deadline=None)
@given(st.text(max_size=12), st.lists(st.builds(Span, st.integers(0, 14), st.integers(0, 14), st.just("k"))))
def test_segments_give_the_text_back_however_the_spans_overlap(text, spans):
    assert "".join(piece for piece, _ in segments(text, spans)) == text


def shape(node):
    return (node.layer, *map(shape, node.children)) if node.children else node.keys[0]


def test_groups_nest_by_layer_and_the_root_joins_the_rest():
    groups = [Group(1, ["a", "c"]), Group(2, ["a", "c", "d"]), Group(3, ["a", "b", "c", "d"])]
    root = nest(groups, "abcd", layers=2)
    assert shape(root) == (None, (2, (1, "a", "c"), "d"), "b")
    drawing = draw(root, layers=2)
    assert drawing.leaves == ["a", "c", "d", "b"]
    assert drawing.joints == [(1, 0.5, True), (2, 1.25, True), (3, 2.125, False)]


def test_one_attribute_is_a_leaf_and_none_is_no_tree():
    assert shape(nest([Group(3, ["a"])], ["a"], layers=2)) == "a"
    assert nest([], [], layers=2) is None


def test_agreement_counts_pairs_in_order_and_whole_plans():
    gold = [[["a", "b", "c"], ["c", "b", "a"]], [["b", "a", "c"]]]
    assert agreement([["A", "b", "c"], ["a", "b", "c"]], gold) == pytest.approx(((1 / 2 + 2 / 3) / 2, 1 / 2))
    assert agreement([[], []], gold) is None


def test_curves_break_between_stages_and_skip_what_was_not_measured():
    history = [
        {"stage": "planner", "epoch": 1, "loss": 3.0},
        {"stage": "joint", "epoch": 1, "loss": 2.0, "bleu": float("nan")},
        {"stage": "joint", "epoch": 2, "loss": 1.0, "bleu": 50},
    ]
    loss, bleu = curves(history)
    assert [[point[:2] for point in points] for _, points in loss.stages] == [[(0, 1)], [(0.5, 0.5), (1, 0)]]
    assert [[point[:2] for point in points] for _, points in bleu.stages] == [[(1, 0.5)]]


def test_control_characters_are_spelled_out_and_joiners_kept():
    assert printable("a\x1b[2J\u202e\u200d") == "a\\x1b[2J\\u202e\u200d"
