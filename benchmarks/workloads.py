"""Made-up work to time, and a way to time it. Needs neither Ray nor pydantic."""

import itertools
import json
import random
import statistics
import time

import torch

from treeplan.demo.catalogue import make_restaurants
from treeplan.inference.card import ModelCard
from treeplan.inference.phrase_engine import PhraseEngine
from treeplan.inference.phrase_network import PhraseNetwork
from treeplan.model.network import TreePlan
from treeplan.paper.engine import FreeEngine
from treeplan.paper.language import FreeLanguage
from treeplan.paper.study import study
from treeplan.paper.vocabulary import WordVocabulary
from treeplan.phrases.automaton import Automaton
from treeplan.phrases.language import PhraseLanguage
from treeplan.phrases.source import Source
from treeplan.phrases.token_table import new_token_table
from treeplan.records.infobox import Example
from treeplan.settings import PRESETS, SearchSettings, TrainSettings
from treeplan.text.vocabulary import END, SPECIALS
from treeplan.wordings import local_trainer

# The means of WikiBio: 12 attributes with 54 words between them, and 26 words of text.
BIOGRAPHY_WORDS_IN, BIOGRAPHY_WORDS_OUT = 54, 26


def restaurant_examples(count, references=0):
    for row in make_restaurants(count, references=references):
        number, texts = row.pop("id"), row.pop("text", ())
        yield Example(number, tuple(row.items()), tuple(texts))


def biography_examples(count):
    """Nonsense of WikiBio's size, whose texts copy half their words."""
    rng = random.Random(0)
    for number in range(count):
        values = [[f"w{int(30_000 ** rng.random())}" for _ in range(4 + key % 2)] for key in range(12)]
        copied = [word for value in values[:4] for word in value[:3]]
        text = " ".join([*copied, *(f"t{rng.randrange(40)}" for _ in range(BIOGRAPHY_WORDS_OUT - 13)), "."])
        yield Example(number, tuple((f"key{key}", " ".join(value)) for key, value in enumerate(values)), (text,))


def paper_engine(device="cpu"):
    """The `paper` preset with random weights and all 30,000 words, made to write 26 of them, with no second search."""
    settings = PRESETS["paper"][0]
    lexicon = study(list(biography_examples(200)), PRESETS["small"][0]).lexicon
    words = SPECIALS + [f"word{number}" for number in range(settings.vocabulary)]
    language = FreeLanguage(lexicon, WordVocabulary(words, len(words), ["", *lexicon.keys]), BIOGRAPHY_WORDS_OUT, {})
    network = TreePlan(settings, language).eval().requires_grad_(False)
    network.decoder.word_bias[END] = -100
    card = ModelCard("random", settings, {key: key for key in lexicon.keys}, {})
    return FreeEngine(card, language, network.to(device), reuse=False, search=SearchSettings(retry_plans=0))


def paper_phrase_engine(device="cpu"):
    """The `paper` preset with random weights, and a phrasebook with eight wordings for each key of a biography."""
    settings, keys = PRESETS["paper"][0], [f"key{key}" for key in range(1, 12)]
    does = [f"has t{wording} {{{key}}}" for key in keys for wording in range(8)]
    toml = f'subject = "key0"\nsentences = ["{{key0}} <does>", "It <does>"]\ndoes = {json.dumps(does)}'
    card = ModelCard.of_phrasebook(Source.of(toml))
    language = PhraseLanguage(toml, new_token_table([Automaton(card.book, card.book.kinds[""])], []), len(keys) + 1)
    network = TreePlan(settings, language).eval().requires_grad_(False)
    return PhraseEngine(card, PhraseNetwork(language, network.to(device), reuse=False))


def rate(work, count):
    started = time.perf_counter()
    work()
    if torch.cuda.is_available():
        torch.cuda.synchronize()
    return count / (time.perf_counter() - started)


def training_rates(examples, preset, batch_size, steps, repeats, device="cpu", wording="free"):
    """Pairs a second in the joint stage, batching included."""
    settings = TrainSettings(epochs=1000, separate_epochs=0, batch_size=batch_size, learning_rate=1e-4, dropout=0.1)
    progress = local_trainer(list(examples), (), PRESETS[preset][0], settings, device, wording).run()
    next(progress)
    return [rate(lambda: list(itertools.islice(progress, steps)), steps * batch_size) for _ in range(repeats)]


def spread(rates):
    digits = 0 if min(rates) >= 100 else 1
    return f"{statistics.median(rates):,.{digits}f} ({min(rates):,.{digits}f} to {max(rates):,.{digits}f})"
