"""Learn which words are filler, which only a record can supply, and how sentences start and end."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import replace

from treeplan.paper.align.lexicon import Lexicon
from treeplan.paper.align.quotes import Alignment
from treeplan.paper.learn.ngrams import learn_ngrams
from treeplan.paper.vocabulary import WordVocabulary
from treeplan.text.articles import article_for
from treeplan.text.tokens import fold, is_number, is_punctuation, is_stop, piece, tokenize
from treeplan.text.vocabulary import SPECIALS

CONTEXT_WORDS = 1000
COPY_ONLY = 0.9
"""A word is copy-only when this share of its uses have it in the record."""


def learn_words(lexicon: Lexicon, alignments: Sequence[Alignment]) -> Lexicon:
    in_text, in_record, in_both = Counter[str](), Counter[str](), Counter[str]()
    uses, copies = Counter[str](), Counter[str]()
    for alignment in alignments:
        words, held, surfaces = set(alignment.words), alignment.record_words(), set(alignment.surface)
        in_text.update(words)
        in_record.update(held)
        in_both.update(words & held)
        uses.update(surfaces)
        copies.update(surface for surface in surfaces if fold(surface) in held)

    def is_common(word: str) -> bool:
        unprompted = (in_text[word] - in_both[word]) / max(1, len(alignments) - in_record[word])
        return unprompted >= 0.1 and in_both[word] <= 2 * unprompted * in_record[word]

    known = {word for word, count in in_text.items() if count >= 2 and not is_number(word)}
    common = {word for word in known if is_common(word)}
    return replace(
        lexicon,
        common=frozenset(common),
        known=frozenset(known),
        copy_only=frozenset(
            surface
            for surface, count in copies.items()
            if count >= COPY_ONLY * uses[surface] and fold(surface) in known and fold(surface) not in common
            if not is_punctuation(surface)
        ),
    )


def learn_sentences(lexicon: Lexicon, alignments: Sequence[Alignment]) -> Lexicon:
    """Look only outside quoted values: "The" opens many a name in mid-sentence."""
    endings = Counter(tokenize(alignment.text[-2:])[-1] for alignment in alignments if is_stop(alignment.words[-1]))
    opening, inside = Counter[str](), Counter[str]()
    for alignment in alignments:
        for place, surface in enumerate(alignment.surface):
            if not alignment.taken[place]:
                (opening if place == 0 or is_stop(alignment.words[place - 1]) else inside)[surface] += 1
    cased = sum(alignment.text[0].isupper() for alignment in alignments) > sum(r.text[0].islower() for r in alignments)
    openers = {word for word, count in opening.items() if word.istitle() and count >= max(10, 20 * inside[word])}
    final_stop = endings.most_common(1)[0][0] if endings.total() >= 0.8 * len(alignments) else ""
    follows = [
        word == article_for(after)
        for alignment in alignments
        for word, after in zip(alignment.surface, alignment.surface[1:], strict=False)
        if word in ("a", "an") and article_for(after)
    ]
    articles = len(follows) >= 10 and sum(follows) >= 0.9 * len(follows)
    return replace(lexicon, cased=cased, articles=articles, final_stop=final_stop, openers=frozenset(openers))


def context_words(alignments: Sequence[Alignment]) -> list[str]:
    counts = Counter(word for alignment in alignments for word in set(alignment.words) if not is_stop(word))
    return _commonest(counts, 3)[:CONTEXT_WORDS]


def learn_inferred(lexicon: Lexicon, alignments: Sequence[Alignment]) -> dict[str, list[str]]:
    """Words that state a fact which the record only implies, each with the grounds that imply it.

    A text says "Brazilian" of someone born in São Paulo, and "golfer" of someone with a key for tour wins. The model
    may do so only on such a ground. A word states a fact if it is some record's whole value, or few records call
    for it.
    """
    as_value = {
        alignment.words[mention.start]
        for alignment in alignments
        for mention in alignment.mentions
        if (fact := alignment.facts[mention.fact]).cue < 0 and len(fact.words) == 1 and not fact.profile.anonymous
    }
    candidates = lexicon.known - lexicon.anchors - lexicon.common - lexicon.copy_only
    ground_counts, word_counts = Counter[str](), Counter[str]()
    together: dict[str, Counter[str]] = defaultdict(Counter)
    for alignment in alignments:
        open_facts = [fact for fact in alignment.facts if fact.cue < 0 and not fact.profile.anonymous]
        grounds = {word for fact in open_facts for word in fact.telling if not is_number(word)}
        grounds |= {f"[{fact.key}]" for fact in alignment.facts}
        ground_counts.update(grounds)
        for word in candidates.intersection(alignment.words):
            if not is_punctuation(word):
                word_counts[word] += 1
                together[word].update(grounds)

    inferred = {}
    for word, count in sorted(word_counts.items()):
        base_rate = count / len(alignments)
        found = {g: both / (ground_counts[g] + 1) for g, both in together[word].items() if both >= 2 and g != word}
        # Among thousands of grounds some fit by luck. Keep those that luck would give less than once in a thousand.
        likely = [
            g
            for g, share in found.items()
            if share >= max(0.35, 2 * base_rate) and base_rate ** together[word][g] < 1e-3
        ]
        if word in as_value or any(
            together[word][g] >= max(3, count / 2) and found[g] >= 4 * base_rate for g in likely
        ):
            inferred[word] = sorted(likely)
    return inferred


def learn_vocabulary(lexicon: Lexicon, alignments: Sequence[Alignment], size: int) -> WordVocabulary:
    unprompted, read = Counter[str](), Counter[str]()
    for alignment in alignments:
        held = alignment.record_words()
        for token, word, surface in zip(tokenize(alignment.text), alignment.words, alignment.surface, strict=True):
            if (
                word in lexicon.common
                or is_punctuation(word)
                or (word not in held and word in lexicon.known and surface not in lexicon.copy_only)
            ):
                unprompted[token] += 1
        for fact in alignment.facts:
            if not fact.profile.anonymous:
                read.update([" ".join(fact.words)] if fact.unit else set(fact.words))
    least = min(25, max(1, len(alignments) // 150), max(2, len(alignments) // 1500))
    writable = _commonest(unprompted, least)[:size]
    writable += learn_ngrams(lexicon, alignments, set(writable))[: size - len(writable)]
    written = {piece(token)[0] for token in writable if len(piece(token)[0]) == len(token)}
    readable = [word for word in _commonest(read, least + 2) if word not in written and word not in SPECIALS]
    keys = _commonest(Counter({key: profile.count for key, profile in lexicon.keys.items()}), min(least, 3))
    return WordVocabulary(SPECIALS + (writable + readable)[:size], len(SPECIALS) + len(writable), ["", *keys])


def _commonest(counts: Counter[str], least: int) -> list[str]:
    """Ties go by spelling, so that the order does not depend on the hash seed."""
    return sorted((word for word, count in counts.items() if count >= least), key=lambda word: (-counts[word], word))
