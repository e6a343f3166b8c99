"""Training pairs, coded once into Arrow: each text mended, aligned to its record, graded, and turned into ids."""

import zlib
from collections.abc import Iterator, Sequence
from hashlib import blake2b
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from treeplan.paper.align.aligner import align
from treeplan.paper.align.check import check, unsupported_words
from treeplan.paper.align.facts import Facts
from treeplan.paper.align.lexicon import Lexicon
from treeplan.paper.align.quotes import Alignment, Mention
from treeplan.paper.align.repair import repair
from treeplan.paper.collate import Collator
from treeplan.paper.language import FreeLanguage
from treeplan.paper.study import usable_pairs
from treeplan.records.batch import SCHEMA, Records, by_row, explode
from treeplan.records.examples import record_digest
from treeplan.records.infobox import Example, Record
from treeplan.settings import ModelSettings
from treeplan.text.tokens import is_stop, piece, tokenize
from treeplan.text.vocabulary import UNKNOWN

SLIGHTLY_OFF = 0.12
"""The share of a text's words that may lack support in grade 1."""
_CONTEXT_WORDS = 3


class Token(NamedTuple):
    """A token of a text. The decoder learns to copy that slot of that fact if it is shown, and else to write `word`."""

    word: int
    fact: int = -1
    slot: int = -1
    context: int = 0
    """A hash of the words before it, or 0 inside a mention. Excerpts learn from it where a sentence can end."""
    is_stop: bool = False
    opens_sentence: bool = False


class Pair(NamedTuple):
    facts: Facts
    text: str
    tokens: Sequence[Token]
    mentions: Sequence[Mention]
    grade: int
    """0 is sound, 1 says a little that the record does not, 2 says more or has a fault."""


def _list_of(kind: type) -> pa.DataType:
    types = {int: pa.int32(), bool: pa.bool_()}
    return pa.list_(pa.struct({name: types[field] for name, field in kind.__annotations__.items()}))


_COLUMNS = {"text": pa.large_string(), "tokens": _list_of(Token), "mentions": _list_of(Mention), "grade": pa.int8()}
_SORT_KEYS = {"slots": pa.int32(), "record_hash": pa.int64(), "pair_hash": pa.int64()}
PAIR_SCHEMA = pa.unify_schemas([SCHEMA, pa.schema(_COLUMNS | _SORT_KEYS)])


class Dataset:
    """Coded pairs, with those of one record side by side."""

    def __init__(self, table: pa.Table, lexicon: Lexicon) -> None:
        self._table, self._lexicon = table.combine_chunks(), lexicon
        self.record_hashes, self.slots = table["record_hash"].to_numpy(), table["slots"].to_numpy()
        self.lengths = pc.list_value_length(table["tokens"]).to_numpy()

    def __len__(self) -> int:
        return len(self._table)

    def take(self, indices: Sequence[int] | np.ndarray) -> list[Pair]:
        rows = self._table.take(np.asarray(indices))
        records: Iterator[Any] = iter(Records(rows))
        columns = rows["text"].to_pylist(), _tuples(rows["tokens"], Token), _tuples(rows["mentions"], Mention)
        return list(map(Pair, map(self._lexicon.facts, records), *columns, rows["grade"].to_pylist()))


def code_pairs(language: FreeLanguage, settings: ModelSettings, examples: Sequence[Example]) -> pa.Table:
    """A row of `PAIR_SCHEMA` for each text whose record has a fact that the network can take."""
    lexicon, collator = language.lexicon, Collator(language, settings)
    found = [(record, own, text) for record, text in usable_pairs(examples) if (own := _usable(lexicon, record))]
    drafts = align(lexicon, [lexicon.facts(own) for _, own, _ in found], [text for *_, text in found])
    records = [own + _left_out(lexicon, draft) for (_, own, _), draft in zip(found, drafts, strict=True)]
    alignments = align(lexicon, list(map(lexicon.facts, records)), [repair(lexicon, draft) for draft in drafts])
    rows = []
    for (given, _, text), record, alignment in zip(found, records, alignments, strict=True):
        tokens, digest = tokenize(alignment.text)[: 4 * language.max_words], record_digest(given)
        mentions = [mention for mention in alignment.mentions if mention.end <= len(tokens)]
        coded = list(_code_tokens(collator, alignment, tokens, mentions))
        slots = sum(len(collator.code(fact).pieces) for fact in alignment.facts)
        hashes = (int.from_bytes(each[:8], signed=True) for each in (digest, blake2b(digest + text.encode()).digest()))
        rows.append(
            (record, None, alignment.text, coded, mentions, _grade(language, alignment, tokens), slots, *hashes)
        )
    return pa.Table.from_struct_array(pa.array(rows, pa.struct(PAIR_SCHEMA)))


def _tuples(column: pa.ChunkedArray, kind: type) -> list[tuple]:
    owners, items = explode(column.combine_chunks())
    return by_row(len(column), owners, list(map(kind, *(field.to_pylist() for field in items.flatten()))))


def _usable(lexicon: Lexicon, record: Record) -> Record:
    return tuple(attribute for attribute in record if (fact := lexicon.fact(attribute)) and not fact.is_too_long)


def _code_tokens(
    collator: Collator, alignment: Alignment, tokens: list[str], mentions: list[Mention]
) -> Iterator[Token]:
    facts, writable = alignment.facts, collator.vocabulary.writable_ids
    slots = [
        {}
        if fact.unit
        else {word: (index, slot) for slot, word in enumerate(fact.words[: len(collator.code(fact).pieces)])}
        for index, fact in enumerate(facts)
    ]
    anywhere = {word: slot for own in slots for word, slot in own.items()}
    owners = {place: mention.fact for mention in mentions for place in range(mention.start, mention.end)}
    contexts = _contexts(facts, tokens, mentions)
    for place, (token, word) in enumerate(zip(tokens, alignment.words, strict=False)):
        own = slots[owners[place]].get(word) if place in owners else None
        is_quoted = own and facts[own[0]].cue < 0 and facts[own[0]].tokens[own[1]] == token
        copy = (own or anywhere.get(word)) if is_quoted or token not in writable else None
        follows_stop = place > 0 and is_stop(alignment.words[place - 1]) and place - 1 not in owners
        opens = follows_stop and not token[0].islower() and not piece(token)[1]
        yield Token(writable.get(token, UNKNOWN), *copy or (-1, -1), contexts.get(place, 0), is_stop(word), opens)


def _contexts(facts: Facts, tokens: list[str], mentions: list[Mention]) -> dict[int, int]:
    """By place. An open-ended value counts as its key."""
    opening = {mention.start: mention for mention in mentions}
    contexts, before, place = {}, list[str](), 0
    while place < len(tokens):
        contexts[place] = zlib.crc32("\t".join(before[-_CONTEXT_WORDS:]).encode()) >> 1 | 1
        mention = opening.get(place)
        end = mention.end if mention else place + 1
        is_open = mention and (facts[mention.fact].unit or facts[mention.fact].cue < 0)
        before += [f"[{facts[mention.fact].key}]"] if mention and is_open else tokens[place:end]
        place = end
    return contexts


def _left_out(lexicon: Lexicon, alignment: Alignment) -> Record:
    """Values that the text quotes and the record has no key for. With them added, the pair teaches the right thing."""
    loose = (word for word, taken in zip(alignment.words, alignment.taken, strict=True) if not taken)
    found = {lexicon.plain_values[word]: word for word in loose if word in lexicon.plain_values}
    return tuple((key, word) for key, word in found.items() if all(fact.key != key for fact in alignment.facts))


def _grade(language: FreeLanguage, alignment: Alignment, tokens: list[str]) -> int:
    if any(key or code == "repeated" for code, key in check(language.lexicon, alignment, ())):
        return 2
    held = alignment.record_words()
    writable = language.vocabulary.writable_ids
    off = set(unsupported_words(language.lexicon, alignment))
    off.update(p for p, token in enumerate(tokens) if token not in writable and alignment.words[p] not in held)
    return 1 + (len(off) > SLIGHTLY_OFF * len(tokens)) if off else 0
