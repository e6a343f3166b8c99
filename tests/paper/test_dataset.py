import random
import re
import threading

import pytest

from tests.domain import attributes, faults, make_examples
from tests.lodges import TINY, lodge_examples
from treeplan.paper.dataset import Dataset, code_pairs
from treeplan.paper.excerpts import Excerpts
from treeplan.text.tokens import join, tokenize
from treeplan.training.batches import prefetched, same_record


def dataset(language, examples):
    return Dataset(code_pairs(language, TINY, examples), language.lexicon)


def test_texts_are_graded_by_how_closely_they_keep_to_their_record(lodge_language):
    sound = "Fox Den is in Ash. It takes pets and sits at 900 metres."
    texts = (sound, sound.replace("sits", "perches"), sound.replace("takes", "does not take"))
    record = (("name", "Fox Den"), ("town", "Ash"), ("pets", "true"), ("elevation", "900"))
    example = lodge_examples(1)[0]._replace(record=record, references=texts)
    assert [pair.grade for pair in dataset(lodge_language, [example]).take(range(3))] == [0, 1, 2]


def test_a_pair_knows_the_other_texts_of_its_record(lodge_language):
    one, other = lodge_examples(2)
    pairs = dataset(lodge_language, [one._replace(references=one.references * 3), other])
    assert [len(same_record(pairs.record_hashes, index)) for index in range(4)] == [3, 3, 3, 1]


def test_a_value_too_long_to_state_is_not_taught(lodge_language):
    [example] = lodge_examples(1)
    long, text = ("name", "x" * 2000), ("It is in Ash.",)
    examples = [example._replace(record=record, references=text) for record in ((long,), (long, ("town", "Ash")))]
    pairs = dataset(lodge_language, examples)
    assert [[fact.key for fact in pair.facts] for pair in pairs.take(range(len(pairs)))] == [["town"]]


def test_excerpts_are_whole_sentences_that_say_only_what_the_record_does(lodge_language):
    made, pairs = make_examples(300), dataset(lodge_language, lodge_examples(300)).take(range(300))
    excerpts, rng = Excerpts(lodge_language, pairs), random.Random(0)

    def excerpt(pair):
        words = {id(token): word for token, word in zip(pair.tokens, tokenize(pair.text), strict=True)}
        drawn = excerpts.draw(pair, rng).tokens
        return join(words.get(id(token)) or lodge_language.vocabulary.words[token.word] for token in drawn)

    texts = list(map(excerpt, pairs))
    assert all(re.fullmatch(r"[A-Z].*(?<!and)(?<!,)\.", text) for text in texts)
    assert sum(text not in example["text"] for text, example in zip(texts, made, strict=True)) > 20
    found = {fault for text, example in zip(texts, made, strict=True) for fault in faults(attributes(example), text)}
    assert {fault.partition(":")[0] for fault in found} == {"missing"}


def test_the_next_batch_is_made_while_this_one_is_in_use_and_its_failure_is_raised():
    second_made = threading.Event()

    def batches():
        yield None
        second_made.set()
        yield 2
        raise ValueError

    made = prefetched(batches())
    assert next(made) is None and second_made.wait(400) and next(made) == 2
    with pytest.raises(ValueError):
        next(made)
