"""Which keys of a table a model needs."""

from treeplan.inference.card import ModelCard
from treeplan.records.infobox import canonical_key
from treeplan.records.model_keys import ModelKeys
from treeplan.settings import Steering


def model_keys(card: ModelCard, steering: Steering = Steering()) -> ModelKeys:
    dropped = frozenset(map(canonical_key, steering.drop_keys))
    if (book := card.book) is None:
        return ModelKeys(card.keys, card.keys, dropped)
    tested = (key for p in book.phrases if p.on for key in (*p.keys, *p.when, *p.unless, *p.has, *p.lacks))
    required = map(canonical_key, (*book.required, *steering.order, *(steering.require or ())))
    stated = frozenset([book.subject, *tested, *required])
    return ModelKeys(card.keys, stated, dropped, any(style.company for style in book.keys.values()))
