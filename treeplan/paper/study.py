"""Study a sample of the pairs: what the keys mean, which words are safe to write, how to check a text."""

import random
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace

from rich.table import Table
from rich.text import Text

from treeplan.errors import UsageError
from treeplan.paper.align.aligner import align
from treeplan.paper.align.check import unsupported_words
from treeplan.paper.align.facts import KeyProfile
from treeplan.paper.align.lexicon import Lexicon
from treeplan.paper.align.quotes import Alignment, blank_alignment
from treeplan.paper.language import FreeLanguage
from treeplan.paper.learn.classifiers import learn_cues, learn_roles
from treeplan.paper.learn.profiles import cue_classes, measure, profile_keys
from treeplan.paper.learn.words import context_words, learn_inferred, learn_sentences, learn_vocabulary, learn_words
from treeplan.records.infobox import Example, Record, Rejection, canonical_key, flat
from treeplan.settings import ModelSettings
from treeplan.text.learn_spellings import learn_spellings
from treeplan.text.tokens import is_punctuation

MAX_TEXT_WORDS = 256
_SHOWN_KEYS = 30


def study(examples: Sequence[Example], model: ModelSettings) -> FreeLanguage:
    pairs = sorted(usable_pairs(examples))
    if not pairs:
        raise UsageError("No training record has both attributes and a text.", "Check --train and --text-column.")
    random.Random(0).shuffle(pairs)

    def read(lexicon: Lexicon) -> list[Alignment]:
        return align(lexicon, [lexicon.facts(record) for record, _ in pairs], [text for _, text in pairs])

    # Each pass reads the texts with what the passes before it have learnt.
    lexicon = Lexicon(_survey_keys(pairs))
    lexicon = learn_words(lexicon, [blank_alignment(lexicon.facts(record), text) for record, text in pairs])
    alignments = read(lexicon)
    usages = measure(alignments)
    classes = cue_classes(usages)
    closed = {key for key, _ in classes}
    lexicon = replace(lexicon, keys=profile_keys(lexicon, usages, usages.keys() - closed))
    lexicon = replace(lexicon, context=context_words(alignments))
    lexicon = replace(lexicon, cues=learn_cues(lexicon, classes, pairs))
    alignments = read(lexicon)
    lexicon = replace(lexicon, keys=profile_keys(lexicon, measure(alignments), closed))
    lexicon = replace(lexicon, copy_only=lexicon.copy_only | lexicon.plain_values.keys())
    alignments = read(lexicon)
    lexicon = replace(lexicon, roles=learn_roles(lexicon, alignments), inferred=learn_inferred(lexicon, alignments))
    lexicon = learn_sentences(lexicon, alignments)

    lengths = sorted(len(alignment.words) for alignment in alignments)
    max_words = min(MAX_TEXT_WORDS, lengths[int(0.995 * len(lengths))] + 10)
    vocabulary = learn_vocabulary(lexicon, alignments, model.vocabulary)
    return FreeLanguage(lexicon, vocabulary, max_words, _summarise(lexicon, alignments))


def usable_pairs(examples: Sequence[Example]) -> Iterator[tuple[Record, str]]:
    for example in examples:
        if example.record and not isinstance(example.record, Rejection):
            for reference in example.references:
                if text := " ".join(reference.split()):
                    yield tuple(sorted(map(flat, example.record))), text


def _survey_keys(pairs: list[tuple[Record, str]]) -> dict[str, KeyProfile]:
    names: dict[str, Counter[str]] = defaultdict(Counter)
    uses: dict[str, list[tuple[str, str]]] = defaultdict(list)
    for record, text in pairs:
        for label in dict(record):
            names[canonical_key(label)][label] += 1
        for label, value in record:
            uses[canonical_key(label)].append((value, text))
    spellings = learn_spellings(uses)
    return {
        key: KeyProfile(names[key].most_common(1)[0][0], names[key].total(), spellings[key]) for key in sorted(names)
    }


def _summarise(lexicon: Lexicon, alignments: list[Alignment]) -> dict[str, float]:
    unsupported = [len(unsupported_words(lexicon, alignment)) + len(alignment.faults) for alignment in alignments]
    words = sum(not is_punctuation(word) for alignment in alignments for word in alignment.words)
    return {
        "studied_pairs": len(alignments),
        "unsupported_pairs": round(sum(map(bool, unsupported)) / len(alignments), 4),
        "unsupported_words": round(sum(unsupported) / max(1, words), 4),
    }


def understanding(language: FreeLanguage) -> Table:
    """What training understood, for the user to look over."""
    summary, lexicon = language.summary, language.lexicon
    ranked = sorted(lexicon.keys, key=lambda key: (-lexicon.keys[key].count * lexicon.keys[key].stated, key))
    caption = (
        f"{summary['unsupported_pairs']:.0%} of texts, and {summary['unsupported_words']:.1%} of all words, "
        "state something that no attribute supports."
    )
    if len(ranked) > _SHOWN_KEYS:
        caption += f" {len(ranked) - _SHOWN_KEYS:,} keys that texts state less often are not shown."
    table = Table(title=f"What {summary['studied_pairs']:,.0f} pairs say about their keys", caption=caption, box=None)
    table.add_column("key")
    for heading in ("pairs", "stated", "quoted whole"):
        table.add_column(heading, justify="right")
    table.add_column("treated as")
    table.add_column("required")
    for key in ranked[:_SHOWN_KEYS]:
        profile = lexicon.keys[key]
        name = Text(profile.name if profile.name.isprintable() else ascii(profile.name))
        shares = f"{profile.stated:.0%}", f"{profile.quoted:.0%}"
        table.add_row(name, f"{profile.count:,}", *shares, lexicon.treatment(key), "yes" if profile.required else "")
    return table
