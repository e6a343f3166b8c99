"""Single values as text: one spelling for each value, whatever type or file it came in."""

import datetime as dt
import enum
import re
import sys
import unicodedata
import uuid
from decimal import Decimal
from pathlib import PurePath

import numpy as np

from treeplan.records.infobox import Rejection

MAX_BYTES = 1 << 20
MAX_ATTRIBUTES = 1000
MAX_DEPTH = 32

UNREADABLE = Rejection("unreadable")
TOO_LARGE = Rejection("too_large")
EMPTY = Rejection("empty")

# Soft hyphens, zero-width spaces and colour codes. Joiners and direction marks stay: several scripts need them.
_INVISIBLE = re.compile("[\u00ad\u200b\ufeff]|\x1b\\[[0-9;]{0,32}m")
_CONTROL = re.compile("[\x00-\x1f\x7f-\x9f]")
_LINE_BREAK = re.compile("[\n\v\r\x85\u2028\u2029]")
_SURROGATE = re.compile("[\ud800-\udfff]")
_PLAIN = "[!-~\u00a1-\u00ac\u00ae-\u02ff\u0400-\u0482\u2010-\u2027\u20ac\u3041-\u3096\u30a1-\u30ff\u4e00-\u9fff]"
SURELY_CLEAN = f"^{_PLAIN}+( {_PLAIN}+)*$"
"""For Arrow: text that `clean_text` leaves as it is, in the commonest scripts."""


def clean_text(text: str) -> str:
    """Composed characters and single spaces, with no control characters."""
    if not text.isprintable():
        text = _CONTROL.sub(" ", _INVISIBLE.sub("", text))
    return " ".join(unicodedata.normalize("NFC", text).split())


def utf8_size(text: str) -> int:
    return len(text) if text.isascii() else len(text.encode())


def decode(text: str | bytes | bytearray) -> str | Rejection:
    """The text as it stands, if it is valid Unicode and no larger than a record may be."""
    if len(text) > MAX_BYTES:
        return TOO_LARGE
    if isinstance(text, str):
        if not text.isascii() and _SURROGATE.search(text):
            return UNREADABLE
        return str.__str__(text) if utf8_size(text) <= MAX_BYTES else TOO_LARGE
    try:
        return text.decode()
    except UnicodeDecodeError:
        return UNREADABLE


def spell_key(key: object) -> str | Rejection:
    """A key keeps the input's own spelling, since the output repeats it."""
    if isinstance(key, str | bytes):
        return decode(key)
    return spell(key) or UNREADABLE


def spell_lines(value: object) -> str | Rejection | None:
    """As `spell`, but a text keeps a line feed between its lines, which may be the items of a list."""
    if not isinstance(value, str | bytes | bytearray):
        return spell(value)
    if isinstance(text := decode(value), Rejection):
        return text
    lines = [text] if text.isprintable() else _LINE_BREAK.split(text)
    return "\n".join(filter(None, map(clean_text, lines))) or None


def spell(value: object) -> str | Rejection | None:
    """The text of one value, or None if it is absent."""
    match value:
        case Rejection():
            return value
        case str() | bytes() | bytearray():
            text = decode(value)
            return clean_text(text) or None if isinstance(text, str) else text
        case _ if value is None or _is_pandas_null(value):
            return None
        case bool() | np.bool_():
            return "true" if value else "false"
        case enum.Enum():
            return spell(value.value)
        case np.datetime64() | np.timedelta64():
            return _spell_numpy_time(value)
        case int() | np.integer():
            return _spell_decimal(Decimal(int(value))) if int(value).bit_length() < 4096 else TOO_LARGE
        case float() | np.floating():
            # The shortest digits that give this float back at its own width: float32 4.3 is not 4.300000190734863.
            return _spell_decimal(Decimal(str(value)))
        case Decimal():
            return _spell_decimal(value)
        case dt.datetime():
            return value.date().isoformat() if value.time() == dt.time() else dt.datetime.isoformat(value, " ")
        case dt.date() | dt.time():
            return value.isoformat()
        case dt.timedelta():
            return dt.timedelta.__str__(value)
        case uuid.UUID() | PurePath():
            return spell(str(value))
    return UNREADABLE


def _spell_decimal(number: Decimal) -> str | Rejection | None:
    if not number.is_finite():
        return None if number.is_nan() else UNREADABLE
    if not number:
        return "0"
    if abs(number.adjusted()) > MAX_BYTES:
        return TOO_LARGE
    digits = format(number, "f")
    return digits.rstrip("0").removesuffix(".") if "." in digits else digits


def _spell_numpy_time(value: np.datetime64 | np.timedelta64) -> str | Rejection | None:
    native = value.astype(f"{value.dtype.char}8[us]").item()
    return UNREADABLE if isinstance(native, int) else spell(native)  # NumPy gives an int outside years 1 to 9999.


def _is_pandas_null(value: object) -> bool:
    pandas = sys.modules.get("pandas")
    return value is getattr(pandas, "NA", None) or value is getattr(pandas, "NaT", None)
