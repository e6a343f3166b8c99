"""Training pairs: a mended text, aligned to its record and graded by how closely it keeps to it."""

import json
from collections.abc import Sequence
from typing import NamedTuple

from treeplan.align.aligner import align
from treeplan.align.check import check, unsupported_words
from treeplan.align.language import Language
from treeplan.align.lexicon import Lexicon
from treeplan.align.quotes import Alignment, Mention
from treeplan.align.repair import repair
from treeplan.align.study import usable_pairs
from treeplan.inference.collate import Collator
from treeplan.records.examples import record_digest
from treeplan.records.infobox import Example, Record
from treeplan.settings import ModelSettings
from treeplan.text.tokens import tokenize

SLIGHTLY_OFF = 0.12
"""The share of a text's words that may lack support in grade 1."""
SOURCE = slice(4, 12)
"""Where a packed pair has the hash of its record."""
_NEIGHBOURS = 24


class Pair(NamedTuple):
    record: Record
    """Mentions refer to its `Lexicon.facts`."""
    tokens: list[str]
    mentions: list[Mention]
    grade: int
    """0 is sound, 1 says a little that the record does not, 2 says more or has a fault."""

    def pack(self, slots: int, source: Record) -> bytes:
        """Sizes and a hash of the user's record come first, so that batches can be planned without unpacking."""
        head = slots.to_bytes(2) + len(self.tokens).to_bytes(2) + record_digest(source)[:8]
        return head + json.dumps(self, ensure_ascii=False, separators=(",", ":")).encode()

    @classmethod
    def unpack(cls, packed: bytes) -> "Pair":
        record, tokens, mentions, grade = json.loads(packed[SOURCE.stop :])
        return cls(tuple(map(tuple, record)), tokens, [Mention(*mention) for mention in mentions], grade)


def same_record(pairs: Sequence[bytes], index: int) -> list[Pair]:
    """A pair and the others of its record, which stand next to it."""
    source = pairs[index][SOURCE]
    near = (pairs[at] for at in range(max(0, index - _NEIGHBOURS), min(len(pairs), index + _NEIGHBOURS + 1)))
    return [Pair.unpack(pair) for pair in near if pair[SOURCE] == source]


def prepare_pairs(language: Language, examples: Sequence[Example]) -> list[bytes]:
    lexicon, collator = language.lexicon, Collator(language.vocabulary, ModelSettings())
    found = [(record, text) for record, text in usable_pairs(examples) if lexicon.facts(record)]
    drafts = align(lexicon, [lexicon.facts(record) for record, _ in found], [text for _, text in found])
    records = [record + _left_out(lexicon, draft) for (record, _), draft in zip(found, drafts, strict=True)]
    alignments = align(lexicon, list(map(lexicon.facts, records)), [repair(lexicon, draft) for draft in drafts])
    pairs = []
    for (source, _), record, alignment in zip(found, records, alignments, strict=True):
        tokens = tokenize(alignment.text)[: 4 * language.max_words]
        mentions = [mention for mention in alignment.mentions if mention.end <= len(tokens)]
        slots = sum(len(collator.code(fact).pieces) for fact in alignment.facts)
        pair = Pair(record, tokens, mentions, _grade(language, alignment, tokens))
        pairs.append(pair.pack(min(slots, 0xFFFF), source))
    return pairs


def _left_out(lexicon: Lexicon, alignment: Alignment) -> Record:
    """Values that the text quotes and the record has no key for. With them added, the pair teaches the right thing."""
    loose = (word for word, taken in zip(alignment.words, alignment.taken, strict=True) if not taken)
    found = {lexicon.plain_values[word]: word for word in loose if word in lexicon.plain_values}
    return tuple((key, word) for key, word in found.items() if all(fact.key != key for fact in alignment.facts))


def _grade(language: Language, alignment: Alignment, tokens: list[str]) -> int:
    if any(key or code == "repeated" for code, key in check(language.lexicon, alignment, ())):
        return 2
    held = {word for fact in alignment.facts for word in fact.words}
    writable = language.vocabulary.writable_ids
    off = set(unsupported_words(language.lexicon, alignment))
    off.update(p for p, token in enumerate(tokens) if token not in writable and alignment.words[p] not in held)
    return 1 + (len(off) > SLIGHTLY_OFF * len(tokens)) if off else 0
