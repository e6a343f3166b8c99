"""From pairs to a phrasebook: find the values, cut the sentences, and keep the patterns that records support."""

import re
from collections import Counter, defaultdict
from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace
from statistics import fmean
from typing import NamedTuple

import numpy as np

from treeplan import storage
from treeplan.mining.choose import Served, choose
from treeplan.mining.evidence import Evidence, Value
from treeplan.mining.forms import Forms
from treeplan.mining.key_styles import key_styles
from treeplan.mining.mined import DOES, NULL_VALUES, KeyStyle, Phrase, Phrasebook, without_markup
from treeplan.mining.patterns import MANY, Examiner, Pattern
from treeplan.mining.segments import Segmenter
from treeplan.mining.sentences import Text, find_sentences
from treeplan.mining.style import Habits, normalize
from treeplan.phrases.file import parse_phrasebook
from treeplan.phrases.grammar import Grammars
from treeplan.phrases.source import Source
from treeplan.phrases.values.base import TRUTH
from treeplan.phrases.writing import to_toml
from treeplan.records.infobox import Record, canonical_key
from treeplan.records.python import read_values
from treeplan.text.learn_spellings import learn_spellings
from treeplan.text.spelling import Spelling
from treeplan.text.tokens import join

REQUIRED = 0.75
"""A key is required if this share of the texts that could state it do."""
_MOST_WORDS = 400
"""Of a text. The rest of a longer one is not read."""
_LISTED_KEYS = 60


class Use(NamedTuple):
    """How the training texts use a phrase."""

    texts: int
    example: str
    doubt: str = ""

    def __str__(self) -> str:
        return f"{self.texts:,} text{'s' * (self.texts != 1)}" + f"; {self.doubt}" * bool(self.doubt)


class Mined(NamedTuple):
    book: Phrasebook
    uses: dict[Phrase, Use]
    patterns: list[list[Pattern]]
    """Of each pair's text, in order."""


def mine(
    pairs: Sequence[tuple[Record, str]], subject: str | None = None, null_values: Sequence[str] = NULL_VALUES
) -> Mined | None:
    """None if no text names its record's subject."""
    spelled = Counter(label for record, _ in pairs for label in dict(record))
    names = {
        canonical_key(label): label for label, _ in reversed(spelled.most_common()) if not re.search(r"[{}|]", label)
    }
    meant = _meant_literally(pairs, null_values)
    texts = [
        Text(_values(record, names, null_values, meant), " ".join(text.split(" ", _MOST_WORDS)[:_MOST_WORDS]))
        for record, text in pairs
    ]
    spellings = _spellings(texts, names)
    subject = find_sentences(texts, spellings, subject and canonical_key(subject))
    if not any(subject in text.quoted for text in texts):
        return None
    habits = normalize(texts, subject)
    styles = key_styles(texts, names, spellings, habits, subject)
    segmenter = Segmenter(texts, subject, habits)
    segments = [list(segmenter.segments(text)) for text in texts]
    everything = [each for own in segments for segment in own for each in (segment, *segmenter.as_clause(segment))]
    alike = defaultdict(list)
    for segment in everything:
        alike[segment.section, segment.words].append(segment)
    patterns = {name: Pattern(*name, uses) for name, uses in alike.items()}

    evidence = Evidence(texts, everything, subject, [key for key in names if spellings[key].boolean])
    forms = Forms(everything, styles, habits)
    examiner = Examiner(evidence, forms, segmenter, names)
    for pattern in patterns.values():
        examiner.examine(pattern)
    of_texts = [[patterns[each.section, each.words] for each in own] for own in segments]
    writer = _PhraseWriter(evidence, forms, habits, styles, of_texts)
    uses = dict(writer.openings(segmenter, examiner, patterns)) | dict(
        writer.phrases(list(patterns.values()), has_pronoun=bool(examiner.pronoun))
    )
    uses = {phrase: use for phrase, use in uses.items() if all(phrase.when.values())}  # Some may fit no value.

    stated = {key for phrase in uses if phrase.on for key in phrase.keys}
    mentioned = {key for p in uses for key in (*p.keys, *p.when, *p.unless, *p.has, *p.lacks, *p.after)}
    listed = sorted(
        names if len(names) <= _LISTED_KEYS else mentioned, key=lambda key: (key != subject, writer.position(key), key)
    )
    keys = {key: styles[key] if key in mentioned else KeyStyle(names[key]) for key in listed}
    keys |= {
        key: replace(keys[key], null_values=tuple(n for n in null_values if n.casefold() not in own))
        for key, own in meant.items()
        if key in keys
    }
    is_one_kind = not any(style.company for style in styles.values())
    required = [
        key
        for key in listed[1:]
        if is_one_kind and key in stated and evidence.counts[key] >= 10 and evidence.share_stating(key) >= REQUIRED
    ]
    dated = next((spellings[key] for key in listed if keys[key].date), Spelling())
    days = tuple(dated.days.get(f"{day:02}", str(day)) for day in range(1, 32))
    book = Phrasebook(
        subject,
        tuple(uses),
        keys,
        tuple(required),
        {claim: False for claim in habits.claims if any(f"[{claim}]" in phrase.say for phrase in uses)}
        | dict.fromkeys(_table_nouns(uses, len(texts)), True),
        months=tuple(name for _, name in sorted(dated.months.items())),
        days=() if days == tuple(map(str, range(1, 32))) else days,
        null_values=tuple(null_values),
        **_joints(habits),
    )
    return Mined(
        replace(book, required=_reliably_sayable(book, [record for record, _ in pairs[:2000]])), uses, of_texts
    )


def _reliably_sayable(book: Phrasebook, records: Sequence[Record]) -> tuple[str, ...]:
    """The required keys that the phrases can state of nearly every record. The others would hold too many rows."""
    said = defaultdict[str, list[bool]](list)
    if book.required:
        parsed = parse_phrasebook(Source.of(to_toml(book.table({}))), is_stored=True)
        for grammar, _, cells, _ in Grammars(parsed, storage.today()).read(read_values(records)):
            automaton = grammar.automaton
            is_filled_KR = np.array([not cell.field.is_absent for cell in cells.distinct])[cells.cell_KR]
            sayable_KR = automaton.sayable(cells.entitled_PR)[automaton.fact_K]
            for key, is_filled_R, sayable_R in zip(automaton.keys, is_filled_KR, sayable_KR, strict=True):
                said[key] += sayable_R[is_filled_R].tolist()
    return tuple(key for key in book.required if fmean(said[key] or [0]) >= 0.95)


def _meant_literally(pairs: Sequence[tuple[Record, str]], null_values: Sequence[str]) -> dict[str, set[str]]:
    """By key, the placeholders that texts state as they are."""
    nulls, stated = (
        {each.casefold() for each in null_values if each.isalpha()},
        defaultdict[tuple[str, str], list[bool]](list),
    )
    for record, text in pairs:
        for label, value in record:
            if value.casefold() in nulls:
                stated[canonical_key(label), value.casefold()].append(bool(re.search(rf"(?i)\b{value}\b", text)))
    meant: dict[str, set[str]] = defaultdict(set)
    for (key, value), each in stated.items():
        meant[key] |= {value} if sum(each) > len(each) / 2 else set()
    return {key: own for key, own in meant.items() if own}


def _values(
    record: Record, names: dict[str, str], null_values: Sequence[str], meant: dict[str, set[str]]
) -> dict[str, list[str]]:
    values, nulls = defaultdict(list), set(map(str.casefold, null_values))
    for label, given in dict.fromkeys(record):
        key, value = canonical_key(label), without_markup(given)
        if key in names and value and (value.casefold() not in nulls or value.casefold() in meant.get(key, ())):
            values[key].append(value)
    return dict(values)


def _spellings(texts: Sequence[Text], names: dict[str, str]) -> dict[str, Spelling]:
    uses: dict[str, list[tuple[str, str]]] = {key: [] for key in names}
    for text in texts:
        for key, values in text.values.items():
            uses[key] += [(value, text.text) for value in values]
    spellings = learn_spellings({key: own for key, own in uses.items() if own})
    for key, own in uses.items():  # Ones and zeros are yes and no, unless the texts count with them.
        is_flag = (
            all(value.casefold() in TRUTH for value, _ in own)
            and sum(f" {value} " in text for value, text in own) < len(own) / 5
        )
        spellings[key] = Spelling(boolean=True) if is_flag or not own else spellings[key]
    return spellings


def _joints(habits: Habits) -> dict:
    """Each joint with its spaces."""
    is_spaced = habits.is_spaced
    comma = join(["x", habits.comma, "x"])[1:-1] if habits.comma else ", " if is_spaced else "，"
    conjunction = join(["x", habits.conjunction, "x"])[1:-1] if habits.conjunction else comma
    stop = join(["x", habits.stop])[1:] + " " * is_spaced
    last = comma.rstrip() + conjunction if habits.serial_comma else None
    settings = {
        "stop": stop,
        "comma": comma,
        "conjunction": conjunction,
        "last_conjunction": last,
        "space": " " * is_spaced,
    }
    return settings | {"capitals": habits.capitals, "articles": habits.articles}


def _table_nouns(uses: dict[Phrase, Use], texts: int) -> list[str]:
    """The word after the first values of the commonest clause, if a clause can end with it: "film"."""
    clauses = [(use.texts, phrase.say) for phrase, use in uses.items() if phrase.section == "does" and phrase.on]
    count, say = max(clauses, default=(0, ""))
    nouns = re.findall(r"^\w+ \w+ (?:[{\[][^}\]]*[}\]] )+(\w+)", say) if count > texts / 4 else []
    return [noun for noun in nouns if any(other.endswith(f"}} {noun}") for _, other in clauses)]


class _PhraseWriter:
    """Turns patterns into the lines of the file."""

    def __init__(
        self, evidence: Evidence, forms: Forms, habits: Habits, styles: dict[str, KeyStyle], texts: list[list[Pattern]]
    ) -> None:
        self._evidence, self._forms, self._habits, self._styles = evidence, forms, habits, styles
        self._texts, self._hosts = texts, defaultdict[Pattern, Counter[str]](Counter)
        self._positions: dict[str, list[float]] = defaultdict(list)
        self._joined: dict[str, list[bool]] = defaultdict(list)
        for patterns in texts:
            for place, pattern in enumerate(patterns):
                for rank, key in enumerate(pattern.paraphrased + pattern.slots):
                    self._positions[key].append((place + rank / 4) / len(patterns))
        for use in (use for pattern in {each for own in texts for each in own} for use in pattern.uses):
            if use.section == "does" and use.is_joined is not None:
                self._joined[use.words[0]].append(use.is_joined)

    def position(self, key: str) -> float:
        return round(fmean(self._positions[key] or [1]), 6)

    def openings(self, segmenter: Segmenter, examiner: Examiner, patterns: dict) -> Iterator[tuple[Phrase, Use]]:
        for words in (*segmenter.usual_opening, DOES), *((*word, DOES) for word in segmenter.pronouns):
            uses = patterns.get(("sentences", words), Pattern("sentences", words)).uses
            is_on = words in (examiner.pronoun, *examiner.decided) or words[:-1] == segmenter.usual_opening
            say = self._cased(
                join(words).replace(f"{{{self._evidence.subject}}}", f"{{{self._styles[self._evidence.subject].name}}}")
            )
            when = {key: tuple(values) for key, values in examiner.decided.get(words, {}).items()}
            doubt = "" if is_on or examiner.pronoun else "no attribute decides between the pronouns"
            yield Phrase("sentences", say, when, on=is_on), Use(len(uses), uses[0].text.text if uses else "", doubt)

    def phrases(self, patterns: list[Pattern], *, has_pronoun: bool) -> Iterator[tuple[Phrase, Use]]:
        patterns = [each for each in patterns if each.keys or not each.opens]
        name = f"{{{self._evidence.subject}}}"
        unnamed = [each for each in patterns if each.section == "sentences" and name not in each.words]
        # "He plays for" and "She plays for", where no text has that verb after a name.
        rests = Counter(each.words[1:] for each in unnamed if each.slots and each.words[0].isalpha())
        contested = {each.words[0] for each in unnamed if rests[each.words[1:]] > 1 and not has_pronoun}
        for pattern in unnamed:
            if pattern.words[0] in contested and not pattern.paraphrased:
                pattern.doubt = pattern.doubt or f'no attribute decides on "{pattern.words[0]}"'
            if sum(use.items[0] is use.text.sentences[0][0] for use in pattern.uses) > len(pattern.uses) / 4:
                pattern.doubt = pattern.doubt or "it opens a text without the subject"
            elif (
                not has_pronoun
                and len(pattern.uses)
                < min(self._evidence.counts[key] for key in pattern.keys or {self._evidence.subject}) / 20
            ):
                pattern.doubt = pattern.doubt or "it may not be about the subject"
        chosen = choose(patterns, ("sentences", "does"), len(self._evidence.texts))
        self._find_hosts(chosen.keys())
        for pattern in (each for each in patterns if each.section == "more" and not self._after(each)):
            pattern.doubt = pattern.doubt or "it follows no phrase often"
        chosen |= choose(patterns, ("more",), len(self._evidence.texts))
        listed_off = Counter[frozenset[str]]()
        for pattern in sorted(patterns, key=lambda each: (-len(each.uses), each.words)):
            is_notable = (
                pattern.support > 2
                and len(pattern.keys) < 2
                and len(pattern.uses) > len(self._evidence.texts) / 200
                and "brackets" not in pattern.doubt
            )
            if pattern in chosen or (is_notable and listed_off[pattern.keys] < 2):
                listed_off[pattern.keys] += pattern not in chosen
                doubt = "" if pattern in chosen else pattern.doubt or "texts prefer other words"
                yield (
                    self._phrase(pattern, chosen.get(pattern)),
                    Use(len(pattern.uses), pattern.uses[0].text.text, doubt),
                )

    def _find_hosts(self, chosen: Collection[Pattern]) -> None:
        """Count the keys that each `more` follows, where the phrase before it is one that texts will have."""
        for patterns in self._texts:
            host = ""
            for pattern in patterns:
                if pattern.section == "more" and host and host not in pattern.keys:
                    self._hosts[pattern][host] += 1
                is_host = (
                    pattern in chosen
                    if pattern.section == "does"
                    else pattern.section == "more" and host and not pattern.doubt
                )
                host = ("", *pattern.paraphrased, *pattern.slots)[-1] if is_host else ""

    def _after(self, pattern: Pattern) -> tuple[str, ...]:
        return tuple(
            key for key, count in self._hosts[pattern].most_common() if count >= max(3, 0.03 * len(pattern.uses))
        )

    def _rules_out(self, pattern: Pattern, key: str, value: Value) -> bool:
        if value == "1":
            return self._may_be_singular(key, pattern)
        return value != MANY and value in pattern.unsuited[key]

    def _phrase(self, pattern: Pattern, served: Served | None) -> Phrase:
        when: dict[str, tuple[Value, ...]] = {}
        unless: dict[str, tuple[Value, ...]] = {}
        for key, counts in pattern.values.items():
            good = set(counts) if served is None else served[key]
            known = (
                ["1", MANY]
                if counts.keys() <= {"1", MANY}
                and key not in pattern.paraphrased
                and (MANY in counts or key not in self._evidence.closed)
                else self._evidence.closed[key]
            )
            is_formed = any(pattern.uses[0].items[place].quotes[0].key == key for place in pattern.tables)
            # A new value fits only a phrase that quotes several different ones.
            if key in pattern.paraphrased or (
                len(good & counts.keys()) < min(2, len(known)) and MANY not in good and not is_formed
            ):
                when[key] = tuple(sorted(good, key=str))
            elif served is not None and not is_formed:
                unsuited = [value for value in known if value not in good and self._rules_out(pattern, key, value)]
                if unsuited:
                    unless[key] = tuple(unsuited)
        words = []
        for place, item in enumerate(pattern.uses[0].items):
            [(claim, count)] = Counter(
                use.items[place].claim for use in pattern.uses if use.items[place].claim
            ).most_common(1) or [("", 0)]
            words += [f"[{claim}]"] * (count >= 0.3 * len(pattern.uses))
            if item.quotes:
                key = item.quotes[0].key
                form = [self._forms.name(key, *pattern.tables[place])] if place in pattern.tables else []
                options = self._forms.options(pattern.uses, place) if key != self._evidence.subject else []
                words.append("{" + "|".join([self._styles[key].name, *form, *options]) + "}")
            else:
                words.append(item.word)
        joined = self._joined[pattern.words[0]]
        everywhere = [each for own in self._joined.values() for each in own]
        return Phrase(
            pattern.section,
            self._cased(join(words)) if pattern.section == "sentences" else join(words),
            when,
            unless,
            tuple(sorted(pattern.has)),
            tuple(sorted(pattern.lacks)),
            self._after(pattern) if pattern.section == "more" else (),
            joins=pattern.section != "does"
            or (any(everywhere) and (len(joined) * fmean(everywhere) < 3 or fmean(joined) >= 0.1 * fmean(everywhere))),
            neutral=any(self._styles[key].company for key in pattern.keys) and self._is_neutral(pattern),
            on=served is not None,
        )

    def _may_be_singular(self, key: str, pattern: Pattern) -> bool:
        noun = [*pattern.words, ""][pattern.words.index(f"{{{key}}}") + 1]
        return noun.isalpha() and len(noun) > 2

    def _is_neutral(self, pattern: Pattern) -> bool:
        """Its words are the key's own name, and words that go with any key."""
        name = " ".join(self._styles[key].name for key in pattern.keys).casefold()
        named = [word for word in pattern.own_words if len(word) > 3 and word.casefold() in name]
        return bool(named) and all(
            word in named or self._evidence.share_with("", word.casefold()) > 0.08 for word in pattern.own_words
        )

    def _cased(self, say: str) -> str:
        say = say if self._habits.is_spaced else say.replace(f" {DOES}", DOES)
        return say[0].upper() + say[1:] if self._habits.capitals else say
