"""How words are suited to their neighbours: spaces, articles, prepositions, doubled words, capitals and full stops.

The file's words give way to a value. They do so by the value's `Edge` alone, so each case is worked out once.
"""

import re
from collections.abc import Collection, Iterator, Sequence
from typing import NamedTuple

from treeplan.phrases.articles import ARTICLES, article_before, leading_article, with_article
from treeplan.phrases.book import Slot
from treeplan.phrases.expansion import Words
from treeplan.phrases.style import Style
from treeplan.phrases.values.dates import ABOUT, PRECISIONS
from treeplan.text.tokens import is_stop

_CLOSING_MARKS = (",", ";", ":", ".", ")")


class Edge(NamedTuple):
    """All that the words beside a value can tell of it."""

    first: str = ""
    """Its first word, if the file has that word too and more follow."""
    last: str = ""
    article: str = ""
    precision: str = ""
    has_stop: bool = False


class Literal(NamedTuple):
    """Words of the file, in their place in a clause."""

    text: str
    joint: str | None = None
    """What stands before them, if they begin the clause."""
    ends_clause: bool = False
    stop: str = ""
    opens_sentence: bool = False


class Gap(NamedTuple):
    """A slot, in its place in a clause."""

    slot: Slot
    opening: str | None = None
    """The words before it, if it may come to start the sentence."""
    has_article: bool = False
    """Whether an "a" before an earlier value serves this one too."""


def lay_out(
    pieces: Sequence[Words | Slot], style: Style, subject: str, joint: str, stop: str, opens_sentence: bool, opens: bool
) -> Iterator[tuple[Literal | Gap, tuple[str, ...]]]:
    """One clause, with the keys that each of its pieces states. `opens` if the next clause follows with no joint."""
    merged = _merged(pieces, style, opens_sentence)
    if isinstance(last := merged[-1], Words) and not opens:
        merged[-1] = last._replace(text=last.text.rstrip())
    merged += [Words("")] if stop and isinstance(last, Slot) else []
    said = ""
    for place, piece in enumerate(merged):
        if isinstance(piece, Words):
            is_first, is_last = opens_sentence and not said.strip(), place == len(merged) - 1
            is_first &= all(isinstance(each, Words) for each in merged[:place])
            yield Literal(piece.text, None if place else joint, is_last, stop * is_last, is_first), piece.keys
            said += piece.text
            continue
        is_first_value = all(isinstance(each, Words) for each in merged[:place])
        keeps_case = piece.key == subject and not said
        opening = said if opens_sentence and is_first_value and len(said.split()) < 2 and not keeps_case else None
        before = merged[place - 1]
        follows_value = not is_first_value and not (isinstance(before, Words) and before.text.strip())
        has_article = follows_value and style.articles and said.lower().split()[-1:] in (["a"], ["an"])
        yield Gap(piece, opening, has_article), (piece.key,)


def dress(words: str, gap: Gap, precision: str, style: Style, own_words: Collection[str]) -> tuple[str, Edge]:
    """A value's words as they are written in the gap. `own_words` are those of the file, in lower case."""
    if gap.has_article and leading_article(words, style) in ("a", "an"):
        words = words.partition(" ")[2]  # "A Thai bistro", not "a Thai a bistro".
    (first, _, rest), (head, _, last) = words.partition(" "), words.rpartition(" ")
    is_article = style.articles and first.lower() in ARTICLES
    is_doubled = (
        leading_article(words, style) if is_article else rest and first.isalpha() and first.lower() in own_words
    )
    edge = Edge(
        first if is_doubled else "",
        last if head and last.lower() in own_words else "",
        article_before(words, style) if style.articles else "",
        precision,
        is_stop(words[-1]),
    )
    opens_sentence = gap.opening is not None and not _without_doubled(gap.opening, edge, style).strip()
    return _capitalised(words, style) if opens_sentence and not words[1:2].isupper() else words, edge  # But "eBay".


def suit(left: Edge, literal: Literal, right: Edge, style: Style) -> tuple[str, str, str]:
    """What stands before the words, the words as they are written between these values, and what follows them."""
    text = literal.text if literal.joint is not None else _without_echo(left, literal.text, literal.ends_clause)
    text = with_article(_without_doubled(text, right, style), right.article, literal.opens_sentence)
    text = _with_preposition(text, right.precision, style)
    text = _capitalised(text, style) if literal.opens_sentence else text
    has_stop = is_stop(text[-1]) if text else left.has_stop  # As "Mill St." does.
    is_doubled = has_stop and is_stop(literal.stop.lstrip()[:1])
    return literal.joint or "", text, literal.stop.lstrip()[1:] if is_doubled else literal.stop


def _merged(pieces: Sequence[Words | Slot], style: Style, opens_sentence: bool) -> list[Words | Slot]:
    """It starts with words, if only with empty ones. Words that meet become one piece, unless they state a key."""
    merged: list[Words | Slot] = [Words("")]
    for piece in pieces:
        before = merged[-1]
        if isinstance(piece, Slot) or isinstance(before, Slot):
            merged.append(piece)
            continue
        left, right = before.text, piece.text
        if not left and len(merged) == 1:
            right = right.lstrip(" ")
        elif right.startswith(_CLOSING_MARKS):
            left = left.rstrip(" ")
        elif right.startswith(" "):
            left, right = left.rstrip(" ") + " ", right.lstrip(" ")
        if style.articles and right:
            left = with_article(left, article_before(right, style), opens_sentence and len(merged) == 1)
        if not left.strip() or not right or not (before.keys or piece.keys):
            merged[-1] = Words(left + right, before.keys + piece.keys)
        else:
            merged[-1:] = Words(left, before.keys), Words(right, piece.keys)
    return merged


def _without_doubled(text: str, value: Edge, style: Style) -> str:
    """The text, less its last word if the value opens with that word, or both are articles."""
    head, space, last = text.removesuffix(" ").rpartition(" ")
    are_articles = style.articles and {value.first.lower(), last.lower()} <= {*ARTICLES}
    is_letter = last == "A" and bool(head)
    is_doubled = value.first and (value.first in (last, last.lower()) or are_articles) and not is_letter
    return head + space if is_doubled and text.endswith(" ") else text


def _without_echo(value: Edge, text: str, ends_clause: bool) -> str:
    """The text, less its first word if the value ends with it: "street food food", but not "Drive In in Leeds"."""
    first, space, rest = text[1:].partition(" ")
    last = value.last.lower() if ends_clause and not space else value.last
    return space + rest if text.startswith(" ") and first and first == last else text


def _with_preposition(text: str, precision: str, style: Style) -> str:
    """ "On" a day, "in" a month or a year, and neither before "c."."""
    if not precision or not style.date_prepositions:
        return text
    words = "|".join(map(re.escape, sorted(style.date_prepositions, key=len, reverse=True)))
    wanted = "" if precision == ABOUT else style.date_prepositions[PRECISIONS.index(precision)] + " "
    return re.sub(rf"(?i)(?<![^ (])(?:{words}) $", lambda _: wanted, text)


def _capitalised(text: str, style: Style) -> str:
    return text[:1].upper() + text[1:] if style.capitals and len(text[:1].upper()) == 1 else text
