"""Where a false text could get through mining, each on a small made-up table."""

import random

import pytest

from tests.phrases.books import automaton_of, cells_of, mined, plainly, study, word

TOWNS = ("Ashby", "Kelby", "Marton", "Redcar", "Selby", "Whitby")


def test_a_phrase_keeps_the_company_of_its_key():
    kinds = (
        {"label": "is signed to", "born": "was born in", "teacher": "studied with"},
        {"river": "lies on", "mayor": "is led by", "county": "belongs to"},
        {"maker": "is built by", "engine": "is driven by", "plant": "comes from"},
        {"author": "was written by", "press": "was printed by", "sequel": "is followed by"},
    )

    def row(rng):
        kind = rng.choice(kinds)
        record = {key: word(rng) for key in ("name", *kind)}
        return record | {"text": "{} {}, {} and {}.".format(record["name"], *(f"{kind[k]} {record[k]}" for k in kind))}

    toml = mined(row, 160)
    assert "is signed to Decca" in plainly(toml, {"name": "Ada", "label": "Decca", "born": "Ayr"})
    for others in {"author": "Ada", "press": "Faber"}, {"runtime": "3:20", "album": "Tides"}:
        assert "signed" not in plainly(toml, {"name": "Mermaid", "label": "Decca"} | others)


def person(rng, has_gender, shares_verbs=True):
    name, town, club, is_male = word(rng), word(rng), word(rng), rng.random() < (0.6 if has_gender else 0.9)
    first, second = f"was born in {town}", f"plays for {club}"
    first, second = (second, first) if shares_verbs and rng.random() < 0.3 else (first, second)
    text = f"{name} {first}. {'He' if is_male else 'She'} {second}."
    gender = {"gender": "male" if is_male else "female"} if has_gender else {}
    return {"name": name, "born": town, "club": club, "text": text} | gender


def pronouns(toml, **record):
    automaton = automaton_of(toml)
    entitled = cells_of(toml, [{"name": "Ada", "born": "Ayr", **record}]).entitled_PR[:, 0]
    return {p.say.split()[0] for step, p in enumerate(automaton.phrases) if entitled[step]} & {"He", "She"}


def test_a_pronoun_that_no_attribute_decides_is_not_used():
    toml = mined(lambda rng: person(rng, False))
    assert pronouns(toml, club="Rovers") == set()
    assert "plays for Rovers" in plainly(toml, {"name": "Ada", "born": "Ayr", "club": "Rovers"})
    assert pronouns(mined(lambda rng: person(rng, False, shares_verbs=False)), club="Rovers") == set()


@pytest.mark.parametrize("shares_verbs", [True, False])
def test_an_attribute_decides_the_pronoun(shares_verbs):
    toml = mined(lambda rng: person(rng, True, shares_verbs))
    found = [pronouns(toml, club="Rovers", gender=gender) for gender in ("male", "female", "other")]
    assert found == [{"He"}, {"She"}, set()]
    assert pronouns(toml, club="Rovers") == set()


def painter(rng, recorded):
    record, is_dead = {"name": word(rng), "job": rng.choice(("painter", "poet", "judge", "baker"))}, rng.random() < 0.5
    record["born"] = rng.randrange(1900, 1950)
    text = f"{record['name']} {'was' if is_dead else 'is'} a {record['job']} and was born in {record['born']}."
    if is_dead and rng.random() < recorded:
        record["died"] = rng.randrange(1960, 2020)
        text += f" {record['name']} died in {record['died']}."
    return record | {"text": text}


def test_a_missing_key_entitles_a_claim_where_training_shows_it_reliably():
    toml, ada = mined(lambda rng: painter(rng, 1)), {"name": "Ada", "job": "poet", "born": 1920}
    assert "is a poet" in plainly(toml, ada)
    assert "was a poet" in plainly(toml, ada | {"died": 1999})


def test_absence_is_no_fact_where_records_are_partial():
    toml, ada = mined(lambda rng: painter(rng, 0.4)), {"name": "Ada", "job": "poet", "born": 1920}
    assert "is a poet" not in plainly(toml, ada)
    assert "is a poet" not in plainly(toml, ada | {"died": 1999})


def test_a_form_belongs_to_its_slot():
    areas = {
        "Karlín": ("Karlíně", "Karlína"),
        "Smíchov": ("Smíchově", "Smíchova"),
        "Žižkov": ("Žižkově", "Žižkova"),
        "Chodov": ("Chodově", "Chodova"),
    }

    def row(rng):
        name, area, phone = word(rng), rng.choice(list(areas)), rng.randrange(10**8, 10**9)
        place = rng.choice((f"leží v {areas[area][0]}", f"je v oblasti {areas[area][1]}"))
        price, said = rng.choice((("cheap", "je levná"), ("expensive", "je drahá")))
        clauses = rng.sample((place, said, f"má telefon {phone}"), 3)
        text = "{} {}, {} a {}.".format(name, *clauses)
        return {"name": name, "area": area, "price": price, "phone": phone, "text": text}

    toml = mined(row, 160)
    text = plainly(toml, {"name": "Ada", "area": "Karlín", "price": "cheap", "phone": 123456789})
    assert "leží v Karlíně" in text or "v oblasti Karlína" in text
    assert "je levná" in text
    assert "Vyšehrad" not in plainly(toml, {"name": "Ada", "area": "Vyšehrad", "price": "cheap"})
    assert "moderate" not in plainly(toml, {"name": "Ada", "area": "Karlín", "price": "moderate"})


@pytest.fixture(scope="module")
def films():
    adjectives, nouns = ("silent", "romantic", "musical"), ("drama", "comedy", "western")

    def row(rng):
        name, star, studio, year = word(rng), word(rng), f"{word(rng)} ({word(rng)})", rng.randrange(1920, 2020)
        genres = [*rng.sample(adjectives, rng.choice((0, 1))), rng.choice(nouns)]
        directors, cast = [word(rng) for _ in range(rng.choice((1, 1, 2)))], [word(rng) for _ in range(5)]
        directors = directors if rng.random() < 0.7 else []
        by = f" directed by {' and '.join(directors)}" * bool(directors)
        text = (
            f"{name} is a {year} {'American ' * (rng.random() < 0.8)}{' '.join(genres)} film{by}. "
            f"It stars {cast[0]}, {cast[1]} and {cast[2]}. It was written by {star}. "
            f"It was made by {studio}."
        )
        record = {"name": name, "year": year, "genre": rng.sample(genres, len(genres)), "director": directors}
        return record | {"cast": cast, "writer": f"{star} (born {year - 40})", "studio": studio, "text": text}

    return mined(row, 160)


FILM = {"name": "Tides", "year": 1950, "genre": "drama", "director": "Ada"}


def test_a_claim_about_the_whole_table_is_off_until_one_edit(films):
    assert plainly(films, FILM) == "Tides is a 1950 drama film directed by Ada."
    assert "a 1950 American drama film" in plainly(films.replace("American = false", "American = true"), FILM)
    assert automaton_of(films).book.claims == {"American": False}


def test_brackets_go_only_where_texts_drop_them_and_never_after_a_number(films):
    text = plainly(films, FILM | {"writer": "Harry Carey (actor born 1878)", "studio": "Fox (Ohio)"})
    assert "by Harry Carey" in text
    assert "1878" not in text
    assert "Fox (Ohio)" in text
    assert "17068.8 (millimetres)" in plainly(films, FILM | {"writer": "17068.8 (millimetres)"})


def test_closed_values_take_the_order_of_the_texts_and_open_ones_that_of_the_record(films):
    for genres in ["drama", "silent"], ["silent", "drama"]:
        assert "silent drama film" in plainly(films, FILM | {"genre": genres})
    assert "by Zoe and Ada" in plainly(films, FILM | {"director": ["Zoe", "Ada"]})


def test_a_list_is_cut_only_under_a_partial_phrase(films):
    people = ["Zoe", "Ada", "Max", "Bea", "Ivo"]
    assert "stars Zoe, Ada and Max." in plainly(films, FILM | {"cast": people})
    assert "by Zoe, Ada, Max, Bea and Ivo" in plainly(films, FILM | {"director": people})


def test_a_placeholder_is_a_value_where_texts_state_it():
    def row(rng):
        name, risk, town = word(rng), rng.choice(("None", "Low", "High", "Severe")), rng.choice((*TOWNS, "None"))
        text = f"{name} has the risk level {risk}" + f" and lies in {town}" * (town != "None") + "."
        return {"name": name, "risk": risk, "town": town, "text": text}

    toml = mined(row)
    assert plainly(toml, {"name": "Ada", "risk": "None", "town": "None"}) == "Ada has the risk level None."
    assert plainly(toml, {"name": "Unknown", "risk": "Low"}) == ""
    assert plainly(toml.replace("name = { ", "name = { null_values = [], "), {"name": "Unknown", "risk": "Low"})


def test_a_value_is_told_from_the_same_common_word():
    def row(rng):
        name, grade, state = word(rng), rng.choice(("a", "a+", "b")), rng.choice(("IN", "OR", "TX", "OH"))
        kind = rng.choice(("fridge", "washer", "dryer", "cooker"))
        text = f"{name} is a {kind}, has an eco rating of {grade} and is made in {state}."
        return {"name": name, "kind": kind, "grade": grade, "state": state, "text": text}

    toml = mined(row)
    for grade, state in ("a", "IN"), ("a+", "OR"), ("b", "TX"):
        text = plainly(toml, {"name": "Ada", "kind": "oven", "grade": grade, "state": state})
        assert text == f"Ada is an oven, has an eco rating of {grade}, and is made in {state}."


def test_a_table_in_german():
    def row(rng):
        name, town, rooms, pets = word(rng), word(rng), rng.randrange(2, 90), rng.choice(("ja", "nein"))
        clauses = [f"liegt in {town}", f"hat {rooms} Zimmer", f"erlaubt {'keine ' * (pets == 'nein')}Hunde"]
        text = "{} {} und {}. Es {}.".format(name, *rng.sample(clauses, 3))
        return {"Name": name, "Ort": town, "Zimmer": rooms, "Hunde": pets, "text": text}

    text = plainly(mined(row), {"Name": "Zur Post", "Ort": "Ulm", "Zimmer": 12, "Hunde": "nein"})
    assert all(
        words in text for words in ("Zur Post ", "liegt in Ulm", "hat 12 Zimmer", "erlaubt keine Hunde", " und ")
    )


def test_a_table_without_spaces():
    def row(rng):
        name, town = (
            "".join(rng.sample("金龙凤华福兴隆泰祥瑞", 3)),
            rng.choice(("北京", "上海", "广州", "成都", "西安")),
        )
        food, seats = rng.choice(("川菜", "粤菜", "湘菜", "鲁菜")), rng.randrange(10, 300)
        text = "{}{}，{}，{}。".format(name, *rng.sample((f"位于{town}", f"供应{food}", f"有{seats}个座位"), 3))
        return {"名称": name, "城市": town, "菜系": food, "座位": seats, "text": text}

    text = plainly(mined(row), {"名称": "明月楼", "城市": "南京", "菜系": "苏菜", "座位": 48})
    assert (text[:3], text[-1]) == ("明月楼", "。")
    assert sorted(text[3:-1].split("，")) == sorted(("位于南京", "供应苏菜", "有48个座位"))


def test_clauses_are_not_joined_where_no_text_joins_any():
    def row(rng):
        name, town = "".join(rng.sample("山川田中花月松竹梅", 3)), rng.choice(("東京", "大阪", "京都", "札幌", "福岡"))
        seats = rng.randrange(10, 300)
        text = "{}は{}。{}。".format(name, *rng.sample((f"{town}にあります", f"{seats}席あります"), 2))
        return {"name": name, "town": town, "seats": seats, "text": text}

    text = plainly(mined(row), {"name": "一休", "town": "奈良", "seats": 12})
    assert text in ("一休は奈良にあります。12席あります。", "一休は12席あります。奈良にあります。")


@pytest.mark.parametrize("key", ["home town", "address.town", "dc:town", "town [en]", 'the "town"', "<town>", "#town"])
def test_a_key_may_have_any_signs(key):
    def row(rng):
        name, town, rooms = word(rng), word(rng), rng.randrange(2, 90)
        return {"name": name, key: town, "rooms": rooms, "text": f"{name} lies in {town} and has {rooms} rooms."}

    assert plainly(mined(row, 40), {"name": "Ada", key: "Ayr", "rooms": 3}) == "Ada lies in Ayr and has 3 rooms."


AWKWARD = [
    *("{", "}", "{name}", "{{x}}", "[", "[x]", "]]", '"', "'''", 'a "b" c', "\\", "\\u00", "#", "|", "a|b", "<does>"),
    *("<b>", "<3", "🙂", "👩‍👩‍👧", ".", "...", "!", ",", "\u0301", "(", "()", "ß", "İ", "0", "-1", "²", "x" * 1000),
    *("ab " * 333, "\u202e", "a\tb\nc", "%s", "$1", "and", "It"),
]


@pytest.mark.parametrize("where", ["key", "closed value", "open value", "name", "words"])
@pytest.mark.slow
def test_mining_takes_anything_and_its_file_reads_back(where):
    rng = random.Random(where)
    for odd in zip(*[iter(AWKWARD)] * 4, strict=True):
        rows = []
        for number in range(16):
            each = odd[number % 4]
            name, key = each if where == "name" else word(rng), each if where == "key" else "town"
            town = {"closed value": each, "open value": f"{word(rng)} {each}"}.get(where, word(rng))
            text = f"{name} lies {f'{odd[0]} {odd[1]} ' * (where == 'words')}in {town} and has {number + 2} rooms"
            text += f" {odd[2]}{odd[3]}." if where == "words" else "."
            rows.append({"name": name, key: town, "rooms": number + 2, "text": text})
        assert study(rows).tokens.phrases, odd


def test_who_is_not_taken_for_the_conjunction():
    def row(rng):
        name, job, town, club = word(rng), rng.choice(("cook", "poet", "nurse")), word(rng), word(rng)
        first, second = rng.sample([f"is a {job}", f"was born in {town}", f"plays for {club}"], 2)
        joint = rng.choice(("who", "who", "and"))
        text = f"{name} {first} {joint} {second}. Fish and chips are sold."
        return {"name": name, "job": job, "town": town, "club": club, "text": text}

    assert automaton_of(mined(row)).book.style.conjunction == " and "


def test_praise_in_a_few_texts_stays_off_though_none_does_without_it():
    rng, rows = random.Random(0), []
    for place in range(40):
        name, town, kind = word(rng), word(rng), rng.choice(("hotel", "cabin", "hostel"))
        text = f"{name} is a lovely {kind}." if place < 5 else f"{name} lies in {town}."
        rows.append({"name": name, "town": town, "kind": kind, "text": text})
    text = plainly(study(rows).toml, {"name": "Ada", "town": "Ayr", "kind": "hotel"})
    assert text == "Ada is a hotel and lies in Ayr."


def test_the_plain_writer_strands_no_key():
    toml = 'subject = "name"\nsentences = ["{name} <does>"]\ndoes = ["is a {kind}", "is a {style} {kind}"]'
    assert plainly(toml, {"name": "Ada", "kind": "inn", "style": "Tudor"}) == "Ada is a Tudor inn."


def test_wordings_and_capitals_that_suit_some_values_only():
    def row(rng):
        name, look = word(rng), f"{word(rng).lower()}, with {word(rng).lower()}"
        food = rng.choice(("Fast food", "Thai", "Greek"))
        said = rng.choice([f"has a {look}"] * 2 + [f"has a design of {look}"])
        text = "{} {} and {}.".format(name, *rng.sample([said, f"serves {food.replace('Fast', 'fast')}"], 2))
        return {"name": name, "design": look, "food": food, "text": text}

    text = plainly(mined(row), {"name": "Ada", "design": "black, with oak", "food": "Fast food"})
    assert "has a design of black, with oak" in text
    assert "serves fast food" in text


def test_a_claim_that_all_of_a_few_texts_make_is_off_until_switched_on():
    def row(rng):
        name, year, kind = word(rng), rng.randrange(1900, 2000), rng.choice(("sloop", "ketch", "yawl"))
        return {"name": name, "year": year, "kind": kind, "text": f"{name} is a {year} Dutch {kind}."}

    toml, ship = mined(row, 50), {"name": "Ada", "year": 1950, "kind": "sloop"}
    assert plainly(toml, ship) == "Ada is a 1950 sloop."
    assert plainly(toml.replace("Dutch = false", "Dutch = true"), ship) == "Ada is a 1950 Dutch sloop."
