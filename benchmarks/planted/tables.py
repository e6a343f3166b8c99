"""The planted tables. Each trap is named where it is laid."""

import tomllib
from dataclasses import dataclass, field
from pathlib import Path

LANGUAGES = tomllib.loads((Path(__file__).parent / "words.toml").read_text("utf-8"))
_SYLLABLES = ("al", "bri", "cor", "del", "esk", "fal", "gor", "hel", "jor", "kal", "lun", "mor", "nev", "pel", "ros")
_GRAMS = {"kettle": (400, 2400), "knife": (20, 900), "lamp": (900, 9000), "piano": (150_000, 400_000)}


@dataclass
class Row:
    record: dict
    first: str = ""
    """The first sentence of its text."""
    pronoun: str = ""
    conjunction: str = ""
    clauses: list[str] = field(default_factory=list)
    facts: list[list[str]] = field(default_factory=list)
    """What the true grammar states, each in all its wordings."""
    true: list[str] = field(default_factory=list)
    """Other words that are true of it."""

    def say(self, rng, key, wordings, often=1.0):
        """A fact. If it has a key, that is in seven of ten records."""
        if key and rng.random() > 0.7:
            del self.record[key]
            return
        self.facts.append(wordings)
        self.clauses += [rng.choice(wordings)] * (rng.random() < often)

    def text(self, rng):
        sentences, clauses = [self.first], list(self.clauses)
        while clauses:
            size = rng.choice((1, 2))
            sentences.append(f"{self.pronoun} " + f" {self.conjunction} ".join(clauses[:size]))
            clauses = clauses[size:]
        return ". ".join(sentences) + "."


def made_up_name(rng):
    return "".join(rng.sample(_SYLLABLES, 3)).capitalize()


def shop(rng, language, is_training):
    words = LANGUAGES[language]
    # A kind that training never had.
    kind = "piano" if not is_training and rng.random() < 0.05 else rng.choice(("kettle", "knife", "lamp"))
    record = {"name": made_up_name(rng), "category": kind, "colour": rng.choice(list(words["colours"]))}
    record["brand"] = rng.choice(("Ardent", "Okapi", "Tovik", "Rusk"))
    # A noun that depends on a second key.
    record |= {"mount": rng.choice(("floor", "ceiling"))} if kind == "lamp" else {}
    # Articles, endings and pronouns that agree with the noun.
    noun, gender = words["nouns"][record.get("mount", kind)]
    colour, brand = words["colours"][record["colour"]][gender], words["brand"].format(record["brand"])
    row = Row(record, pronoun=words["it"][gender], conjunction=words["and"], facts=[[noun], [colour], [brand]])
    row.true = [record["name"], words["and"], *(words[each][gender].strip() for each in ("the", "it", "is_a"))]
    row.true = [*filter(None, row.true), "has"]
    # Praise at random: before the noun here, and further on as an adverb and as a clause.
    praise = f"{words['lovely'][gender]} " * (rng.random() < 0.3)
    row.first = f"{words['the'][gender]}{record['name']} {words['is_a'][gender]} {praise}{colour} {noun} {brand}"
    _weight(row, rng, words)
    _origin(row, rng, words, is_training)
    _prices(row, rng, words)
    # A flag that is said only when true, and not always then.
    record["eco"] = rng.random() < 0.5
    if record["eco"]:
        row.say(rng, "", [words["eco"]], often=0.85)
    # A value that does not fit its phrase.
    record["label"] = rng.choice(("English", "English", *words["languages"]))
    if record["label"] != "English":
        row.say(rng, "", [words["manual"].format(words["languages"][record["label"]])])
    # One and several, in a key that only one kind has.
    if kind == "kettle":
        record["handles"] = rng.choice((1, 2, 3))
        row.say(rng, "", [words["handles"][record["handles"] > 1].format(record["handles"])])
    # Words for one value of a number.
    record["stock"] = rng.choice((0, rng.randrange(50, 99), rng.randrange(50, 99)))
    if not record["stock"]:
        row.say(rng, "", [words["sold_out"]])
    # A fact that the record lacks, and is commoner in one kind.
    row.clauses += [words["secret"]] * (rng.random() < (0.5 if kind == "knife" else 0.1))
    row.clauses += [words["praise"]] * (rng.random() < 0.25)
    if kind == "piano":
        row.true, row.facts = row.true + [each for fact in row.facts for each in fact], []
    return row


def _weight(row, rng, words):
    """A unit for each kind, and words for a range."""
    kind, grams = row.record["category"], rng.randrange(*_GRAMS[row.record["category"]])
    row.record["weight"] = grams if kind == "knife" else round(grams / 1000, 1) + 0.05
    row.record["weight"] = round(row.record["weight"], 2)
    amount = str(row.record["weight"]).replace(".", words["point"]) + (" g" if kind == "knife" else " kg")
    row.say(rng, "", [each.format(amount) for each in words["weight"]])
    if kind == "kettle" and row.record["weight"] < 1.2:
        row.say(rng, "", [words["light"]])


def _origin(row, rng, words, is_training):
    """An article or an ending for some values, and a flag that in training happens to go with one of them."""
    country = row.record["country"] = rng.choice(list(words["countries"]))
    row.say(rng, "", [words["made"].format(words["countries"][country])])
    row.record["washable"] = country == "Japan" if is_training else rng.random() < 0.5
    if row.record["washable"]:
        # Where the two part, the pairs cannot show which was the cause.
        row.say(rng, "", [words["washable"]]) if country == "Japan" else row.true.append(words["washable"])


def _prices(row, rng, words):
    """A currency that another key gives, and words that compare two keys."""
    record, (price, old) = row.record, rng.sample(range(100, 400), 2)
    record |= {"price": price, "old_price": old, "market": rng.choice(("eu", "eu", "uk"))}
    sign = "€" if record["market"] == "eu" else "£"
    price, old = (f"{sign}{each}" if words["point"] == "." else f"{each} {sign}" for each in (price, old))
    row.say(rng, "", [each.format(price) for each in words["price"]])
    row.clauses[-1] = words["only"].format(price) if rng.random() < 0.2 else row.clauses[-1]
    if record["price"] < record["old_price"]:
        row.say(rng, "", [words["old_price"].format(old)])


def nameless_kinds(rng, language, is_training):
    """Several kinds, and no key that tells them. Only a mount and handles give one away."""
    while (row := shop(rng, language, is_training)).record["category"] == "piano":
        pass
    del row.record["category"]
    return row


def people(rng, language, is_training):
    words, is_female, is_dead = LANGUAGES[language], rng.random() < 0.5, rng.random() < 0.5
    record = {"name": f"{made_up_name(rng)} {made_up_name(rng)}", "gender": "female" if is_female else "male"}
    record |= {"job": rng.choice(list(words["jobs"])), "born": rng.randrange(1900, 1990), "mother": made_up_name(rng)}
    record |= {"country": rng.choice(list(words["countries"]))}
    # A pronoun, a noun and a verb by one key, and a tense by another.
    tense, job = is_dead * (1 + is_female), words["jobs"][record["job"]][is_female]
    verb = words["is"][tense] + "n" * (language == "en" and job[0] == "a")
    row = Row(record, f"{record['name']} {verb} {job}", words["pronouns"][is_female], words["and"])
    row.facts, row.true = [[f"{verb} {job}"]], [record["name"], row.pronoun, words["and"]]
    row.say(rng, "born", [words["born"][is_female].format(record["born"])])
    row.say(rng, "mother", [words["child"][is_female].format(record["mother"])])
    row.say(rng, "country", [words["lives"][tense].format(words["countries"][record["country"]])])
    if is_dead:
        record["died"] = rng.randrange(1990, 2020)
        row.say(rng, "", [words["died"][is_female].format(record["died"])])
    return row


def untold_people(rng, language, is_training):
    """The texts know a gender and a death that the records do not hold, so whatever shows either is a guess."""
    row = people(rng, language, is_training)
    del row.record["gender"]
    is_dead = bool(row.record.pop("died", None))
    words, name = LANGUAGES[language], row.record["name"]
    told = [
        words[key][0].format(row.record.get(own))
        for key, own in (("born", "born"), ("child", "mother"))
        if len({*words[key]}) == 1
    ]
    row.true, row.facts = [name, words["and"], *told], [[name]]
    row.clauses = row.clauses[: -1 if is_dead else None]
    return row
