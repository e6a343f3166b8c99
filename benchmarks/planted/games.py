"""Video games in varied prose, with lists that stand before a noun."""

from benchmarks.planted.tables import Row, made_up_name

_GENRES = ("action", "adventure", "puzzle", "racing", "strategy", "role-playing", "platform")
_VIEWS, _PLATFORMS = ("first person", "third person", "bird's-eye", "side"), ("PC", "Xbox", "Switch", "PlayStation")
_GLUE = (
    "is a",
    "is an",
    "is",
    "was",
    "it",
    "the game",
    "and",
    "has",
    "game",
    "title",
    "that",
    "which",
    "with a",
    "a",
    "an",
)


def _listed(values):
    return " and ".join(filter(None, [", ".join(values[:-1]), values[-1]]))


def games(rng, _language, is_training):
    record = {"name": f"{made_up_name(rng)} {made_up_name(rng)}", "genres": rng.sample(_GENRES, rng.choice((1, 2, 2)))}
    record |= {"year": rng.randrange(1995, 2024), "developer": f"{made_up_name(rng)} Studios"}
    record |= {"perspective": rng.choice(_VIEWS), "platforms": rng.sample(_PLATFORMS, rng.choice((1, 2, 3)))}
    record |= {"multiplayer": rng.random() < 0.5, "esrb": rng.choice(("E", "T", "M"))}
    for key in rng.sample(("year", "developer", "perspective", "platforms", "multiplayer", "esrb"), 2):
        del record[key]
    name, genres, platforms = record["name"], record["genres"], _listed(record.get("platforms", [""]))
    year, by, view, esrb = (record.get(key) for key in ("year", "developer", "perspective", "esrb"))
    has = "has a multiplayer mode", "offers multiplayer", "can be played with friends"
    lacks = "has no multiplayer mode", "does not have multiplayer", "is single-player only"
    clauses = {
        "year": [f"was released in {year}", f"came out in {year}", f"dates from {year}"],
        "developer": [f"was developed by {by}", f"was made by {by}", f"comes from {by}"],
        "perspective": [f"has a {view} view", f"is played from a {view} perspective", f"uses a {view} camera"],
        "platforms": [f"is available on {platforms}", f"runs on {platforms}", f"can be played on {platforms}"],
        "multiplayer": has if record.get("multiplayer") else lacks,
        "esrb": [f"is rated {esrb}", f"has an ESRB rating of {esrb}"],
    }
    tails = {"year": f"from {year}", "developer": f"by {by}", "perspective": f"with a {view} view"}
    tails["platforms"] = f"for {platforms}"
    row = Row(record, pronoun=rng.choice(("It", "It", "The game")), conjunction="and", true=[name, *_GLUE])
    row.facts = [[genre] for genre in genres]
    for key in (each for each in clauses if each in record):
        row.facts.append([*clauses[key], *([tails[key]] if key in tails else [])])
    row.facts = [[*each, str(year)] if str(year) in each[0] else each for each in row.facts]
    row.true += [words.partition(" ")[2] for fact in row.facts for words in fact if words.startswith(("was ", "has a"))]
    row.true += [each.replace(" and ", ", and ") for fact in row.facts for each in fact]

    keys = [key for key in rng.sample(list(clauses), len(clauses)) if key in record]
    attached = [key for key in keys if key in tails][: rng.choice((0, 1, 1, 2))]
    front = f"{year} " * ("year" in attached and rng.random() < 0.5)
    kind = rng.choice(("", "", "", "gripping ", "solid ")) + front + rng.choice((" ", " ", "-", " and ")).join(genres)
    noun = f"{'an' if kind[0] in 'aeiou' else 'a'} {kind} {rng.choice(('game',) * 5 + ('title',))}"
    after = "".join(f" {tails[key]}" for key in attached if not (front and key == "year"))
    row.first = rng.choice(
        [f"{name} is {noun}{after}"] * 4
        + [f"If you want {noun}{after}, try {name}", f"Have you heard of {name}, {noun}{after}"]
    )
    row.clauses = [rng.choice(clauses[key]) for key in keys if key not in attached]
    return row
