import datetime as dt
import os
import random
import subprocess
import sys

import pytest
from rich.console import Console

from tests.lodges import TINY
from treeplan.errors import UsageError
from treeplan.paper.align.aligner import align
from treeplan.paper.align.check import check
from treeplan.paper.study import study, understanding
from treeplan.records.infobox import Example, Rejection
from treeplan.text.tokens import assemble, tokenize


def test_each_key_gets_the_treatment_that_its_texts_call_for(lodge_language):
    lexicon = lodge_language.lexicon
    assert {key: lexicon.treatment(key) for key in ("name", "opened", "kind", "pets", "suppliercode")} == {
        "name": "quoted whole, anonymous",
        "opened": "quoted whole, anonymous",
        "kind": "quoted whole",
        "pets": "yes or no, paraphrased",
        "suppliercode": "hardly ever stated",
    }
    assert {key for key, profile in lexicon.keys.items() if not profile.required} == {"suppliercode"}


def test_numbers_and_values_cannot_be_written_unprompted(lodge_language):
    writable = lodge_language.vocabulary.writable_ids
    assert "metres" in writable
    assert not {"April", "cabin", "skiing", "Lodge"} & writable.keys()
    assert not any(char.isdigit() for word in writable for char in word)


def test_stock_phrases_shorten_a_text_and_spell_it_again(lodge_language):
    vocabulary, text = lodge_language.vocabulary, "It has been open since, and does not take pets. It is a base"
    words = [vocabulary.writable_ids[token] for token in tokenize(text)]
    steps = vocabulary.with_ngrams(words)
    assert len(steps) < 0.7 * len(words)
    assert assemble(map(vocabulary.piece, steps)) == text


def test_the_table_shows_keys_as_plain_text():
    examples = [Example(n, (("[bold]\x1b", f"v{n}"),), (f"It is v{n}.",)) for n in range(20)]
    console = Console(width=120, record=True)
    console.print(understanding(study(examples, TINY)))
    assert "[bold]\\x1b" in console.export_text()


@pytest.mark.slow
def test_the_result_depends_on_neither_the_hash_seed_nor_the_timing_of_threads():
    script = (
        "from benchmarks.workloads import *; from treeplan.paper.study import study; torch.set_num_threads(2);"
        "stored, arrays = study(list(restaurant_examples(200, 1)), PRESETS['small'][0]).to_parts();"
        "print(stored, [array.tobytes() for array in arrays.values()])"
    )
    first, second = (
        subprocess.check_output([sys.executable, "-c", script], env=os.environ | {"PYTHONHASHSEED": seed})
        for seed in ("1", "2")
    )
    assert b"vocabulary" in first
    assert first == second


def test_another_language_has_its_own_dates_and_numbers():
    months = "Januar Februar März April Mai Juni Juli August September Oktober November Dezember".split()  # noqa: SIM905
    rng, examples = random.Random(0), []
    for number in range(200):
        day, price = dt.date(1980, 1, 1) + dt.timedelta(rng.randrange(9000)), rng.randrange(1000, 9000)
        cost = f"{price // 1000}.{price % 1000:03},50"
        text = f"Es kam am {day.day}. {months[day.month - 1]} {day.year} und kostet {cost} Euro."
        examples.append(Example(number, (("seit", day.isoformat()), ("preis", f"{price}.50")), (text,)))
    facts = study(examples, TINY).lexicon.facts((("seit", "2031-03-07"), ("preis", "1234567.25")))
    assert [fact.text for fact in facts] == ["1.234.567,25", "7. März 2031"]


def test_a_yes_that_is_only_the_absence_of_a_no_is_learnt():
    rng, examples = random.Random(0), []
    for number in range(300):
        dogs, smoke = rng.random() < 0.5, rng.random() < 0.5
        text = f"Inn{number} is nice. Dogs are {'' if dogs else 'not '}allowed. You may {'' if smoke else 'not '}smoke."
        examples.append(Example(number, (("name", f"Inn{number}"), ("a", str(dogs)), ("b", str(smoke))), (text,)))
    lexicon = study(examples, TINY).lexicon

    def faults(dogs, smoke):
        facts = lexicon.facts((("name", "Zed"), ("a", dogs), ("b", smoke)))
        [alignment] = align(lexicon, [facts], ["Zed is nice. Dogs are allowed. You may not smoke."])
        return check(lexicon, alignment, {"a", "b"})

    assert faults("yes", "no") == []
    assert ("contradicted", "a") in faults("no", "no")
    assert ("contradicted", "b") in faults("yes", "yes")


def test_a_value_is_inferred_only_on_grounds_seen_in_training():
    places, examples = [("Lyon", "French"), ("Turin", "Italian"), ("Graz", "Austrian")], []
    for number in range(240):
        town, people = places[number % 3]
        record = (
            ("name", f"P{number}"),
            ("born", f"{town} {1700 + number}"),
            ("people", people) if number % 2 else ("code", f"c{number}"),
        )
        examples.append(Example(number, record, (f"P{number} is a {people if number % 5 else 'known'} poet.",)))
    lexicon = study(
        examples + [e._replace(record=(*e.record, ("people", f"x{e.id}"))) for e in examples[:80]], TINY
    ).lexicon
    lyon, oslo = (lexicon.inferred.keys() - lexicon.licensed(lexicon.facts((("born", t),))) for t in ("Lyon", "Oslo"))
    assert lyon >= {"italian", "austrian"} and "french" in oslo - lyon


def test_no_usable_pair_is_refused():
    with pytest.raises(UsageError, match="No training record"):
        study([Example(1, Rejection("empty"), ("A text.",)), Example(2, (("a", "b"),), (" ",))], TINY)
