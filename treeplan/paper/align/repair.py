"""Mend the slips of reference texts, so that the model does not learn them."""

from treeplan.paper.align.lexicon import Lexicon
from treeplan.paper.align.quotes import Alignment
from treeplan.text.tokens import is_punctuation, is_stop, piece


def repair(lexicon: Lexicon, alignment: Alignment) -> str:
    """The text with its missing full stops and sentence capitals put in."""
    if not lexicon.final_stop or not alignment.words:
        return alignment.text
    stop, touches, _ = piece(lexicon.final_stop)
    stop = stop if touches else " " + stop
    parts = []
    done = 0
    for place, (surface, end) in enumerate(zip(alignment.surface, alignment.ends, strict=True)):
        start = alignment.start(place)
        before = alignment.words[place - 1] if place else stop.strip()
        if not alignment.taken[place]:
            if surface in lexicon.openers and not is_punctuation(before) and done < start:
                parts.append(stop)
            elif lexicon.cased and is_stop(before) and (place == 0 or done < start) and surface.islower():
                capital = surface.capitalize()
                surface = capital if place == 0 or capital in lexicon.openers else surface
        parts.append(alignment.text[done:start] + surface)
        done = end
    if not any(is_stop(word) for word in alignment.words[-2:]):
        parts.append(stop)
    return "".join(parts)
