"""From a scanned text to its sentences, with a list of values as one slot."""

from collections import Counter
from collections.abc import Iterator

from treeplan.mining.align.corpus import Corpus, Item, Quote, Sentence
from treeplan.mining.align.other_words import take_other_words
from treeplan.mining.align.scan import Scan, scan_all
from treeplan.mining.lexicon import Lexicon
from treeplan.mining.thresholds import MOST
from treeplan.text.tokens import is_stop, join, piece

_IN_A_LIST = ("-", "/", "&")


def find_sentences(corpus: Corpus) -> None:
    """Fill in each pair's sentences, and the corpus's style."""
    scans = scan_all(corpus)
    take_other_words(corpus, scans)
    corpus.style = _style(scans, corpus.lexicon)
    for scan in scans:
        scan.pair.quoted = {match.attribute[0] for match in scan.taken if match}
        found = _sentences(scan, corpus.lexicon, has_capitals=corpus.style.get("capitals", True))
        scan.pair.sentences = [Sentence(_with_lists(items, corpus), paragraph) for items, paragraph in found if items]


def _sentences(scan: Scan, lexicon: Lexicon, has_capitals: bool) -> Iterator[Sentence]:
    items, paragraph = list[Item](), -1
    for place, (token, word, match) in enumerate(zip(scan.tokens, scan.words, scan.taken, strict=True)):
        follows_stop = place and is_stop(scan.words[place - 1]) and token.istitle() and word in lexicon.refers_to
        if place in scan.breaks or follows_stop:  # A value may have ended with the full stop.
            yield Sentence(items, paragraph)
            items, paragraph = [], paragraph + (place in scan.breaks)
        if match and place == match.start:
            key, value = match.attribute
            slot = "{" + "|".join(filter(None, [key, match.option])) + "}"
            items.append(Item(slot, slot, key, (Quote(value, join(scan.tokens[place : match.end]), match.is_plain),)))
        elif not match and _ends_sentence(scan, place, has_capitals):
            yield Sentence(items, paragraph)
            items = []
        elif not match and word not in lexicon.fillers and (items or word not in lexicon.joints):
            items.append(Item("a" if word == "an" and lexicon.locale == "en" else word, token))
    yield Sentence(items, paragraph)


def _ends_sentence(scan: Scan, place: int, has_capitals: bool) -> bool:
    sign, _, touches_next = piece(scan.tokens[place])
    if not is_stop(sign) or (touches_next and sign.isascii() and place + 1 not in scan.breaks):
        return False
    before, after = scan.tokens[place - 1], "".join(scan.tokens[place + 1 : place + 2])
    is_initial = len(before) == 1 and before.isupper() and not scan.taken[place - 1]
    goes_on = has_capitals and after.islower() and not scan.taken[place + 1]
    return not is_initial and not goes_on


def _with_lists(items: list[Item], corpus: Corpus) -> list[Item]:
    """The token of a list's slot holds what stands between its last two values."""
    merged: list[Item] = []
    for item in items:
        at = len(merged)
        while (
            at
            and len(merged) - at < 2
            and (merged[at - 1].word in corpus.lexicon.joints or merged[at - 1].word in _IN_A_LIST)
        ):
            at -= 1
        if item.key and item.key != corpus.subject and at and merged[at - 1].word == item.word:
            between = join(["x", *(each.token for each in merged[at:]), "x"])[1:-1]
            merged[at - 1 :] = [item._replace(token=between, quotes=merged[at - 1].quotes + item.quotes)]
        else:
            merged.append(item)
    return merged


def _style(scans: list[Scan], lexicon: Lexicon) -> dict:
    """The joints that differ from those of the locale."""
    signs = Counter(token for scan in scans for token in scan.tokens if len(piece(token)[0]) == 1 != len(token))
    is_spaced = lexicon.locale not in ("zh", "ja")
    stop = next((token for token, _ in signs.most_common() if is_stop(piece(token)[0])), "<. ")
    comma = next((token for token, _ in signs.most_common() if piece(token)[0] in ",，、"), "<, ")
    style: dict = {"stop": join(["x", stop])[1:] + " " * is_spaced, "comma": join(["x", comma, "x"])[1:-1]}
    if not is_spaced:
        style |= {"space": "", "comma": piece(comma)[0], "conjunction": piece(comma)[0]}
    starts = [scan.tokens[0][0] for scan in scans if scan.tokens]
    if sum(map(str.islower, starts)) > MOST * len(starts):
        style["capitals"] = False
    return {name: value for name, value in style.items() if value not in (". ", ", ")}
