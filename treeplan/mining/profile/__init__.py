"""What the values of each column show: its type, spelling, range, separator and placeholders, and what it looks like.

Each is decided for the whole column, by trying the readers that a night will use. Nothing here knows a domain.
"""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import cached_property

from treeplan import storage
from treeplan.mining.profile.amounts import AMOUNT_TYPES, read_amounts, shown_point, shown_unit
from treeplan.mining.profile.column import NEARLY_ALL, Column, Reading, Settings
from treeplan.mining.profile.dates import DATE_TYPES, may_be_amounts, read_dates
from treeplan.mining.profile.texts import Look, has_country_codes, look_of, placeholders_of, separators_of
from treeplan.phrases.file import parse_phrasebook
from treeplan.phrases.source import Source
from treeplan.phrases.values.lists import list_in
from treeplan.phrases.writing import to_toml
from treeplan.records.infobox import Record, canonical_key, without_items

__all__ = ["ColumnProfile", "Look", "Reading", "Settings", "profile"]

MOST_CELLS = 1500
"""Of a column's distinct cells, no more are read."""


def profile(
    records: Iterable[Record], null_values: Sequence[str] | None = None, locale: str = "en"
) -> dict[str, "ColumnProfile"]:
    """By canonical key, in the table's order. `null_values` replaces the usual placeholders, of both sorts."""
    cells, names = defaultdict[str, Counter[tuple[str, ...]]](Counter), dict[str, str]()
    size = 0
    for record in records:
        size += 1
        own = defaultdict[str, list[str]](list)
        for name, value in record:
            names.setdefault(key := canonical_key(name), without_items(name))
            own[key].append(value)
        for key, values in own.items():
            cells[key][tuple(values)] += 1
    empty = to_toml({"locale": locale, "subject": "name", "sentences": ["{name}"]})
    book, today = parse_phrasebook(Source.of(empty), null_values=null_values), storage.today()
    columns = {key: ColumnProfile(Column(names[key], Counter(), book, today), cells[key], size) for key in names}
    points = {shown_point(each._column) for each in columns.values()} - {""}
    for each in columns.values() if len(points) == 1 else ():
        [each._table_point] = points
    return columns


class ColumnProfile:
    def __init__(self, column: Column, cells: Counter[tuple[str, ...]], size: int) -> None:
        self.name = column.name
        """As the table spells it."""
        self._table_point = ""
        self._placeholders: Settings = {}
        is_null = column.reader({}).placeholders.__contains__
        if ("NA",) in cells and has_country_codes(
            text for own in cells for text in own if not is_null(text.casefold())
        ):
            placeholders = column.book.null_values + column.book.unknown_values
            self._placeholders["null_values"] = [each for each in placeholders if each != "NA"]
        sample = _sample(cells)
        if found := placeholders_of(self._read(column, sample, {})[0]):
            self._placeholders["unknown_values"] = found
        self._column, filled, self.is_list = self._read(column, sample, {})

        self.rows = cells.total() - (sample.total() - filled)
        """The records that have a value which is no placeholder."""
        self.filled = self.rows / size
        self.distinct = len(cells) - len(sample) + len(self._column.values)
        look = look_of(self._column, self.rows) if self.rows else ""
        self.look: Look = "" if look == "code" and _has_measures(self._column) else look
        is_printed = any(list_in(text, is_expected=False) for own in sample for text in own)
        self.separators = [] if self.look else separators_of(self._column)
        self.is_list = self.is_list or is_printed or bool(self.separators)
        if self.separators:
            self._column = self._read(column, sample, {"split": self.separators})[0]

    @property
    def values(self) -> Counter[str]:
        """With markup and placeholders taken out, and lists parted. Of a large column, a sample with the commonest."""
        return self._column.values

    @property
    def commonest(self) -> list[tuple[str, int]]:
        return self.values.most_common(8)

    @property
    def unit(self) -> str:
        """The unit or sign that stands by its numbers in the cells."""
        return shown_unit(self._column) if self.type in ("money", "quantity") else ""

    @property
    def type(self) -> str:
        return self.settings["type"]

    @property
    def settings(self) -> Settings:
        """Its table for [keys]."""
        return dict(self._likeliest.settings)

    @property
    def doubt(self) -> str:
        """A question for the user, if the spelling is ambiguous. Until it is answered, such values go unsaid."""
        return self._likeliest.doubt

    def as_type(self, type: str, least: float = NEARLY_ALL) -> Reading | None:
        """For a caller who knows more, such as that the numbers are money. None if under `least` of the values read.

        A currency or unit is among the settings only where the cells give it.
        """
        if type in AMOUNT_TYPES:
            reading = read_amounts(self._column, type, self._table_point, least)
        elif type in DATE_TYPES:
            reading = read_dates(self._column, type, least)
        else:
            is_read = self._column.share(self._column.read({"type": type}).__contains__) >= least
            reading = Reading({"type": type}) if is_read else None
        return reading and reading._replace(settings=self._completed(reading.settings))

    @cached_property
    def _likeliest(self) -> Reading:
        readings = (self.as_type(each, least=0.8) for each in self._types_to_try())
        words = "words" if self._column.share(str.islower) >= NEARLY_ALL else "name"
        return next(filter(None, readings), None) or Reading(self._completed({"type": "text" if self.look else words}))

    def _types_to_try(self) -> Iterable[str]:
        column = self._column
        if self.look and self.look != "row number":
            return
        is_digits = column.share(lambda text: any(map(str.isdigit, text)))
        is_one_or_blank = self.filled < 1 and column.share(lambda text: text.startswith("1"))
        if self.as_type("flag", least=0.98) and (not is_digits or len(self.values) > 1 or is_one_or_blank):
            yield "flag"
        if is_digits and not may_be_amounts(column):
            yield from DATE_TYPES
        if is_digits:
            numbers = self.as_type("number", least=0.8)
            read = column.read(numbers.settings).values() if numbers else ()
            yield from ["count"] * (bool(read) and all(each.number % 1 == 0 <= each.number for each in read))
            yield from ("number", "money", "quantity")

    def _completed(self, settings: Settings) -> Settings:
        """With the column's placeholders and separators."""
        unknown = [*self._placeholders.get("unknown_values", ()), *settings.get("unknown_values", ())]
        settings = settings | self._placeholders | ({"unknown_values": unknown} if unknown else {})
        if not self.is_list:
            return settings
        # Another export may join the same list in one cell, with a sign that no item holds.
        signs = "|;," if settings["type"] == "words" else "|"
        spare = [sign for sign in signs if not any(f"{sign} " in text for text in self.values)]
        split = list(dict.fromkeys(self.separators + spare))
        return settings | ({"split": split if len(split) > 1 else split[0]} if split else {"single": False})

    def _read(self, column: Column, cells: Counter[tuple[str, ...]], settings: Settings) -> tuple[Column, int, bool]:
        """The column with its values, how many records have any, and whether some have several."""
        reader = column.reader(self._placeholders | settings | {"skip": True, "join": " "})
        values, filled, is_list = Counter[str](), 0, False
        for own, count in cells.items():
            items = reader.read(own).values or ([own[0]] if len(own[0]) > 1000 else [])
            filled += count * bool(items)
            is_list = is_list or len(set(items)) > 1
            for item in items:
                values[item] += count
        return replace(column, values=values), filled, is_list


def _has_measures(column: Column) -> bool:
    """`2019-04-03` and `64GB` look like codes, and are none."""
    is_dates = not may_be_amounts(column) and read_dates(column, "date", NEARLY_ALL)
    return bool(is_dates or (shown_unit(column) and read_amounts(column, "quantity", ".", NEARLY_ALL)))


def _sample(cells: Counter[tuple[str, ...]]) -> Counter[tuple[str, ...]]:
    """The commonest cells, among which the placeholders are, and others from all over the table."""
    if len(cells) <= MOST_CELLS:
        return cells
    step = 1 + len(cells) // (MOST_CELLS - 100)
    return Counter(dict(cells.most_common(100)) | dict(list(cells.items())[::step]))
