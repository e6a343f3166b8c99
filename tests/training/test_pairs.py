import random
import re

from tests.domain import attributes, faults, make_examples
from tests.lodges import lodge_examples
from treeplan.text.tokens import join
from treeplan.training.excerpts import Excerpts
from treeplan.training.pairs import Pair, prepare_pairs, same_record


def test_texts_are_graded_by_how_closely_they_keep_to_their_record(lodge_language):
    sound = "Fox Den is in Ash. It takes pets and sits at 900 metres."
    texts = (sound, sound.replace("sits", "perches"), sound.replace("takes", "does not take"))
    record = (("name", "Fox Den"), ("town", "Ash"), ("pets", "true"), ("elevation", "900"))
    example = lodge_examples(1)[0]._replace(record=record, references=texts)
    assert [Pair.unpack(packed).grade for packed in prepare_pairs(lodge_language, [example])] == [0, 1, 2]


def test_a_pair_knows_the_other_texts_of_its_record(lodge_language):
    one, other = lodge_examples(2)
    pairs = prepare_pairs(lodge_language, [one._replace(references=one.references * 3), other])
    assert [len(same_record(pairs, index)) for index in range(4)] == [3, 3, 3, 1]


def test_excerpts_are_whole_sentences_that_say_only_what_the_record_does(lodge_language):
    made = make_examples(300)
    pairs = list(map(Pair.unpack, prepare_pairs(lodge_language, lodge_examples(300))))
    excerpts, rng = Excerpts(lodge_language.lexicon, pairs), random.Random(0)
    texts = [join(excerpts.draw(pair, rng).tokens) for pair in pairs]
    assert all(re.fullmatch(r"[A-Z].*(?<!and)(?<!,)\.", text) for text in texts)
    assert sum(text not in example["text"] for text, example in zip(texts, made, strict=True)) > 20
    found = {fault for text, example in zip(texts, made, strict=True) for fault in faults(attributes(example), text)}
    assert {fault.partition(":")[0] for fault in found} == {"missing"}
