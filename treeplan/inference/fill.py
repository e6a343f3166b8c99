"""Fill a row's values into a template."""

from typing import Any

from treeplan.inference.candidates import Template
from treeplan.paper.align.facts import Facts
from treeplan.paper.align.lexicon import Lexicon
from treeplan.text.articles import agree


def fill(template: Template, facts: Facts, lexicon: Lexicon) -> str:
    parts: list[Any] = list(template)
    for place in range(1, len(parts), 2):
        parts[place] = facts[parts[place]].text
        if lexicon.articles:
            parts[place - 1] = agree(parts[place - 1], parts[place])
    text = "".join(parts)
    # A copied word may open the text. A name keeps its own case, as "iFold" and "e e cummings" must.
    if lexicon.cased and text[:1].islower() and len(text[0].upper()) == 1:
        names = tuple(fact.text for fact in facts if fact.key not in lexicon.cues.keys)
        return text if text.startswith(names) else text[0].upper() + text[1:]
    return text
