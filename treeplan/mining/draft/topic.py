"""What a table is about: the column that names its records, the one that says what they are, and their domain."""

import re
from collections import Counter
from collections.abc import Collection, Iterable, Mapping
from typing import NamedTuple

from treeplan.errors import UsageError
from treeplan.mining.draft.knowledge import Domain, data, domains, english, listed
from treeplan.mining.draft.names import joined, matches, shortenings, words_of
from treeplan.mining.profile import ColumnProfile
from treeplan.records.infobox import canonical_key

Columns = Mapping[str, ColumnProfile]

_ENOUGH = 2
"""The evidence for a domain: a sign counts 1, and a proof 2."""
_NAMED, _KINDS, _GIVEN_NAMES = 4, 3, 4
"""What it counts that the subject's column has one of its nouns, that the kinds do, and that names are people's."""
_NOUN_PHRASE = re.compile(r"(?!.*\b(and|or|for|with|other|no|not|non)\b)[^\W\d_][\w&'-]*( [^\W\d_][\w'-]*){0,2}", re.I)


class Topic(NamedTuple):
    naming: tuple[str, ...]
    """The keys that name a record: its subject, perhaps after a first name."""
    domain: Domain
    noun: str
    """What every record is, if the table shows it."""
    prefixes: tuple[str, ...]
    """Words that add nothing at the start of a column's name, as in `wine_type`."""
    is_surely_a_thing: bool


def find_topic(columns: Columns, subject: str | None = None, partitions: Collection[str] = ()) -> Topic:
    naming = _naming(columns, subject, set(map(canonical_key, partitions)))
    named = next(iter(words_of(columns[naming[-1]].name)), "")
    sections = _sections(columns)
    readings = [words for column in columns.values() for words in shortenings(column.name, sections)]
    readings += [words[:-1] for words in readings if words[-1] in ("name", "value", "amount")]
    names = set(map("".join, readings))
    own = {domain: _evidence(domain, names, named, columns) for domain in domains().values()}
    own[domains()["person"]] += _GIVEN_NAMES * _has_given_names(columns[naming[0]])

    def total(domain: Domain) -> int:
        is_broad = len(domain.lineage) <= 3 and not domain.is_a("person")
        return sum(own[each] for each in domain.lineage) if own[domain] >= (1 if is_broad else _ENOUGH) else 0

    # Where the evidence ties, the broader one wins, and then the one that is listed first.
    domain = max(own, key=lambda each: (total(each), own[each], each.name == "thing", -len(each.lineage)))
    of_people = max(total(each) for each in own if each.is_a("person"))
    if len(kinds := domains_of_kinds(columns, _broadest(domain))) > 1:
        domain = next(each for each in next(iter(kinds)).lineage if all(each in kind.lineage for kind in kinds))
    is_proven = not names.isdisjoint(map(joined, listed(domain.table.proofs)))
    is_named = named in domain.family_nouns and named not in listed(data("names")["prefixes"])
    is_named &= 2 * columns[naming[-1]].distinct > columns[naming[-1]].rows
    noun = domain.family_nouns[named].nouns[named] if is_named else domain.table.noun * is_proven
    is_thing = total(domain) >= _ENOUGH and not of_people and all(each.table.pronoun for each in domain.lineage)
    prefixes = tuple(filter(None, {named * is_named, domain.table.noun, domain.name, *sections}))
    return Topic(naming, domain, "" if domain.is_a("person") and noun == "person" else noun, prefixes, is_thing)


def nouns_in(column: ColumnProfile, domain: Domain) -> dict[str, Domain]:
    """Its values that can follow "is a", each with the domain of its noun.

    A shop's categories may be its departments: a towel is in "Bed", and is none. So most of those must be nouns.
    """
    nouns, found = domain.family_nouns, {}
    for value in column.values:
        head = value.casefold().partition(" of ")[0].split()[-1]
        if _NOUN_PHRASE.fullmatch(value) and (own := nouns.get(value.casefold()) or nouns.get(head)):
            found[value] = own
    least = 0.7 if "category" in joined(column.name) else 0.2
    return found if len(found) >= least * len(column.values) and not column.is_list else {}


def domains_of_kinds(columns: Columns, domain: Domain) -> Counter[Domain]:
    """How many records are of each, by the column that tells most."""
    best = Counter[Domain]()
    for column in columns.values():
        if any(match.attribute.type == "kind" for match in matches(column.name, domain)):
            found = Counter[Domain]()
            for value, own in nouns_in(column, domain).items():
                found[own] += column.values[value]
            best = max(best, found, key=Counter.total)
    return best


def _sections(columns: Columns) -> list[str]:
    """Of a flattened sheet, whose names start with their heading: `Body Weight`, `Misc Colors`."""
    firsts = Counter(words[0] for column in columns.values() if len(words := words_of(column.name)) > 1)
    found = [word for word in listed(data("names")["containers"]) if firsts[word] > 1]
    return found if len(found) >= 3 else []


def _broadest(domain: Domain) -> Domain:
    """Such as `product`, `work` or `place`."""
    return domain.lineage[max(0, len(domain.lineage) - 3)]


def _evidence(domain: Domain, names: set[str], named: str, columns: Columns) -> int:
    def count(text: str) -> int:
        return len(names.intersection(map(joined, listed(text))))

    evidence = count(domain.table.signs) + _ENOUGH * count(domain.table.proofs) + _NAMED * (named in domain.nouns)
    if domain.nouns and (kinds := domains_of_kinds(columns, domain)):
        evidence += _KINDS * (kinds[domain] > 0 or domain is _broadest(domain))
    return evidence


def _has_given_names(column: ColumnProfile) -> bool:
    """ "Emma Dress" is no person, nor is "Anna Karenina" among other titles."""
    given, nouns = set(english("given_names")), domains()["thing"].family_nouns
    names = [value.replace(".", " ").split() for value in column.values]
    found = [words for words in names if 0 < len(words) <= 4 and words[0] in given and words[-1].lower() not in nouns]
    return len(found) >= max(2, 0.2 * len(names))


def _naming(columns: Columns, subject: str | None, partitions: set[str]) -> tuple[str, ...]:
    if len(columns) < 2:
        raise UsageError(
            "The table needs a key to be the subject, and one more to say something of it.",
            "Check its columns with `treeplan inspect`.",
        )
    names = ", ".join(column.name for column in list(columns.values())[:20])
    if subject and canonical_key(subject) not in columns:
        raise UsageError(f'--subject is "{subject}", and the table has no such key.', f"Name one of {names}.")
    if subject:
        return (canonical_key(subject),)

    usable = {key: each for key, each in columns.items() if each.filled >= 0.5 and key not in partitions} or columns

    def called(wanted: Iterable[str]) -> list[str]:
        spelled = {key: ["".join(words) for words in shortenings(each.name)] for key, each in usable.items()}
        return [key for name in wanted for key in usable if joined(name) in spelled[key]]

    best, first, last = (listed(data("names")[each]) for each in ("subjects", "first_names", "last_names"))
    if called(first) and called(last) and not called(("name", "full name")):
        return called(first)[0], called(last)[0]
    if found := called(best):
        return (found[0],)
    fitness = {key: _as_subject(column, columns) for key, column in usable.items()}
    if not any(fitness.values()):
        raise UsageError("No key of the table seems to name its records.", f"Give --subject, as one of {names}.")
    return (max(fitness, key=fitness.__getitem__),)


def _as_subject(column: ColumnProfile, columns: Columns) -> float:
    """A subject is a short run of words in every record, and differs from record to record."""
    words = words_of(column.name) or ("",)
    is_noun = words[0] in domains()["anything"].family_nouns and words[1:] in ((), ("name",), ("title",))
    is_name = words[-1] in ("name", "title") or " ".join(words) in listed(data("names")["likely_subjects"])
    has_id = is_noun and words_of(next(iter(columns.values())).name) == (words[0], "id")
    fitness = column.filled * (column.distinct / max(1, column.rows)) ** 0.5
    if column.type not in ("name", "words") or column.is_list:
        return fitness * (0.01 if column.look == "code" else 0)
    if not (is_name or is_noun) and any(any(matches(column.name, domain)) for domain in domains().values()):
        return 0  # A colour or a brand names no record.
    return fitness * (1 + is_name + 1.5 * is_noun + has_id)
