"""The "the" or "a" that belongs to a value, in a key whose values mostly have none."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from statistics import fmean

from treeplan.mining.align.corpus import Corpus, Place
from treeplan.mining.align.spelling import Spelling
from treeplan.mining.draft.knowledge import english
from treeplan.mining.draft.places import are_countries, with_article
from treeplan.mining.thresholds import ENOUGH, LEAST, MOST, NOISE
from treeplan.phrases.articles import article_before
from treeplan.phrases.book import ANY_WORDS, WHOLE_VALUE
from treeplan.phrases.values.texts import without_aside

Sightings = list[tuple[Place, str]]
"""Each with the article before it, or none."""


def learn_articles(corpus: Corpus, spelling: Spelling, places: Sequence[Place]) -> tuple[dict[str, str], dict]:
    """Words for single values, and a word list for whole families of names. The articles leave the sentences.

    Where many names take "the", the list also has the families that do not, since that is no longer the default.
    """
    of_value, of_family = _sightings(corpus, places), defaultdict[str, Sightings](list)
    bare = [value for value, own in of_value.items() if _share(own) < NOISE]
    say, families = _countries(corpus, places), dict[str, str]()
    if len(bare) < max(2, NOISE * len(of_value)):
        return say, families
    for value, own in of_value.items():
        of_family[_family(corpus, value)] += own
    is_mostly_bare = _share([each for own in of_value.values() for each in own]) < 2 * NOISE
    [definite] = corpus.lexicon.definite
    names = {family: own for family, own in sorted(of_family.items()) if ANY_WORDS in family and not family.islower()}
    for family, own in names.items():
        if _values(own, definite) >= LEAST and _share(own) >= 1 - MOST:
            families[family] = f"{definite} {WHOLE_VALUE}"
    for value, own in of_value.items():
        family = _family(corpus, value)
        has_kin = is_mostly_bare and value.islower() and _takes_indefinite(corpus, of_family[family])
        if family in families or has_kin or _share(own) >= MOST:
            articles = Counter(place.items.pop(place.at - 1).token.lower() for place, article in own if article)
            is_sure = sum(place.pair.weight for place, article in own if article) > 1 or len(of_value) <= 2 * ENOUGH
            if family not in families and (is_sure or has_kin):
                article, words = (
                    "a" if has_kin or articles["a"] else articles.most_common(1)[0][0],
                    spelling.write(value),
                )
                suited = article != definite and article_before(words, spelling.book.style)
                say[value] = f"{suited or article} {words}"
    if families and not is_mostly_bare:
        bare = [name for name, own in names.items() if _values(own, "") >= LEAST and _share(own) < 2 * NOISE]
        families |= dict.fromkeys(bare, WHOLE_VALUE)
    return say, {f"{definite.title()} {ANY_WORDS}": f"{definite} {ANY_WORDS}"} | families if families else {}


def _sightings(corpus: Corpus, places: Sequence[Place]) -> dict[str, Sightings]:
    """Where a value is a whole phrase, and no verb calls for an article."""
    lexicon, found = corpus.lexicon, defaultdict[str, Sightings](list)
    for place in places if len(lexicon.definite) == 1 else ():
        at, words = place.at, [item.word for item in place.items]
        has_article = at > 0 and words[at - 1] in lexicon.definite | lexicon.indefinite
        ends_phrase = at + 1 == len(words) or lexicon.is_small(words[at + 1])
        if ends_phrase and at > has_article and words[at - 1 - has_article] not in lexicon.verbs:
            found[place.slot.quotes[0].value].append((place, words[at - 1] * has_article))
    return found


def _family(corpus: Corpus, value: str) -> str:
    """Its head word in its place: "University of ...", "... Academy of ...", "... Prize", "... accident"."""
    words = without_aside(value).partition(", ")[0].split()
    links = corpus.lexicon.binders | corpus.lexicon.prepositions
    at = next((at for at, word in enumerate(words) if at and word in links), len(words))
    head = [ANY_WORDS] * (at > 1 or value.islower()) + words[at - 1 : at + 1] + [ANY_WORDS] * (at < len(words))
    return " ".join(head)


def _values(sightings: Sightings, article: str) -> int:
    return len({place.slot.quotes[0].value for place, own in sightings if own == article})


def _share(sightings: Sightings) -> float:
    return fmean(bool(article) for _, article in sightings)


def _takes_indefinite(corpus: Corpus, sightings: Sightings) -> bool:
    """Hasty writers drop an article, and hardly add a wrong one."""
    count = sum(article in corpus.lexicon.indefinite for _, article in sightings)
    return count >= max(LEAST, 2 * NOISE * len(sightings))


def _countries(corpus: Corpus, places: Sequence[Place]) -> dict[str, str]:
    """Among countries, also those that take "the" and that no text had."""
    values = {place.slot.quotes[0].value for place in places}
    if corpus.lexicon.locale != "en" or not corpus.style.get("capitals", True) or not are_countries(values):
        return {}
    return with_article(english("with_the"))
