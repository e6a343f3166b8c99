"""What a phrasebook makes of a single record, for the editors' tools, which ask about one row at a time."""

from treeplan.phrases.book import EVERY_RECORD, Key, Slot
from treeplan.phrases.cells import Cell, KeyCells, read_cell
from treeplan.phrases.conditions import Tester
from treeplan.phrases.grammar import Grammars, keys_named
from treeplan.phrases.values.fields import ABSENT, Field, FieldReader
from treeplan.records.infobox import Record, canonical_key


class OneRecord:
    def __init__(self, grammars: Grammars, record: Record) -> None:
        self._grammars, self._contents = grammars, dict[str, tuple[str, ...]]()
        for label, value in record:
            self._contents[canonical_key(label)] = (*self._contents.get(canonical_key(label), ()), value)
        kinds = map(grammars.kind_of, self._of(key)) if (key := grammars.book.kind_key) else ()
        self._grammar = grammars[next((kind for kind, issue in kinds if issue != "no_kind"), EVERY_RECORD)]

    def written(self, name: str) -> str | None:
        """A key of the file or of the input, as a bare slot writes it."""
        kind, book = self._grammar.automaton.kind, self._grammars.book
        others = (key for key in book.all_keys if name in map(canonical_key, key.columns))
        if not (key := next((kind.keys[each] for each in keys_named(kind, [name])), None) or next(others, None)):
            return None
        reader = self._grammars.reader_of(key)
        field = self._field(reader)
        return reader.write(field.values, Slot(canonical_key(key.name))) if field.values else None

    def spellings(self, name: str) -> set[str]:
        """What each slot writes that is filled from a key of the input."""
        keys = (key for key in self._grammar.reader.keys if name in map(canonical_key, key.reader.key.columns))
        return {words for key in keys for words in (self._cell(key).words or {}).values()}

    def answers(self) -> object:
        """Equal for two records if they are of one kind, and each test and slot has the same answer on both."""
        reader, automaton = self._grammar.reader, self._grammar.automaton
        keys, cells = dict(zip(automaton.keys, reader.keys, strict=True)), {}
        for name, key in keys.items():
            cells[name] = self._cell(key)
        compared = [
            Tester(test, keys[test.key].reader).beside(
                cells[test.key].field, cells[test.other].field, keys[test.other].reader
            )
            for test in reader.across
            if test.other
        ]
        return automaton.kind.name, [cell.answers for cell in cells.values()], compared

    def _of(self, key: Key) -> list[tuple[str, ...]]:
        return [self._contents[name] for name in map(canonical_key, key.columns) if name in self._contents]

    def _cell(self, key: KeyCells) -> Cell:
        cells = (read_cell(key, content) for content in self._of(key.reader.key))
        return next((cell for cell in cells if not cell.field.is_absent), key.absent)

    def _field(self, reader: FieldReader) -> Field:
        return next((field for field in map(reader.read, self._of(reader.key)) if not field.is_absent), ABSENT)
