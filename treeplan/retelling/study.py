"""Study a sample of pairs with their phrasebook: which keys the texts choose among, and what gets a token."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np
import pyarrow as pa

from treeplan import storage
from treeplan.errors import UsageError
from treeplan.phrases.automaton import Steps
from treeplan.phrases.book import EVERY_RECORD
from treeplan.phrases.file import parse_phrasebook
from treeplan.phrases.grammar import Grammars
from treeplan.phrases.language import PhraseLanguage, value_token
from treeplan.phrases.plain import write_plainly
from treeplan.phrases.source import Source
from treeplan.phrases.token_table import (
    PhraseName,
    TokenTable,
    general_stand_ins,
    names_of,
    new_token_table,
    stand_in_names,
)
from treeplan.records.infobox import Example, Record, Rejection
from treeplan.records.python import read_values
from treeplan.retelling.pairs import Told, code, pairs_of, retold

LEAST_PAIRS = 400
"""Where the texts give fewer, the plain writer makes up the rest."""
_SEEN_VALUES = 8
"""The network sees the value of a key that has no more than these, and of no other."""
_COMMON = 10
"""With fewer pairs, nothing can be learnt of a key, a phrase or a kind."""
_USUALLY = 0.5
"""A key that the texts state this often, where the file can, is always stated."""


def study_with(
    toml: str,
    examples: Sequence[Example],
    most_keys: int,
    phrase_examples: dict[str, tuple[int, str]],
    summary: dict[str, float],
    name: str = "the phrasebook",
) -> tuple[PhraseLanguage, pa.Table]:
    """The network's language, and the pairs in `PAIR_SCHEMA`."""
    book = parse_phrasebook(Source.of(toml), is_stored=True)
    grammars, pairs = Grammars(book, storage.today()), pairs_of(examples)
    told = list(retold(grammars, pairs))
    count, optional = sum(bool(steps) for each in told for steps in each.steps), _optional_keys(told)
    records = [example.record for example in examples if not isinstance(example.record, Rejection)]
    if not optional:  # Texts that state everything would unteach the choice.
        told += _made_up(grammars, records, LEAST_PAIRS - count, most_keys)
    sizes = [1 + int(each.grammar.automaton.marks_PF[steps].sum()) for each in told for steps in each.steps if steps]
    if not sizes:
        cause = f"No phrase of {name} fits any training record."
        raise UsageError(cause, "Check the subject and the keys against `treeplan inspect`.")
    automata, values = (grammars[kind].automaton for kind in book.kinds), _seen_values(told)
    tokens = _common_tokens(told, values) if optional else new_token_table(automata, values)
    language = PhraseLanguage(
        toml,
        replace(tokens, kinds=_common_kinds(told) if len(book.kinds) > 1 else []),
        most_keys if optional else min(most_keys, max(sizes)),
        phrase_examples,
        {"studied_pairs": len(pairs), "retold_pairs": count} | summary,
        optional,
        ties_sentences=True,
    ).with_book(book)
    return language, code(language, told)


def key_counts(told: Sequence[Told]) -> tuple[Counter[str], Counter[str]]:
    """For each key, how many of the retold pairs could state it, and how many do."""
    sayable, stated = Counter[str](), Counter[str]()
    for grammar, cells, _, texts, _ in told:
        automaton, is_told_R = grammar.automaton, np.array(list(map(bool, texts)))
        sayable_F = automaton.sayable(cells.entitled_PR)[:, is_told_R].sum(1)
        stated_F = automaton.marks_PF[Steps.of(texts).steps].sum(0)
        for key, fact in zip(automaton.keys, automaton.fact_K.tolist(), strict=True):
            if fact >= 0:
                sayable[key] += int(sayable_F[fact])
                stated[key] += int(stated_F[fact])
    return sayable, stated


def _optional_keys(told: Sequence[Told]) -> dict[str, list[str]]:
    """By kind. One with few pairs goes by the whole table, as does a kind that is added later.

    A text may state a flag in words that the file lacks, so only a quoted key can be shown to be left out.
    """
    kinds = {each.grammar.automaton.kind for each in told}
    quoted = {slot.key for kind in kinds for line in kind.all_lines() for slot in line.slots}

    def verdicts(own: Sequence[Told]) -> dict[str, bool]:
        sayable, stated = key_counts(own)
        return {key: stated[key] < _USUALLY * sayable[key] for key in quoted if sayable[key] >= _COMMON}

    usual, found = verdicts(told), {}
    for kind in sorted(kinds, key=lambda kind: kind.name):
        own = usual | verdicts([each for each in told if each.grammar.automaton.kind is kind])
        found[kind.name] = sorted(key for key in kind.keys if own.get(key) and key not in kind.required)
    return {EVERY_RECORD: sorted(key for key in usual if usual[key])} | found if any(found.values()) else {}


def _made_up(grammars: Grammars, records: Sequence[Record], count: int, most_keys: int) -> Iterator[Told]:
    rng, records = np.random.default_rng(0), [records[at % len(records)] for at in range(count if records else 0)]
    for grammar, rows, cells, _ in grammars.read(read_values(records)):
        automaton, texts = grammar.automaton, []
        for steps in write_plainly(grammar.moves, cells.entitled_PR, rng=rng).by_row(len(rows)):
            while steps and (len(automaton.keys_in(steps)) > most_keys or automaton.opens_P[steps[-1]]):
                steps = steps[:-1]
            texts.append(list(steps))
        written = grammar.writer.write(cells, Steps.of(texts)).texts.to_pylist()
        yield Told(grammar, cells, [(records[row], text) for row, text in zip(rows, written, strict=True)], texts, True)


def _common_tokens(told: Sequence[Told], values: list[str]) -> TokenTable:
    """A rare phrase goes by its stand-in, and so does one that is added later. Rare keys look alike."""
    keys = [key for key, count in key_counts(told)[0].items() if count >= _COMMON]
    counts, stand_ins = Counter[PhraseName](), dict[PhraseName, None]()
    for grammar, cells, *_ in told:
        for name, count in zip(names_of(grammar.automaton), cells.entitled_PR.sum(1).tolist(), strict=True):
            counts[name] += count
        stand_ins |= {name: None for name in stand_in_names(grammar.automaton) if name.say in keys}
    phrases = [name for name, count in counts.items() if count >= _COMMON]
    return TokenTable(
        [*phrases, *stand_ins, *general_stand_ins()], values, [told[0].grammar.automaton.book.subject, *keys]
    )


def _common_kinds(told: Sequence[Told]) -> list[str]:
    counts = Counter(each.grammar.automaton.kind.name for each in told for steps in each.steps if steps)
    return sorted(kind for kind, count in counts.items() if count >= _COMMON)


def _seen_values(told: Sequence[Told]) -> list[str]:
    values: dict[str, Counter[str]] = defaultdict(Counter)
    for grammar, cells, *_ in told:
        counts = np.bincount(cells.cell_KR.ravel(), minlength=len(cells.distinct))
        for place in np.flatnonzero(grammar.automaton.fact_K >= 0).tolist():
            key = grammar.automaton.keys[place]
            for cell, count in zip(cells.of_key(place), counts[cells.firsts[place] :].tolist(), strict=False):
                if cell.words is None:  # It stands for many values.
                    values[key].update(map(str, range(_SEEN_VALUES + 1)))
                elif count and len(cell.field.values) == 1:
                    values[key][value_token(key, cell.field.values[0])] += count
    return sorted(
        token for own in values.values() if len(own) <= _SEEN_VALUES for token, count in own.items() if count > 2
    )
