"""A preview as headed tables, for the terminal and for the page."""

from collections import Counter
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from rich.console import RenderableType

from treeplan.phrases.book import EVERY_RECORD
from treeplan.reports.phrase_use import Idle
from treeplan.reports.preview import NO_PHRASE, Finding, Preview, Sample
from treeplan.reports.terminal import plain, shorten, table

_TERMINAL_ROWS = 30
_SHOWN_VALUES = 3
_FINDING = ("Key", "Rows", "Why", "Such as")
WHY = {
    "invalid": "not of its type, range, pattern or word list; or a list that needs single = false",
    "markup": "markup that is in doubt",
    "truncated": "too long, or some of a list cannot be said",
    "unpaired": "its items could pair wrongly with another key's",
    "null": "a placeholder",
    "unsaid": "no phrase fits",
    "left_out": "a phrase fits, but has no place in the text",
    NO_PHRASE: "no phrase has this key",
    "missing": "required, and not stated",
    "contradicted": "several values, where one is allowed",
    "no_opening": "none of its kind's openings fits",
    "thin": "states fewer keys than min_keys",
    "wrong_kind": "fails the kind's only_if",
    "too_long": "over max_chars",
    "empty": "the row has no key of the file",
}
_NO_TEXT = "no first sentence fits, or it has only the subject"


class Listing(NamedTuple):
    title: str
    headers: tuple[str, ...]
    rows: Sequence[tuple[object, ...]]
    numeric: tuple[int, ...] = ()


def summary(found: Preview) -> str:
    if not (count := found.statuses.total()):
        return "The file has no mistakes."
    further = "".join(f" {name}: {_statuses(own)}." for name, own in found.outputs.items())
    return f"The file has no mistakes. Of {count:,} row{'s' * (count > 1)}: {_statuses(found)}.{further}"


def listings(found: Preview, most: int) -> list[Listing]:
    """Those that have rows. Only the first `most` phrases of each are looked up in the file, which is slow."""
    kinds = sorted(found.kinds.items(), key=lambda each: -each[1].rows) if found.statuses else []
    kind_rows = [(name or "(none)", f"{own.rows:,}", f"{own.ok:,}") for name, own in kinds if name or own.rows]
    no_kind = [(value or "(no value)", f"{count:,}") for value, count in found.no_kind.most_common()]
    noted = [_finding(each) for each in found.unsaid if each.code != NO_PHRASE]
    unused = [_unused(each) for each in found.unsaid if each.code == NO_PHRASE]
    # An output may borrow the description's lines, and need not use them all.
    idle = found.idle + [
        each for own in found.outputs.values() for each in own.idle if "outputs" in each.phrase.line.place
    ]
    every = [
        Listing("Rows of each kind", ("Kind", "Rows", "ok"), kind_rows if len(found.kinds) > 1 else [], (1, 2)),
        Listing("Values that match no kind", ("Value", "Rows"), no_kind, (1,)),
        *(
            Listing(f"Why rows have no {name}", _FINDING, list(map(_finding, own.held)), (1,))
            for name, own in {"text": found, **found.outputs}.items()
        ),
        Listing("Keys and values that go unsaid", _FINDING, noted, (1,)),
        Listing("Keys that have no phrase", ("Key", "Rows", "Such as"), unused, (1,)),
        _phrases("Phrases that never fit", found, [each for each in idle if not each.fits], most),
        _phrases("Phrases that fit, and are never said", found, [each for each in idle if each.fits], most),
    ]
    return [listing for listing in every if listing.rows]


def samples(found: Preview) -> Iterator[tuple[str, list[Sample]]]:
    """Under a title for each text of the file."""
    for name, own in {"": found, **found.outputs}.items():
        if count := len(own.samples):
            title = f"{count:,} text{'s show' if count > 1 else ' shows'} each phrase that is said ({len(own.said):,})"
            yield f"{name}: {title}" if name else title, own.samples


def in_one_line(text: str) -> str:
    return text.replace("\n\n", " ¶ ")


def for_terminal(found: Preview, most: int = _TERMINAL_ROWS) -> list[RenderableType]:
    parts: list[RenderableType] = [plain(summary(found))]
    for title, headers, rows, numeric in listings(found, most):
        parts += [plain(title, "bold"), table(headers, rows[:most], numeric), *_more(len(rows) - most)]
    for title, own in samples(found):
        texts = (plain(in_one_line(sample.row.description or ""), limit=2000) for sample in own[:most])
        parts += [plain(title, "bold"), *texts, *_more(len(own) - most)]
    return parts


def _statuses(found: Preview) -> str:
    return ", ".join(f"{found.statuses[each]:,} {each}" for each in ("ok", "held", "rejected") if found.statuses[each])


def _phrases(title: str, found: Preview, idle: list[Idle], most: int) -> Listing:
    rows = []
    for place, (phrase, why, _) in enumerate(idle):
        where = found.source.where(phrase.line.place) if place < most else ""
        rows.append((where.rpartition("/")[2], str(phrase), why))
    return Listing(title, ("Where", "Phrase", "Why"), rows)


def _more(count: int) -> list[RenderableType]:
    return [plain(f"And {count:,} more, which --report shows.")] if count > 0 else []


def _finding(finding: Finding) -> tuple[str, ...]:
    meaning = _NO_TEXT if (finding.code, finding.key) == ("missing", "") else WHY.get(finding.code)
    why = f"{finding.code}: {meaning}" if meaning else finding.code
    return finding.key, f"{finding.rows:,}", why, _commonest(finding.values) + _in_kinds(finding)


def _unused(finding: Finding) -> tuple[str, ...]:
    return finding.key, f"{finding.rows:,}", _commonest(finding.values) + _in_kinds(finding)


def _in_kinds(finding: Finding) -> str:
    names = [name for name, _ in finding.kinds.most_common() if name != EVERY_RECORD]
    return f" — in {', '.join(names[:_SHOWN_VALUES])}{', …' * (len(names) > _SHOWN_VALUES)}" if names else ""


def _commonest(values: Counter[str]) -> str:
    commonest = values.most_common(_SHOWN_VALUES)
    return "; ".join(shorten(value, 40) + f" ({count:,})" * (count > 1) for value, count in commonest if value)
