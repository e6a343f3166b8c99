"""Read a phrasebook from its source."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from typing import Any

from babel import UnknownLocaleError

from treeplan.phrases import format1
from treeplan.phrases.book import (
    EVERY_RECORD,
    FORMAT_VERSION,
    SAY,
    SECTIONS,
    Entries,
    Key,
    Phrasebook,
    as_tuple,
    match_key,
    parted,
)
from treeplan.phrases.kinds import Kinds, OwnScope, tested_keys, with_own_type
from treeplan.phrases.lines import KeyNames, LineReader
from treeplan.phrases.soundness import check_book
from treeplan.phrases.source import Source
from treeplan.phrases.style import Style, with_defaults
from treeplan.phrases.syntax import Mistake
from treeplan.phrases.tables import (
    MOVE_IT,
    TOP_SETTINGS,
    KindTable,
    Names,
    OutputPhrases,
    OutputTable,
    Phrases,
    Scope,
    Top,
    check,
    check_each,
    convert,
    read_outputs,
)
from treeplan.records.infobox import canonical_key


def parse_phrasebook(
    source: Source,
    known_keys: Collection[str] = (),
    null_values: Sequence[str] | None = None,
    *,
    is_stored: bool = False,
) -> Phrasebook:
    """A key that is close to one of `known_keys` is taken for a slip. `null_values` replaces the file's."""
    table = source.table()
    version = check(source, ["format"], table.get("format", 1), int)
    if not 1 <= version <= FORMAT_VERSION:
        source.fail(["format"], f"this release reads formats 1 and {FORMAT_VERSION} only.", "Upgrade treeplan.")
    if version == 1 and (later := format1.later_setting(table)):
        source.fail([later], f"`{later}` belongs to format 2.", "Write format = 2 at the top of the file.")
    if version == 1:
        format1.migrate(table, is_stored=is_stored)
    if null_values is not None:
        table["null_values"], table["unknown_values"] = parted(null_values)
    return _Parser(source, table, known_keys, declares=version > 1, is_stored=is_stored).book()


class _Parser:
    """With `declares`, a key that stands under [keys] is no slip."""

    def __init__(
        self, source: Source, table: dict[str, Any], known_keys: Collection[str], *, declares: bool, is_stored: bool
    ) -> None:
        self._source, self._table, self._declares, self._is_stored = source, table, declares, is_stored
        self._top = top = convert(source, (), table, Top, beside=Style.__struct_encode_fields__)
        self._style = self._read_style((), table)
        for name, settings in check_each(source, ["types"], top.types, dict).items():
            convert(source, ("types", name), {"name": name} | settings, Key)
        kinds = {name: convert(source, ("kinds", name), each, KindTable) for name, each in top.kinds.items()}
        self._scopes: dict[str, Scope] = {EVERY_RECORD: top, **kinds}
        self._outputs = read_outputs(source, self._scopes)
        listed = [name for scope in self._scopes.values() for name in (*scope.order, *(scope.keys if declares else ()))]
        known = [*listed, *known_keys, *filter(None, [top.kind])]
        self._names = KeyNames(known, known_keys if declares else known)

    def book(self) -> Phrasebook:
        source, top = self._source, self._top
        claims = check_each(source, ["claims"], top.claims, bool)
        if misplaced := [name for name in claims if name in TOP_SETTINGS and f"[{name}]" not in str(self._table)]:
            source.fail(("claims", misplaced[0]), f"{misplaced[0]} is no claim of any phrase.", MOVE_IT)
        self._subject = self._read_subject()
        tables = [*self._scopes.values(), *(each for own in self._outputs.values() for each in own.values())]
        parts = {name for table in tables for name in table.parts}
        self._lines = LineReader(source, self._names, self._style.stop, claims, parts)
        self._own = {name: self._read_scope(name, scope) for name, scope in self._scopes.items()}
        self._kinds = kinds = Kinds(source, top, self._names, self._own)
        kinds.check()
        own_outputs = {name: self._read_output(name) for name in self._outputs}
        with source.at("kind"):
            kind_key = kinds.key(self._names.add(top.kind), (EVERY_RECORD,)) if top.kind else None
        templates = check_each(source, ["templates"], top.templates, Names)
        book = Phrasebook(
            self._table,
            self._subject,
            self._style,
            kind_key,
            kinds.filled(self._own),
            claims,
            {name: self._word_list(name, entries) for name, entries in top.words.items()},
            {match_key(name): as_tuple(wordings) for name, wordings in templates.items()},
            top.null_values,
            top.unknown_values,
            top.prefer,
            top.max_held,
            top.max_chars,
            top.vary,
            {},
            top.min_keys,
        )
        book = replace(book, outputs={name: self._output(book, name, own) for name, own in own_outputs.items()})
        self._check_tested_keys([own for each in (self._own, *own_outputs.values()) for own in each.values()])
        check_book(source, book, kinds.places)
        return book

    def _output(self, book: Phrasebook, name: str, scopes: Mapping[str, OwnScope]) -> Phrasebook:
        settings = self._outputs[name][EVERY_RECORD]
        assert isinstance(settings, OutputTable)
        return replace(
            book,
            style=self._read_style(("outputs", name), self._table | self._top.outputs[name]),
            kinds=self._kinds.filled(scopes),
            max_chars=settings.max_chars,
            min_keys=0,
            is_output=True,
            vary=book.vary if settings.vary is None else settings.vary,
        )

    def _read_style(self, place: tuple[str, ...], table: Mapping[str, Any]) -> Style:
        source = self._source
        given = {name: value for name, value in table.items() if name in Style.__struct_encode_fields__}
        convert(source, place, given, Style)
        try:
            style = convert(source, (), with_defaults(given), Style)
        except (UnknownLocaleError, ValueError):
            source.fail(
                ["locale"], f'there is no locale "{given["locale"]}".', 'Name one such as "en", "en-GB" or "de".'
            )
        for name, size in ("months", 12), ("days", 31), ("date_prepositions", 3):
            if len(getattr(style, name)) not in (0, size):
                source.fail([name], f"{name} has {len(given[name])} entries.", f"Give all {size}, or none.")
        if [(each.count("{}"), each.count("{"), each.count("}")) for each in style.period] != [(2, 2, 2), (1, 1, 1)]:
            source.fail(["period"], f"period is {list(style.period)}.", 'Write period = ["from {} to {}", "since {}"].')
        if not style.stop.strip():
            fix = 'Give what stands between two sentences, such as ". ". For no last full stop, write ending = "".'
            source.fail((*place, "stop"), "stop is empty.", fix)
        if not 0 <= (self._top.max_held or 0) <= 1:
            source.fail(["max_held"], f"max_held is {self._top.max_held}.", "Give a share from 0 to 1.")
        return style

    def _read_subject(self) -> str:
        if not self._top.subject:
            if "'subject': " in str(self._table) and "subject" not in self._table:
                self._source.fail(["subject"], "subject is no setting here.", MOVE_IT)
            fix = 'Name the key that texts are about, as in subject = "name".'
            self._source.fail(["subject"], "there is no subject.", fix)
        with self._source.at("subject"):
            return self._names.add(self._top.subject)

    def _read_scope(self, name: str, scope: Scope) -> OwnScope:
        source, place = self._source, ("kinds", name) if name else ()
        keys = {}
        self._names.add_all(scope.order)
        for key, settings in check_each(source, (*place, "keys"), scope.keys, dict).items():
            with source.at(*place, "keys", key):
                keys[self._names.add(key)] = settings
            convert(source, (*place, "keys", key), {"name": key} | with_own_type(settings, self._top.types), Key)
        own = self._read_phrases(place, scope, self._top.kinds[name] if name else self._table)
        extends, match = (as_tuple(getattr(scope, each, ())) for each in ("extends", "match"))
        return own._replace(extends=extends, match=match, keys=keys)

    def _read_output(self, output: str) -> dict[str, OwnScope]:
        """What each kind says for an output. With `keys`, or with no phrases, it takes the description's too."""
        tables, scopes = self._outputs[output], {}
        has_phrases = any(getattr(table, section) for table in tables.values() for section in SECTIONS)
        borrows = not has_phrases or any(table.keys is not None for table in tables.values())
        for name, usual in self._own.items():
            table, place = tables.get(name, OutputPhrases()), (*usual.place, "outputs", output)
            own = self._read_phrases(place, table, self._scopes[name].outputs.get(output, {}))
            with self._source.at(*place, "keys"):
                stated = None if table.keys is None else self._names.add_all(table.keys)
            scopes[name] = usual._replace(
                lines=own.lines + usual.lines * borrows,
                parts=usual.parts | own.parts,
                order=own.order + (stated or ()) + usual.order * borrows,
                required=own.required + usual.required * borrows,
                only_if=own.only_if + usual.only_if,
                paragraphs=own.paragraphs,
                stated=stated,
            )
        return scopes

    def _read_phrases(self, place: tuple[str, ...], scope: Phrases, table: Mapping[str, Any]) -> OwnScope:
        source = self._source
        sections = SECTIONS if self._top.prefer == "clauses" else [each for each in table if each in SECTIONS]
        lines = [line for each in sections for line in self._lines.read((*place, each), each, getattr(scope, each))]
        parts = {
            part: tuple(self._lines.read((*place, "parts", part), "parts", as_tuple(entries)))
            for part, entries in scope.parts.items()
        }
        with source.at(*place, "required"):
            required = self._names.add_all(scope.required)
        with source.at(*place, "order"):
            order = self._names.add_all(scope.order)
        with source.at(*place, "paragraphs"):
            paragraphs = tuple(map(self._names.add_all, scope.paragraphs))
        with source.at(*place, "only_if"):
            only_if = self._lines.tests(scope.only_if)
        return OwnScope(place, (), (), order, {}, lines, parts, required, only_if, paragraphs)

    def _word_list(self, name: str, given: object) -> Entries:
        place = ("words", name)
        table = check(self._source, place, given, tuple[str, ...] | dict[str, Any])
        if isinstance(table, tuple):
            return Entries({value: {SAY: value} for value in table})
        entries = Entries()
        for value, entry in check_each(self._source, place, table, str | dict[str, Any]).items():
            forms = {"say": entry} if isinstance(entry, str) else dict(entry)
            others = as_tuple(check(self._source, (*place, value, "also"), forms.pop("also", ()), Names))
            forms = check_each(self._source, (*place, value), forms, str | bool)
            forms = {form: {True: "yes", False: "no"}.get(words, words) for form, words in forms.items()}
            forms[SAY] = forms.pop("say", value)
            entries |= dict.fromkeys((value, *others), forms)
        return entries

    def _check_tested_keys(self, scopes: Sequence[OwnScope]) -> None:
        """A slip in a key that is only tested would be absent from every record, and so pass `unless` and `lacks`.

        In a slot, "weight" is a slip for a declared "height" only if no phrase has that.
        """
        lines = [line for own in scopes for each in (own.lines, *own.parts.values()) for line in each]
        quoted = {slot.key for line in lines for slot in line.slots}
        stated = quoted.union(*(line.states for line in lines), self._names.known, [self._subject])
        used = quoted.union(
            *(tested_keys(line.tests) for line in lines), [self._subject, canonical_key(self._top.kind)]
        )
        unused = {key: name for key, name in self._names.known.items() if key not in used}
        for line in () if self._is_stored else lines:
            for key in {slot.key for slot in line.slots} - self._names.known.keys() if unused else ():
                with self._source.at(*line.place):
                    self._names.refuse_slip(self._names.spellings[key], unused)
            for key in tested_keys(line.tests) - stated:
                name = self._names.spellings[key]
                with self._source.at(*line.place):
                    self._names.refuse_slip(name, {each: self._names.spellings.get(each, each) for each in stated})
                    if self._declares:
                        raise Mistake(
                            f'"{name}" is tested, and is no key of the file.', f"Add it under [keys]: {name} = {{}}"
                        )
