"""All the words that a teacher put into a file, each with what it comes to on the table's rows."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from functools import cached_property, lru_cache

from treeplan.opening import open_engine
from treeplan.phrases.book import DOES, Slot, as_tuple, walk
from treeplan.phrases.source import Source
from treeplan.phrases.syntax import parse_phrase, parse_tests
from treeplan.phrases.tables import Phrases
from treeplan.phrases.writing import to_toml
from treeplan.records.infobox import canonical_key
from treeplan.teacher.proposal import Place, as_entry, lists_of_lines, scopes
from treeplan.teacher.request import Json
from treeplan.teacher.table import Cells, Table, only, varied

EXAMPLES = 5
_MARK = "⁞"
_NOT_FOR_ONE_LINE = (*Phrases.__struct_encode_fields__, "outputs", "max_chars", "vary")


@dataclass(eq=False)
class Judged:
    off: str = field(default="", kw_only=True)
    """Why it must not be said."""
    is_barred: bool = field(default=False, kw_only=True)
    """Whether it must not even stand in the file."""


@dataclass(eq=False)
class Wording(Judged):
    """One wording of a line."""

    place: Place
    entry: int
    say: str
    conditions: Json
    keys: dict[str, Json]
    """The settings of the keys in its slots, but for the subject."""
    stated: list[str]
    """The columns of those keys."""
    tested: list[str]
    """The columns that its tests and its kind hang on."""
    naming: list[str]
    """The columns of the subject."""
    rows: list[tuple[Cells, str]]
    """Each row that it fits by itself, with what it says there."""

    @property
    def columns(self) -> list[str]:
        return list(dict.fromkeys(self.stated + self.tested))

    @cached_property
    def fixed(self) -> set[str]:
        """The columns that it states outside its optional parts."""
        keys = (node.key for node in parse_phrase(self.say) if isinstance(node, Slot) and node.key in self.keys)
        return {*_columns(keys, self.keys)}

    @cached_property
    def own_words(self) -> str:
        """With a {} for each slot."""
        nodes = walk(parse_phrase(self.say))
        return "".join(node if isinstance(node, str) else "{}" * isinstance(node, Slot) for node in nodes).strip()

    @cached_property
    def examples(self) -> list[tuple[Cells, str]]:
        """Rows that differ in what it says of them, or else in the cells that let it be said."""
        labels = [f"{text} {[cells.get(key) for key in self.tested]}" for cells, text in self.rows]
        rows = dict(zip(labels, self.rows, strict=True))
        return [rows[label] for label in varied(labels, EXAMPLES)]


@dataclass(eq=False)
class KeyWords(Judged):
    """Words among a key's settings: for one of its values, or with no `value`, around each of its amounts."""

    place: Place
    column: str
    settings: Json
    words: str
    value: str | None = None
    form: str = ""


def wordings(new: Json, whole: Json, table: Table) -> Iterator[Wording]:
    """Those of `new`, which is a part of the file `whole`."""
    subject, kind = canonical_key(whole["subject"]), canonical_key(whole.get("kind", ""))
    for place, owner, section in lists_of_lines(new):
        scope = place[:2] if place[0] == "kinds" else ()
        keys = _keys_in(whole, scope)
        for entry, line in enumerate(map(as_entry, owner[section])):
            conditions = {name: value for name, value in line.items() if name != "say"}
            tested, naming = _columns(_tested(conditions) + [kind] * bool(scope), keys), _columns([subject], keys)
            for say in map(str.strip, as_tuple(line["say"])):
                slots = (node.key for node in walk(parse_phrase(say)) if isinstance(node, Slot))
                own = {key: keys.get(key, {}) for key in slots if key != subject}
                stated = _columns(own, keys)
                read = {*stated, *tested, *naming, *_columns([kind], keys)}
                rows = _said(_alone(whole, scope, {"say": say} | conditions), frozenset(read), table)
                yield Wording(place, entry, say, conditions, own, stated, tested, naming, rows)


def key_words(new: Json, whole: Json) -> Iterator[KeyWords]:
    for scope, owner in scopes(new):
        for name, settings in owner.get("keys", {}).items():
            place, [column] = (*scope, "keys", name), _columns([canonical_key(name)], _keys_in(whole, scope))
            around = [settings.get("unit"), settings.get("currency"), *settings.get("noun", {}).values()]
            if words := ", ".join(filter(None, [*around, settings.get("zero")])):
                yield KeyWords(place, column, settings, words)
            for form, entries in {"": settings.get("say", {}), **settings.get("forms", {})}.items():
                yield from (KeyWords(place, column, settings, words, value, form) for value, words in entries.items())


def _keys_in(whole: Json, place: Place) -> dict[str, Json]:
    own = whole["kinds"][place[1]].get("keys", {}) if place else {}
    return {canonical_key(name): settings for name, settings in [*whole.get("keys", {}).items(), *own.items()]}


def _columns(names: Iterable[str], keys: dict[str, Json]) -> list[str]:
    return [canonical_key(column) for key in names for column in as_tuple(keys.get(key, {}).get("from", key))]


def _tested(conditions: Json) -> list[str]:
    names = [name for text in as_tuple(conditions.get("if", ())) for _, own in parse_tests(text) for name in own]
    return list(map(canonical_key, [*conditions.get("when", ()), *names]))


def _alone(whole: Json, scope: Place, line: Json) -> str:
    """A file that has only this line. So it is judged on every row that it fits, whichever others go off."""
    alone: Json = _without_lines(whole) | {"ending": ""}
    alone["kinds"] = {name: _without_lines(kind) for name, kind in whole.get("kinds", {}).items()}
    say = f"{{{whole['subject']}}} {_MARK} {line['say'].replace(DOES, '…')}"
    (alone["kinds"][scope[1]] if scope else alone)["openings"] = [line | {"say": say}]
    return to_toml(alone)


@lru_cache(maxsize=512)
def _said(toml: str, columns: frozenset[str], table: Table) -> list[tuple[Cells, str]]:
    rows = open_engine(Source.of(toml)).describe_values([only(record, columns) for record in table.records])
    texts = ((row.description or row.draft or "").partition(f"{_MARK} ")[2] for row in rows)
    return [(cells, text) for cells, text in zip(table.cells, texts, strict=True) if text]


def _without_lines(scope: Json) -> Json:
    return {name: value for name, value in scope.items() if name not in _NOT_FOR_ONE_LINE}
