"""A spreadsheet's number or date as its cell shows it. openpyxl gives only the value and the code of the format."""

import datetime as dt
import re
from dataclasses import dataclass, field
from decimal import ROUND_HALF_UP, Context, Decimal
from fractions import Fraction
from functools import lru_cache

from openpyxl.styles.numbers import BUILTIN_FORMATS
from openpyxl.utils.datetime import from_excel, from_ISO8601

from treeplan.records.values import spell

DIGITS = 15
"""A spreadsheet shows and keeps no more."""

BUILT_IN = (
    BUILTIN_FORMATS
    | dict.fromkeys([*range(27, 32), 36, *range(50, 55), 57, 58, *range(71, 75), 81], "yyyy-mm-dd")
    | dict.fromkeys([34, 35, 55, 56, 77], "yyyy-mm-dd h:mm")  # A date in some languages, and a time in others.
    | {32: "h:mm", 33: "h:mm:ss", 75: "h:mm", 76: "h:mm:ss", 78: "mm:ss", 79: "[h]:mm:ss"}
    | {44: "General"}  # openpyxl's code for it is wrong, and its currency is that of whoever opens the file.
)
"""The formats that a file gives by number alone. openpyxl lacks the East Asian and Thai ones."""

_TOKEN = re.compile(
    r'"(?P<quoted>[^"]*)"|\\(?P<escaped>.)|\[\$(?P<currency>[^]-]*)[^]]*]'
    r"|\[(?P<comparison><[=>]?|>=?|=)(?P<bound>-?\d+\.?\d*)]"
    r"|\[(?:black|blue|cyan|green|magenta|red|white|yellow|color ?\d+)]|[_*]."  # Colours and padding are dropped.
    r"|(?P<code>general|E\+0+|AM/PM|A/P|\[[^]]*]|[abdeghmnsy\d#?.,%/@;\"\[])|(?P<sign>.)",
    re.IGNORECASE | re.ASCII,
)
_COMPARISONS = {"<": (-1,), "<=": (-1, 0), "=": (0,), ">=": (0, 1), ">": (1,), "<>": (-1, 1)}
_NUMBER_CODES = re.compile(r"GENERAL|@|%*(([0#?]+(,[0#?]+)*,*)?(\.[0#?]*,*)?)%*|[0#](\.[0#]*)?E\+0+")
_FRACTION = re.compile(r"([#0]+ +)?[?#0]+/([1-9]\d*|[?#0]+)")
_DATE_CODES = re.compile(r"(?=.*[DMYHS])([ABDEGMYHS.,/@]|AM/PM|A/P|\[\w+]|(?<=\.)0+(?!0))+")
_PLACES = ("0", "#", "?")
_WIDE = Context(prec=700, rounding=ROUND_HALF_UP)


@dataclass
class _Section:
    """The part of a format between two semicolons."""

    condition: tuple[str, Decimal] | None = None
    texts: list[str] = field(default_factory=list)
    codes: list[str] = field(default_factory=list)
    """For each of the texts: itself in capitals, or nothing if it is shown as it stands."""

    def fits(self, number: Decimal) -> bool:
        return not self.condition or number.compare(self.condition[1]) in _COMPARISONS[self.condition[0]]

    def literals(self) -> set[str]:
        return {text for text, code in zip(self.texts, self.codes, strict=True) if not code and text.strip()}


@lru_cache(maxsize=1024)
def is_date(code: str) -> bool:
    return bool(_DATE_CODES.fullmatch(re.sub(r"\[DBNUM\d]", "", "".join(_sections(code)[0].codes))))


def show_number(value: float, code: str) -> str:
    """With a full stop as the decimal mark and a comma between thousands. A format in doubt gives the plain number."""
    number = Decimal(f"{value:.{DIGITS}g}")
    section = _section_for(number, code)
    shown = _fill(abs(number), section)
    if not number and shown and shown.endswith("-"):  # The accounting format. A dash would be taken for no value.
        shown = _fill(number, _sections(code)[0])
    if shown is None:
        return str(spell(number))
    if number >= 0 or not re.search("[1-9]", shown) or shown.startswith("-"):
        return shown
    # A section for negative numbers alone may have its own sign, such as brackets. A colour is no sign in a text.
    positive = _section_for(-number, code)
    is_for_negatives = section is not positive and section is not _section_for(Decimal("1e-99"), code)
    return shown if is_for_negatives and section.literals() - positive.literals() else f"-{shown}"


def show_date(stored: str, code: str, epoch: dt.datetime) -> str:
    """In ISO order, since a cell's own order depends on who opens it, and no finer than the cell shows."""
    codes = _sections(code)[0].codes
    letters = {each.strip("[")[0] for each in codes if re.fullmatch(r"[DMYHS]|\[[HMS]+]", each)}
    is_duration = any(re.fullmatch(r"\[[HMS]+]", each) for each in codes)
    has_time = is_duration or bool(letters & {"H", "S"})
    has_date = not has_time or bool(letters & {"D", "Y"})
    if re.search(r"\d-\d|[:P]", stored):  # Some programs store ISO text, and not a count of days.
        value = from_ISO8601(stored)
    elif has_date and (float(stored) == 0 or (0 < float(stored) < 1 and not has_time)):
        return ""  # What a formula makes of an empty cell.
    else:
        value = from_excel(float(stored), epoch, timedelta=is_duration)
    if isinstance(value, dt.timedelta):
        minutes, seconds = divmod(round(abs(value.total_seconds())), 60)
        shown = f"{'-' if value.days < 0 else ''}{minutes // 60}:{minutes % 60:02}"
        return f"{shown}:{seconds:02}" if "S" in letters else shown
    if isinstance(value, dt.datetime) and has_time:
        if has_date:
            return str(spell(value.replace(microsecond=0)))
        value = value.time()
    if isinstance(value, dt.time):
        return value.isoformat("seconds" if "S" in letters else "minutes")
    if "Y" in letters and "D" not in letters:
        return f"{value:%Y-%m}" if "M" in letters else f"{value:%Y}"
    return str(value)[:10]


@lru_cache(maxsize=1024)
def _sections(code: str) -> list[_Section]:
    """The sections for numbers, each with its condition. By default they are for positive, negative and zero."""
    sections = [_Section()]
    for token in _TOKEN.finditer(code[:255]):
        if token["code"] == ";":
            sections.append(_Section())
        elif token["comparison"]:
            sections[-1].condition = token["comparison"], Decimal(token["bound"])
        elif token.lastgroup:
            sections[-1].texts.append(token[token.lastgroup])
            sections[-1].codes.append((token["code"] or "").upper())
    sections = sections[:1] + [section for section in sections[1:3] if "@" not in section.codes]
    if len(sections) > 1 and not sections[0].condition:
        sections[0].condition = ">" if len(sections) == 3 else ">=", Decimal(0)
    if len(sections) == 3 and not sections[1].condition:
        sections[1].condition = "<", Decimal(0)
    return [*sections, _Section(None, ["General"], ["GENERAL"])]


def _section_for(number: Decimal, code: str) -> _Section:
    return next(section for section in _sections(code) if section.fits(number))


def _fill(number: Decimal, section: _Section) -> str | None:
    """The section with the number's digits in its places, or None if it is not fully understood."""
    codes, texts = section.codes, list(section.texts)
    if "/" in codes and (fraction := _FRACTION.search("".join(texts))):
        if "".join(codes) != fraction[0].replace(" ", ""):
            return None
        return fraction.string.replace(fraction[0], _fraction(number, bool(fraction[1]), fraction[2])).strip()
    if not _NUMBER_CODES.fullmatch("".join(codes)):
        return None
    number = number.scaleb(2 * codes.count("%"))
    point = codes.index(".") if "." in codes else len(codes)
    whole = [at for at, code in enumerate(codes[:point]) if code in _PLACES]
    decimals = [at for at, code in enumerate(codes) if code in _PLACES and at > point]
    is_grouped = False
    for at, code in enumerate(codes):
        if code in ("GENERAL", "@"):
            texts[at] = str(spell(number))
        elif code == "," and whole and at < whole[-1]:
            texts[at], is_grouped = "", True
        elif code == ",":  # A comma after the digits counts in thousands.
            texts[at], number = "", number.scaleb(-3)
        elif code.startswith("E+"):
            number = Context(prec=len(decimals) + 1, rounding=ROUND_HALF_UP).plus(number)
            power = number.adjusted() if number else 0
            texts[at], number = f"E{power:+0{len(code) - 1}}", number.scaleb(-power)

    head, _, tail = format(_WIDE.quantize(number, Decimal(1).scaleb(-len(decimals))), "f").partition(".")
    head, tail = head.lstrip("0"), tail.rstrip("0")
    for at in [*whole, *decimals]:  # A place that gets no digit shows nothing, unless it is a 0.
        texts[at] = "0" if codes[at] == "0" else ""
    for at, digit in [*zip(decimals, tail, strict=False), *zip(reversed(whole), reversed(head), strict=False)]:
        texts[at] = digit
    if whole:  # The first place takes all the digits that are left.
        texts[whole[0]] = head[: -len(whole)] + texts[whole[0]]
    if is_grouped:
        digits = "".join(texts[whole[0] : whole[-1] + 1])
        texts[whole[0] : whole[-1] + 1] = [re.sub(r"\B(?=(\d{3})+$)", ",", digits)] + [""] * (whole[-1] - whole[0])
    if "." in codes:
        texts[point] = ("" if whole else head) + ("." if any(texts[at] for at in decimals) else "")
    return "".join(texts).strip()


def _fraction(number: Decimal, mixed: bool, denominator: str) -> str:
    whole, rest = divmod(Fraction(number), 1) if mixed else (0, Fraction(number))
    if denominator[0] in _PLACES:
        top, bottom = rest.limit_denominator(10 ** len(denominator) - 1).as_integer_ratio()
    else:
        top, bottom = round(rest * int(denominator)), int(denominator)
    return f"{whole or ''} {top}/{bottom}".strip() if top % bottom else str(whole + top // bottom)
