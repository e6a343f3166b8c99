"""A preview as headed tables, for the terminal and for the page."""

from collections import Counter
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from rich.console import RenderableType

from treeplan.phrases.book import EVERY_RECORD
from treeplan.reports.preview import NO_PHRASE, Finding, Preview
from treeplan.reports.terminal import plain, shorten, table

_TERMINAL_ROWS = 30
_SHOWN_VALUES = 3
WHY = {
    "invalid": "not of its type, range, pattern or list",
    "markup": "markup that is in doubt",
    "truncated": "too long, or some of a list cannot be said",
    "unpaired": "its items could pair wrongly with another key's",
    "null": "a placeholder",
    "unsaid": "no phrase fits",
    "left_out": "a phrase fits, but has no place in the text",
    NO_PHRASE: "no phrase has this key",
    "missing": "required, and not stated",
    "contradicted": "several values, where one is allowed",
    "wrong_kind": "fails the kind's only_if",
    "empty": "the row has no key of the file",
}
_NO_TEXT = "no first sentence fits, or it has only the subject"


class Listing(NamedTuple):
    title: str
    headers: tuple[str, ...]
    rows: Sequence[tuple[object, ...]]
    numeric: tuple[int, ...] = ()


def summary(found: Preview) -> str:
    count, statuses = found.statuses.total(), found.statuses
    shares = ", ".join(f"{statuses[each]:,} {each}" for each in ("ok", "held", "rejected") if statuses[each])
    return "The file has no mistakes." + (f" Of {count:,} row{'s' * (count > 1)}: {shares}." if count else "")


def listings(found: Preview, most: int) -> Iterator[Listing]:
    """Those that have rows. Only the first `most` phrases are looked up in the file, which is slow."""
    kinds = sorted(found.kinds.items(), key=lambda each: -each[1].rows) if found.statuses else []
    kind_rows = [(name or "(none)", f"{own.rows:,}", f"{own.ok:,}") for name, own in kinds if name or own.rows]
    no_kind = [(value or "(no value)", f"{count:,}") for value, count in found.no_kind.most_common()]
    never, passed_over = (
        [
            (found.source.where(each.phrase.line.place).rpartition("/")[2] if place < most else "", *map(str, each[:2]))
            for place, each in enumerate(each for each in found.idle if each.fits == fits)
        ]
        for fits in (False, True)
    )
    noted = [each for each in found.unsaid if each.code != NO_PHRASE]
    unused = [each for each in found.unsaid if each.code == NO_PHRASE]
    finding_headers = ("Key", "Rows", "Why", "Such as")
    every = [
        Listing("Rows of each kind", ("Kind", "Rows", "ok"), kind_rows if len(found.kinds) > 1 else [], (1, 2)),
        Listing("Values that match no kind", ("Value", "Rows"), no_kind, (1,)),
        Listing("Why rows have no text", finding_headers, list(map(_finding, found.held)), (1,)),
        Listing("Keys and values that go unsaid", finding_headers, list(map(_finding, noted)), (1,)),
        Listing(
            "Keys that have no phrase",
            ("Key", "Rows", "In", "Such as"),
            [_unused(found, each) for each in unused],
            (1,),
        ),
        Listing("Phrases that never fit", ("Where", "Phrase", "Why"), never),
        Listing("Phrases that fit, and are never said", ("Where", "Phrase", "Why"), passed_over),
    ]
    return (listing for listing in every if listing.rows)


def samples_title(found: Preview) -> str:
    count = len(found.samples)
    return f"{count:,} text{'s show' if count > 1 else ' shows'} all {len(found.said):,} phrases that are said"


def for_terminal(found: Preview, most: int = _TERMINAL_ROWS) -> list[RenderableType]:
    parts: list[RenderableType] = [plain(summary(found))]
    for title, headers, rows, numeric in listings(found, most):
        parts += [plain(title, "bold"), table(headers, rows[:most], numeric), *_more(len(rows) - most)]
    if found.samples:
        texts = (plain(sample.row.description, limit=2000) for sample in found.samples[:most])
        parts += [plain(samples_title(found), "bold"), *texts, *_more(len(found.samples) - most)]
    return parts


def _more(count: int) -> list[RenderableType]:
    return [plain(f"And {count:,} more, which --report shows.")] if count > 0 else []


def _finding(finding: Finding) -> tuple[str, ...]:
    why = _NO_TEXT if (finding.code, finding.key) == ("missing", "") else WHY.get(finding.code)
    return (
        finding.key,
        f"{finding.rows:,}",
        f"{finding.code}: {why}" if why else finding.code,
        _commonest(finding.values),
    )


def _unused(found: Preview, finding: Finding) -> tuple[str, ...]:
    kinds = Counter({name or "(none)": count for name, count in finding.kinds.items()})
    where = "all rows" if [*found.kinds] == [EVERY_RECORD] else _commonest(kinds)
    return finding.key, f"{finding.rows:,}", where, _commonest(finding.values)


def _commonest(values: Counter[str]) -> str:
    commonest = values.most_common(_SHOWN_VALUES)
    return "; ".join(shorten(value, 40) + f" ({count:,})" * (count > 1) for value, count in commonest if value)
