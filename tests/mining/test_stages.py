"""Each stage by itself, on texts small enough to follow."""

import random
from collections import Counter

import pytest

from tests.mining.tables import records_of
from tests.phrases.books import mined, plainly, word
from treeplan.mining.align import align
from treeplan.mining.propose import propose
from treeplan.mining.select import select
from treeplan.mining.select.order import in_order
from treeplan.mining.verify import verify
from treeplan.mining.verify.evidence import Evidence
from treeplan.mining.verify.odds import is_surely_rare


def corpus_of(make_row, count=120):
    rng = random.Random(0)
    rows = [make_row(rng) for _ in range(count)]
    references = [row.pop("text") for row in rows]
    return align(list(zip(records_of(rows), references, strict=True)), None, None)


def proposed(make_row):
    return {(each.role, " ".join(each.words)) for each in propose(corpus_of(make_row, 40))}


def verified(make_row):
    corpus = corpus_of(make_row)
    return {" ".join(each.pattern.words): each for each in verify(Evidence(corpus), propose(corpus))}


def lines(make_row):
    corpus = corpus_of(make_row)
    evidence = Evidence(corpus)
    [own] = select(evidence, verify(evidence, propose(corpus))).values()
    return [[" ".join(each.pattern.words) for each in line.wordings()] for line in own]


def television(rng):
    name, family, ports = word(rng), f"L{rng.randrange(1, 5)}", rng.random() < 0.5
    extra, size = rng.choice(("a remote", "active 3D glasses", "a stand")), rng.choice((32, 40, 55))
    text = f"{name} is in the {family} family. It has a {size}-inch screen and {'' if ports else 'no '}USB ports"
    text = f"{text.replace('and USB', 'and has USB')}. It comes with {extra}."
    return {"name": name, "family": family, "size": size, "usb": ports, "extra": extra.removeprefix("a "), "text": text}


def test_a_sentence_is_cut_into_whole_pieces():
    def row(rng):
        name, town, size, colour = word(rng), word(rng), rng.randrange(2, 9), rng.choice(("red", "grey"))
        text = f"{name} is a {colour} sofa from {town} that seats {size}. The cover comes off."
        return {"name": name, "town": town, "size": size, "colour": colour, "text": text}

    assert proposed(row) == {
        ("start", "{name}"),
        ("clause", "is a <> sofa"),
        ("modifier", "{colour}"),
        ("tail", "from {town}"),
        ("tail", "that seats {size}"),
        ("clause", "seats {size}"),
        ("sentence", "the cover comes off"),
    }


def test_a_clause_keeps_its_verb_and_a_value_its_own_article():
    assert ("clause", "has no usb ports") in proposed(television)
    toml, record = mined(television), {"name": "Ada", "family": "L2", "usb": False}
    said = [plainly(toml, record | {"extra": each}) for each in ("active 3D glasses", "remote")]
    assert said[0] == "Ada is in the L2 family, has no USB ports, and comes with active 3D glasses."
    assert said[1].endswith("comes with a remote.")


def film(rng):
    name, language = word(rng), rng.choice(("English", "English", "French", "Hindi", "Korean"))
    said = f"{language} " * (language != "English")
    return {"name": name, "language": language, "text": f"{name} is a {said}film."}


def test_a_value_with_many_chances_and_no_use_does_not_fit():
    [test] = verified(film)["{language}"].tests
    assert (test.operator, test.operands) == ("=", ("French", "Hindi", "Korean"))


@pytest.mark.parametrize("has_rank", [True, False])
def test_a_noun_needs_the_attribute_that_decides_it(has_rank):
    def taxon(rng):
        name, family, is_genus = word(rng), word(rng), rng.random() < 0.3
        text = f"{name} is a {'genus' if is_genus else 'species'} in the family {family}."
        return {"name": name, "family": family, "text": text} | (
            {"level": "G" if is_genus else "S"} if has_rank else {}
        )

    said = [plainly(mined(taxon), {"name": "Ada", "family": "Ayr", "level": each}) for each in "GS"] if has_rank else []
    assert said == [f"Ada is a {noun} in the family Ayr." for noun in ("genus", "species")] * has_rank
    assert has_rank or all(each.doubt for each in verified(taxon).values() if each.defines)


def test_two_attributes_that_explain_it_equally_are_both_needed():
    def row(rng):
        name, is_both = word(rng), rng.random() < 0.5
        text = f"{name} lies in {(town := word(rng))}." + " It welcomes dogs." * is_both
        return {"name": name, "town": town, "pets": is_both, "garden": is_both, "text": text}

    assert {test.key for test in verified(row)["welcomes dogs"].tests} == {"pets", "garden"}


def test_a_rare_wording_with_words_of_its_own_gets_no_line():
    def row(rng):
        name, host = word(rng), word(rng)
        verb = "was built and is owned by" if rng.random() < 0.2 else "is run by"
        return {"name": name, "host": host, "text": f"{name} {verb.replace(' and is', ',')} {host}."}

    assert lines(row) == [["{name}"], ["is run by {host}"]]


def test_an_order_contradicts_the_fewest_texts():
    before = Counter({("a", "b"): 9, ("b", "a"): 1, ("b", "c"): 5, ("c", "d"): 7, ("a", "d"): 1})
    assert in_order("dcba", before) == list("abcd")


def test_few_pairs_are_weak_evidence():
    assert not is_surely_rare(1, 30, 0.07) and is_surely_rare(20, 600, 0.07)
