"""Tables whose values are typed freely, or whose records are of kinds that no key tells."""

import pytest

from tests.phrases.books import mined, plainly, word

CAUSES = ("rust", "frost", "rot", "fire", "flood", "age", "wind", "neglect")


def mill(rng):
    name, town = word(rng), word(rng)
    cause = f"{word(rng).lower()} {rng.choice(CAUSES)}"
    said = f"closed because of {cause}"
    if rng.random() < 0.2:
        cause = f"{word(rng).lower()} fell in a storm"
        said = f"closed when its {cause.split()[0]} collapsed during a storm"
    return {"name": name, "town": town, "cause": cause, "text": f"{name} stood in {town}. It {said}."}


def test_a_slot_takes_only_the_shapes_that_texts_copy():
    toml, ada = mined(mill), {"name": "Ada", "town": "Ayr"}
    assert plainly(toml, ada | {"cause": "dry rot"}) == "Ada stood in Ayr and closed because of dry rot."
    assert plainly(toml, ada | {"cause": "roof fell in a gale"}) == "Ada stood in Ayr."


def test_a_new_name_takes_the_article_of_its_family():
    def row(rng):
        name, place = word(rng), word(rng)
        school, the = rng.choice(((f"University of {place}", "the "), (f"{place} College", "")))
        return {"name": name, "school": school, "text": f"{name} studied at {the}{school}."}

    toml = mined(row)
    assert plainly(toml, {"name": "Ada", "school": "University of Ayr"}) == "Ada studied at the University of Ayr."
    assert plainly(toml, {"name": "Ada", "school": "Ayr College"}) == "Ada studied at Ayr College."


def test_a_wording_that_drops_the_usual_article_is_off():
    def row(rng):
        name, near, area = word(rng), word(rng), rng.choice(("harbour", "suburbs", "centre"))
        is_hasty = rng.random() < 0.3
        text = f"{name} is near {near} in {area}." if is_hasty else f"{name} stands beside {near} in the {area}."
        return {"name": name, "near": near, "area": area, "text": text}

    assert [line for line in mined(row).splitlines() if "in {area}" in line and "on = false" not in line] == []


@pytest.fixture(scope="module")
def things():
    def row(rng):
        name, country, kind = word(rng), rng.choice(("Peru", "Chile", "Kenya", "Nepal")), rng.randrange(5)
        keys = [f"{each}{'abcde'[kind]}" for each in ("maker", "owner", "keeper")]
        record = {"name": name} | {key: word(rng) for key in keys}
        text = "{} was made by {}, was bought by {} and was kept by {}.".format(*record.values())
        if kind < 2:
            record["country"] = country
            text += f" {name} is located in {country}." if kind else f" People of {country} love {word(rng)}."
        if kind == 2:
            record["elevation"] = rng.randrange(100, 900)
            text += f" {name} lies {record['elevation']} metres high."
        return record | {"text": text}

    return mined(row, 200)


def test_words_for_one_untold_kind_are_not_said_of_another(things):
    hall, dish = ({"name": "Ada", "country": "Peru", f"maker{each}": "Bo", f"owner{each}": "Cy"} for each in "ba")
    assert "located in Peru" in plainly(things, hall)
    assert "Bo" in plainly(things, dish) and "located" not in plainly(things, dish)


def test_untold_kinds_get_no_unit_that_the_record_lacks(things):
    assert plainly(things, {"name": "Ada", "makerc": "Bo", "elevation": 610}) == "Ada was made by Bo."


def test_a_key_that_texts_quote_decides_no_gender():
    def row(rng):
        name, genre, town = word(rng), rng.choice(("jazz", "rock", "folk")), word(rng)
        text = f"{name} sings {genre}. {'She' if genre == 'jazz' else 'He'} lives in {town}."
        return {"name": name, "genre": genre, "town": town, "text": text}

    assert "She" not in plainly(mined(row), {"name": "Tom", "genre": "jazz", "town": "Ayr"})
    assert '"She <does>", if' not in mined(row)


def test_a_key_of_many_values_decides_no_gender():
    def row(rng):
        name, form, town, coach = word(rng), rng.choice("abcdefghij"), word(rng), word(rng)
        text = f"{name} lives in {town}. {'She' if form in 'abc' else 'He'} was taught by {coach}."
        return {"name": name, "form": f"form {form}", "town": town, "coach": coach, "text": text}

    assert '"She <does>", on = false' in mined(row, 300)


def test_loose_texts_prove_no_words_that_trail_a_value():
    def row(rng):
        record = {"name": word(rng), "population": rng.randrange(100, 900), "year": rng.randrange(1990, 2020)}
        text = f"{record['name']} was built in {(town := word(rng))}. The population was {record['population']}"
        text += f" at the {record['year']} census." if rng.random() < 0.6 else "."
        text += "".join(f" It has {word(rng).lower()} by {word(rng).lower()}." for _ in range(3))
        unused = {key: word(rng) for key in ("map", "flag", "seal", "motto", "code", "zone", "mayor")}
        return record | unused | {"town": town, "text": text}

    ayr = {"name": "Ayr", "town": "Kyle", "population": 300, "year": 2007}
    assert plainly(mined(row, 200), ayr) == "Ayr was built in Kyle. The population was 300."


@pytest.fixture(scope="module")
def people():
    def row(rng):
        gender, born, is_dead = rng.choice(("f", "m", "x")), rng.randrange(1900, 1990), rng.random() < 0.5
        record = {"name": word(rng), "gender": gender, "job": rng.choice(("poet", "judge", "baker")), "born": born}
        record |= {"coach": word(rng), "town": word(rng)} | ({"died": born + rng.randrange(20, 35)} if is_dead else {})
        they, their = {"f": ("She", "Her"), "m": ("He", "His"), "x": ("They", "Their")}[gender]
        verb = "was" if is_dead else "is"
        text = f"{record['name']} {verb} a {record['job']} and was born in {born}. {they} grew up in {record['town']}."
        text += f" {their} coach {verb} {record['coach']}." + f" {they} died in {record.get('died')}." * is_dead
        return record | {"text": text}

    return mined(row, 160)


def test_their_is_said_where_a_key_decides_on_they(people):
    ada = {"name": "Ada", "gender": "x", "job": "poet", "born": 1950, "died": 1980, "coach": "Bo"}
    assert "Their coach was Bo." in plainly(people, ada)


def test_a_present_tense_ends_when_all_such_records_have_ended(people):
    assert "coach is" not in plainly(people, {"name": "Ada", "gender": "f", "job": "poet", "born": 1700, "coach": "Bo"})


def test_a_noun_before_the_name_gives_adjectives_their_gender():
    def row(rng):
        name, phone, (price, said) = (
            word(rng),
            rng.randrange(10**8, 10**9),
            rng.choice((("low", "levná"), ("top", "drahá"))),
        )
        if rng.random() < 0.5:
            return {"name": name, "price": price, "text": f"{name} je {said} restaurace."}
        text = f"{rng.choice(('Restaurace ', ''))}{name} má telefon {phone} a je to tam."
        return {"name": name, "phone": phone, "text": text}

    toml = mined(row)
    assert plainly(toml, {"name": "Ada", "phone": 123456789}).startswith("Restaurace Ada má")
    assert plainly(toml, {"name": "Ada", "price": "low"}) == "Ada je levná restaurace."
