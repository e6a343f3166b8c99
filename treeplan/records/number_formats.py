"""A spreadsheet's number or date as its cell shows it. openpyxl gives only the value and the code of the format."""

import datetime as dt
import re
from decimal import ROUND_HALF_UP, Context, Decimal
from fractions import Fraction
from functools import lru_cache

from treeplan.records.values import spell

DIGITS = 15
"""A spreadsheet shows and keeps no more."""

_TOKEN = re.compile(
    r'"([^"]*)"|\\(.)|\[\$([^]-]*)[^]]*]|\[([<>=]+)(-?[\d.]+)]|\[[^]]*]|[_*].|(general|E[-+]0+|.)', re.I
)
_COMPARISONS = {"<": (-1,), "<=": (-1, 0), "=": (0,), ">=": (0, 1), ">": (1,), "<>": (-1, 1)}
_PLACES = ("0", "#", "?")
_WIDE = Context(prec=700, rounding=ROUND_HALF_UP)

Token = tuple[bool, str]
"""Whether it is literal text, and the text."""


def show_number(value: float, code: str) -> str:
    """With a full stop as the decimal mark and a comma between thousands, as the file itself has them."""
    number = Decimal(f"{value:.{DIGITS}g}")
    sections = _sections(code)
    if any(condition for condition, _ in sections):
        fits = (each for test, each in sections if not test or number.compare(test[1]) in _COMPARISONS.get(test[0], ()))
        tokens, signed = next(fits, sections[-1][1]), True
    else:
        chosen = 1 if number < 0 and sections[1:] else 2 if not number and sections[2:] else 0
        tokens, signed = sections[chosen][1], not chosen
    shown = _fill(abs(number), tokens).strip()
    if not number and shown.endswith("-"):  # The accounting format. A dash would be taken for no value.
        shown = _fill(number, sections[0][1]).strip()
    return "-" * (signed and number < 0 and bool(re.search("[1-9]", shown))) + shown


def show_date(value: dt.date | dt.time | dt.timedelta, code: str) -> str:
    """In ISO order, since a cell's own order depends on who opens it, and no finer than the cell shows."""
    letters = "".join(text for literal, text in _sections(code)[0][1] if not literal).lower()
    has_time, seconds = "h" in letters or "s" in letters, "seconds" if "s" in letters else "minutes"
    if isinstance(value, dt.timedelta):
        minutes, rest = divmod(round(abs(value.total_seconds())), 60)
        return f"{'-' * (value.days < 0)}{minutes // 60}:{minutes % 60:02}" + f":{rest:02}" * ("s" in letters)
    if isinstance(value, dt.time):
        return value.isoformat(seconds)
    if has_time and isinstance(value, dt.datetime):
        if "d" not in letters and "y" not in letters:
            return value.time().isoformat(seconds)
        return str(spell(value.replace(microsecond=0)))
    return value.isoformat()[: 10 if "d" in letters or "y" not in letters else 7 if "m" in letters else 4]


@lru_cache(maxsize=1024)
def _sections(code: str) -> list[tuple[tuple[str, Decimal] | None, list[Token]]]:
    """The parts between semicolons, each with its condition. Colours and padding are dropped."""
    sections: list = [[None, []]]
    for quoted, escaped, currency, comparison, bound, other in _TOKEN.findall(code[:255]):
        if other == ";":
            sections.append([None, []])
        elif comparison and re.fullmatch(r"-?\d+\.?\d*", bound):
            sections[-1][0] = comparison, Decimal(bound)
        elif text := quoted or escaped or currency or other:
            sections[-1][1].append((not other, text))
    return [(condition, tokens) for condition, tokens in sections]


def _fill(number: Decimal, tokens: list[Token]) -> str:
    codes, texts = ["" if literal else text.upper() for literal, text in tokens], [text for _, text in tokens]
    number = number.scaleb(2 * codes.count("%"))
    places = [at for at, code in enumerate(codes) if code in _PLACES]
    if not places:
        return "".join(str(spell(number)) if c in ("GENERAL", "@") else t for c, t in zip(codes, texts, strict=True))
    if fraction := re.search(r"([#0]+ +)?[?#0]+/([1-9]\d*|[?#0]+)", "".join(texts)) if "/" in codes else None:
        return fraction.string.replace(fraction[0], _fraction(number, bool(fraction[1]), fraction[2]))
    point = codes.index(".") if "." in codes else places[-1] + 1
    whole, decimals = [at for at in places if at < point], [at for at in places if at > point]
    commas = [at for at, code in enumerate(codes) if code == "," and at > places[0]]
    for at in commas:
        texts[at] = ""
        if not any(at < place for place in whole):  # A comma after the digits counts in thousands.
            number = number.scaleb(-3)
    for at, code in enumerate(codes):
        if code.startswith(("E+", "E-")):
            power = number.adjusted() if number else 0
            number, texts[at] = number.scaleb(-power), f"E{power:+0{len(code) - 1}}"
    head, _, tail = format(_WIDE.quantize(number, Decimal(1).scaleb(-len(decimals))), "f").partition(".")
    head = head.lstrip("0").zfill(sum(codes[at] == "0" for at in whole))
    tail = tail.rstrip("0").ljust(sum(codes[at] == "0" for at in decimals), "0")
    for index, at in enumerate(decimals):
        texts[at] = tail[index : index + 1]
    if "." in codes:
        texts[point] = head * (not whole) + "." * bool(tail)
    if head and whole and any(at < whole[-1] for at in commas):
        head = f"{int(head):,}"
    for at in reversed(whole):  # The first place takes all the digits that are left.
        head, texts[at] = ("", head) if at == whole[0] else (head[:-1], head[-1:])
    return "".join(texts)


def _fraction(number: Decimal, mixed: bool, denominator: str) -> str:
    whole, rest = divmod(Fraction(number), 1) if mixed else (0, Fraction(number))
    if denominator[0] in _PLACES:
        top, bottom = rest.limit_denominator(10 ** len(denominator) - 1).as_integer_ratio()
    else:
        top, bottom = round(rest * int(denominator)), int(denominator)
    return f"{whole or ''} {top}/{bottom}".strip() if top % bottom else str(whole + top // bottom)
