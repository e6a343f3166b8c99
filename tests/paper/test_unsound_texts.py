"""Texts of free wording that a fault's neighbours could hide."""

import pytest

from tests.paper.test_check import LODGE, SOUND, faults


@pytest.mark.parametrize(("tail", "passes"), [(" It", False), (" 2", False), (",", False), ('"', True), (")", True)])
def test_only_a_closing_mark_may_follow_the_last_stop(lodge_language, tail, passes):
    assert (("unfinished", "") not in faults(lodge_language, LODGE, SOUND + tail)) == passes


@pytest.mark.parametrize("words", ["yurt and chalet", "chalet yurt"])
def test_a_known_value_is_no_frame_for_a_new_one(lodge_language, words):
    yurt = LODGE | {"kind": "yurt"}
    assert faults(lodge_language, yurt, SOUND.replace("cabin", "yurt")) == []
    assert ("contradicted", "kind") in faults(lodge_language, yurt, SOUND.replace("cabin", words))


def test_a_value_that_ends_in_a_full_stop_hides_no_repeat(lodge_language):
    record, text = LODGE | {"town": "Ash St."}, SOUND.replace("Upper Ash", "Ash St.")
    assert ("repeated", "") in faults(lodge_language, record, text.replace("is a", "is is a"))
