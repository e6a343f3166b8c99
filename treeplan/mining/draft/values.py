"""Whether a column's values suit an attribute, and the settings with which they are then read."""

import re
from collections.abc import Callable, Collection
from functools import cache
from statistics import median

from treeplan.mining.draft import places
from treeplan.mining.draft.knowledge import Attribute, data, domains, english, plural, wordings
from treeplan.mining.draft.names import MONEY, Match, measure_of, units_of, words_of
from treeplan.mining.profile import ColumnProfile, Reading, Settings, profile
from treeplan.phrases.book import as_tuple
from treeplan.phrases.style import babel_locale

PLACES = "places"
"""The word list of those that take "the"."""
_HALF = 0.5
_LONGEST = {"name": 80, "place": 80, "words": 60, "text": 60}
_NO_SUFFIX = r"(?!(?:Jr|Sr|II|III|Inc|Ltd|LLC|Ph\.?D|M\.?D)\b).*"
"""A comma before one of these parts no list."""
_NO_NAME = re.compile(r"(?i)(yes|no)[,( ]|\d+( -.*)?$|.*[,;:]$")
"""An answer, a number, or a value that was cut off."""
_NUMBER = r"\d[\d.,]*"


def read_as(match: Match, column: ColumnProfile) -> Reading | None:
    """A quantity or money may come back with no unit. None if the values are something else."""
    attribute = match.attribute
    if attribute.type == "flag":
        return column.as_type("flag", _HALF)
    if attribute.type == "date":
        return _dates(attribute, column)
    if attribute.type in ("count", "number", "quantity", MONEY):
        return _amounts(match, column)
    if column.type in ("name", "words") or attribute.pattern or attribute.type == "gender":
        settings = _texts(attribute, column)
        return Reading(settings) if settings else None
    return None


def lacks_unit(reading: Reading, column: ColumnProfile) -> bool:
    settings = reading.settings
    is_measured = settings["type"] in ("quantity", MONEY) and not settings.keys() & {"unit", "currency"}
    return is_measured and (settings["type"] == MONEY or _share(column, re.compile(r"\d ?[^\W\d]").search) < _HALF)


def in_lower_case(value: str) -> str:
    """As common words, but for initials and for names such as "French"."""
    return re.sub(r"[^\W\d_]{2,}", lambda word: _proper().get(word[0].lower()) or _lowered(word[0]), value)


def _dates(attribute: Attribute, column: ColumnProfile) -> Reading | None:
    """The name says that they are dates, so one in ten is enough. But `built` may be an age."""
    numbers = [float(value) for value in column.values if re.fullmatch(r"\d+(\.0)?", value, re.ASCII)]
    if len(numbers) > _HALF * len(column.values) and not 1000 <= median(numbers) <= 2200:
        return None
    reading = column.as_type("date", 0.1)
    return reading if not reading or attribute.future else _with(reading, {"max": "today"})


def _amounts(match: Match, column: ColumnProfile) -> Reading | None:
    attribute, measure = match.attribute, measure_of(match.attribute)
    reading = _with_own_units(column, measure) if attribute.type == "quantity" else None
    if not reading:
        type = "count" if attribute.whole else attribute.type
        if not (reading := column.as_type("number" if type == "quantity" else type, _HALF)):
            return None
        unit = {"currency" if measure == MONEY else "unit": match.unit} if match.unit else {}
        reading = Reading({"type": type} | unit | _without(reading.settings, "type"), reading.doubt)

    found = (
        re.match(r"\d+", value) for value in column.values if value not in reading.settings.get("unknown_values", ())
    )
    largest = max((int(digits[0][:18]) for digits in found if digits), default=0)
    is_fraction = (
        measure == "share" and largest <= 1 and not column.unit and bool(_share(column, lambda value: "." in value))
    )
    if largest < attribute.reaches or is_fraction or largest > 10 * (attribute.max or largest):
        return None
    settings = {name: value for name, value in reading.settings.items() if name not in ("min", "above")}
    if attribute.zero:
        settings["zero"] = attribute.zero
    elif reading.settings.get("min", 0) < 0 and attribute.type == "quantity":
        settings["min"] = reading.settings["min"]
    else:
        settings["above"] = 0
    if most := attribute.max or (100 if measure == "share" else None):
        settings["max"] = most
    if attribute.noun:
        settings["noun"] = {"one": attribute.noun, "other": plural(attribute.noun)}
    if measure == MONEY:
        settings |= {} if _share(column, re.compile(r"[.,](?!00)\d\d?(?!\d)").search) else {"decimals": 0}
    elif settings["type"] != "count":
        settings["round"] = 2 if attribute.round is None else attribute.round
    return Reading(settings, reading.doubt)


def _with_own_units(column: ColumnProfile, measure: str) -> Reading | None:
    """Of cells such as "2.4 kg", "4GB RAM" or "171 g (6.03 oz)". What follows may not be a second value."""
    units = units_of(measure)
    label = "".join(rf"| (?i:{word})" for word in words_of(column.name) if word.isalpha())
    cell = re.compile(rf"({_NUMBER}) ?((?i:{_one_of(units)}))( \(.*\)|, .*{label})?")
    found = [parts for value in column.values if (parts := cell.fullmatch(value))]
    if not found or _share(column, cell.fullmatch) < _HALF:
        return None
    seen = {parts[2] for parts in found}
    if not any(parts[3] for parts in found) and (reading := column.as_type("quantity", _HALF)):
        return reading if len(seen) == 1 else Reading(_without(reading.settings, "unit", "max"), reading.doubt)
    [numbers] = profile((("value", parts[1]),) for parts in found).values()
    if not (reading := numbers.as_type("number")) or reading.doubt:
        return None
    unit = f"(?:{_one_of(seen)})"
    asides = {parts[3] for parts in found if parts[3] and parts[3][1:].isalpha()}
    aside = rf"(?: \([^()]*\)|, (?!.*\d ?{unit}\b).*{''.join(f'|{each}' for each in sorted(asides))})?"
    if len(written := {units[each.lower()] for each in seen}) > 1:
        return _with(reading, {"type": "quantity", "pattern": f"({_NUMBER} ?{unit}){aside}"})
    return _with(reading, {"type": "quantity", "unit": written.pop(), "pattern": f"({_NUMBER}) ?{unit}{aside}"})


def _one_of(spellings: Collection[str]) -> str:
    return "|".join(
        re.escape(each).replace("\\ ", " ") for each in sorted(spellings, key=lambda each: (-len(each), each))
    )


def _texts(attribute: Attribute, column: ColumnProfile) -> Settings | None:
    type = {"kind": "name", "language": "name", "role": "words", "gender": "words"}.get(attribute.type, attribute.type)
    if not (reading := column.as_type(type, _HALF)):
        return None
    settings = _with_split(reading.settings, attribute, column)
    values = {item.strip() for value in column.values for item in _parted(value, settings)}
    if attribute.type == "gender":
        return settings
    if (known := _listed_values(attribute, column, values)) is not None:
        folded = set(map(str.casefold, known))
        fits = _share(column, lambda value: _parted(value, settings)[0].strip().casefold() in folded)
        if type == "place":  # After a comma, a country has no "the".
            settings["forms"] = {"plain": {code: name.removeprefix("the ") for code, name in known.items()}}
        return settings | {"listed": True, "say": known} if fits >= _HALF else None

    vague = {*english("vague"), *wordings(attribute.excluded)}
    unfit = {value for value in values if value.casefold() in vague or _NO_NAME.match(value)}
    unfit |= {value for value in values if attribute.type == "role" and not _is_role(value)}
    unfit |= {value for value in values if type == "words" and re.search(r"[_>=]", value)}
    named = re.match(r"Its ([\w ]+) is ", str(attribute.say))  # Not "Its GPU is Apple GPU".
    label = set(words_of(named[1]) if named else ())
    unfit |= {value for value in values if label.intersection(words_of(value))}
    pattern = re.compile(attribute.pattern or f".{{,{_LONGEST[type]}}}")
    fit = {value for value in values - unfit if pattern.fullmatch(value)}
    if _share(column, lambda value: _parted(value, settings)[0].strip() in fit) < _HALF:
        return None

    settings |= {"unknown_values": [*settings.get("unknown_values", ()), *sorted(unfit)]} if unfit else {}
    settings |= {"pattern": attribute.pattern} if attribute.pattern else {"longest": _LONGEST[type]}
    hedged = rf"(?i:{'|'.join(english('hedges'))})\b"
    if type == "name" and attribute.is_list and any(re.match(hedged, value) for value in values):
        settings["pattern"] = f"(?!{hedged}){settings.get('pattern', '.*')}"
    settings |= {} if attribute.brackets else {"brackets": False}
    if type == "place":
        return settings | {"words": PLACES}
    if type == "words" and not attribute.pattern:
        lowered = {value: in_lower_case(value) for value in sorted(fit)}
        say = {value: words for value, words in lowered.items() if words != re.sub(r"\w{2,}", _engines_case, value)}
        say |= {value: words for value, words in wordings(attribute.reword).items() if value != words}
    else:
        takes_the = re.compile(data("english")["institutions_with_the"]).fullmatch
        say = {value: f"the {value}" for value in sorted(fit) if attribute.institution and takes_the(value)}
    return settings | ({"say": say} if say else {})


def _listed_values(attribute: Attribute, column: ColumnProfile, values: Collection[str]) -> dict[str, str] | None:
    """How each is said, if no others may be."""
    if attribute.values:
        return wordings(attribute.values)
    if attribute.type == "language":
        return places.languages(sorted(values))
    is_country = attribute.type == "place" and not {"country", "nationality"}.isdisjoint(words_of(column.name))
    if is_country and _share(column, lambda value: len(value) <= 3) > 0.9:
        return places.countries_by_code(sorted(values))
    return None


def _with_split(settings: Settings, attribute: Attribute, column: ColumnProfile) -> Settings:
    """The attribute shows whether commas part a list. "Thorn, Nela" and "Korea, Republic of" are one name each."""
    signs = [sign for sign in as_tuple(settings.get("split", ())) if sign != "," or attribute.is_list]
    pieces = [piece.strip() for value in column.values if "," in value for piece in value.split(",")]
    are_whole_names = attribute.type == "name" and sum(" " in piece for piece in pieces) >= 0.8 * len(pieces)
    if attribute.is_list and attribute.type in ("words", "role", "language"):
        signs += ["|", ";", ","]
    elif attribute.is_list and pieces and attribute.type == "place":
        signs += [","] * places.are_countries(pieces)
    elif attribute.is_list and pieces and (are_whole_names or attribute.type == "text" or attribute.most):
        signs += [","]
    settings = _without(settings, "split", "single")
    if "," in signs and are_whole_names:
        settings["pattern"] = _NO_SUFFIX
    signs = list(dict.fromkeys(signs))
    return settings | ({"split": signs if len(signs) > 1 else signs[0]} if signs else {})


def _parted(value: str, settings: Settings) -> list[str]:
    signs = as_tuple(settings.get("split", ()))
    return re.split("|".join(map(re.escape, signs)), value) if signs else [value]


def _is_role(value: str) -> bool:
    """ "Head of Sales" is one, and "Sales" is none."""
    heads = re.findall(r"\w+", re.split(r" (?:of|for|in|-) |[,(]", value.casefold())[0])
    head = next((word for word in reversed(heads) if word not in ("i", "ii", "iii", "iv")), "")
    return head in domains()["person"].nouns or (head.endswith(english("role_endings")) and not head.endswith("ment"))


@cache
def _proper() -> dict[str, str]:
    locale = babel_locale("en")
    names = [name for code, name in (*locale.languages.items(), *locale.territories.items()) if len(code) == 2]
    return {name.lower(): name for name in (*names, *english("proper")) if name not in data("english")["common"]}


def _lowered(word: str) -> str:
    return word.lower() if word.istitle() or (word.isupper() and len(word) > 4) else word


def _engines_case(word: re.Match[str]) -> str:
    return word[0].lower() if word[0].istitle() else word[0]


def _share(column: ColumnProfile, test: Callable[[str], object]) -> float:
    return sum(count for value, count in column.values.items() if test(value)) / max(1, column.values.total())


def _with(reading: Reading, settings: Settings) -> Reading:
    return Reading(reading.settings | settings, reading.doubt)


def _without(settings: Settings, *names: str) -> Settings:
    return {name: value for name, value in settings.items() if name not in names}
