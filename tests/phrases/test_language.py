"""The constructs of format 2, each with the text that it must give."""

# ruff: noqa: E501

import subprocess
import sys
from datetime import date

import pytest

import treeplan
from tests.phrases.books import engine_of, plainly, row_of
from treeplan.errors import UsageError
from treeplan.records.python import read_values

SHOP = """\
format = 2
locale = "en-GB"
subject = "name"
kind = "category"
verbs = ["has"]
sentences = ["It <does>"]

[keys]
price = { type = "money", currency = "EUR", min = 0.01 }
was = { type = "money", currency = "EUR" }
colours = { type = "words", split = "|" }
released = { type = "date", from = ["released", "launch_date"] }
stock = { type = "count" }
recalled = { type = "marker" }

[kinds.product]
only_if = "recalled is absent"
does = [
  "comes in {colours}",
  "costs {price}",
  { say = "is reduced", if = "price < {was}" },
  { say = ["is out of stock", "is sold out"], if = "stock = 0" },
]

[kinds.laptop]
extends = "product"
match = ["laptop", "notebook"]
keys.weight = { type = "quantity", unit = "kg" }
keys.ports = { type = "count", noun = { one = "port", other = "ports" }, zero = "no" }
openings = ["The {name} is a [{released|year} ]laptop[ from {brand}[ of {city}]][ with a {size}-inch display]."]
sentences = [{ say = "At {weight}, it is easy to carry.", if = "weight < 1.5" }]
does = ["has {memory} of memory", "has {ports}", "has a {drive} drive", "weighs {weight}"]

[kinds.shoe]
extends = "product"
match = "shoe"
keys.weight = { type = "quantity", unit = "g" }
openings = ["The {name} is a [{material}] [{fit}] shoe"]
does = [
  "weighs {weight}",
  { say = "came out on {released}", if = "released is past" },
  { say = "comes out on {released}", if = "released is future" },
]
"""
PEOPLE = """\
format = 2
locale = "en-GB"
subject = "name"
openings = ["{name}[ <life>] <is> a [{country|adjective} ]{job}", { say = "{name}[ <life>] is known as a {job}", neutral = true }]
sentences = ["<they> <does>"]
does = ["lived in {home}", "served {served}"]
keys.born = { type = "date" }
keys.died = { type = "date" }
keys.served = { type = "period" }
keys.gender = {}
keys.job = { type = "words", words = "jobs", split = ",", listed = true, skip = true }
keys.country = { words = "countries" }
keys.home = { type = "place", words = "countries" }
words.jobs = ["poet", "editor", "MP"]
words.countries."United States" = { say = "the United States", adjective = "American", also = ["USA"] }

[parts]
life = ["({born} – {died})", "(born {born})"]
is = [{ say = "was", if = "died is present" }, "is"]
they = [{ say = "She", if = "gender = female" }, { say = "He", if = "gender = male" }, { say = "{name}", neutral = true }]
"""
GERMAN = """\
format = 2
locale = "de"
subject = "name"
openings = ["{name} ist {art|ein} [<farbig> ]{art}[ für {preis}][ und erschien am {datum}]"]
keys.art = { words = "arten" }
keys.farbe = { words = "farben" }
keys.preis = { type = "money", currency = "EUR", spelling = "1.234,5" }
keys.datum = { type = "date", spelling = "31.12.1999" }
parts.farbig = [{ say = "{farbe|n}", if = "art|genus = n" }, { say = "{farbe|m}", if = "art|genus = m" }]
words.arten = { sofa = { say = "Sofa", ein = "ein", genus = "n" }, desk = { say = "Tisch", ein = "ein", genus = "m" } }
words.farben.blue = { m = "blauer", n = "blaues" }
"""
LAPTOP, SHOE = {"name": "Juna", "category": "Notebook"}, {"name": "Trail", "category": "shoe"}
MIRA = {"name": "Mira Voss", "job": "Poet"}


@pytest.mark.parametrize(
    ("book", "record", "text", "issues"),
    [
        (SHOP, LAPTOP, "The Juna is a laptop.", []),
        (SHOP, LAPTOP | {"launch_date": "2018-04-01", "brand": "Okuda", "city": "Kobe", "size": 11}, "The Juna is a 2018 laptop from Okuda of Kobe with an 11-inch display.", []),
        (SHOP, LAPTOP | {"city": "Kobe"}, "The Juna is a laptop.", ["unsaid:city"]),
        (SHOP, LAPTOP | {"weight": "1.10"}, "The Juna is a laptop. At 1.1 kg, it is easy to carry.", []),
        (SHOP, LAPTOP | {"weight": "2.4 kilograms"}, "The Juna is a laptop. It weighs 2.4 kg.", []),
        (SHOP, LAPTOP | {"weight": "1.2 lb"}, "The Juna is a laptop. It weighs 1.2 lb.", []),
        (SHOP, LAPTOP | {"weight": "1.2 miles"}, "The Juna is a laptop.", ["invalid:weight"]),
        (SHOP, LAPTOP | {"memory": "8 GB", "ports": 1, "drive": "SSD"}, "The Juna is a laptop. It has 8 GB of memory, 1 port and an SSD drive.", []),
        (SHOP, LAPTOP | {"memory": "8 GB", "drive": "big", "price": 5}, "The Juna is a laptop. It has 8 GB of memory and a big drive and costs €5.00.", []),
        (SHOP, LAPTOP | {"ports": 0, "drive": "big"}, "The Juna is a laptop. It has no ports and has a big drive.", []),
        (SHOP, SHOE | {"weight": 480, "colours": "Red|Blue"}, "The Trail is a shoe. It weighs 480 g and comes in red and blue.", []),
        (SHOP, SHOE | {"fit": "extra wide"}, "The Trail is an extra wide shoe.", []),
        (SHOP, SHOE | {"price": "1299.9", "was": 1400, "stock": "0.0"}, "The Trail is a shoe. It costs €1,299.90, is reduced and is out of stock.", []),
        (SHOP, SHOE | {"price": "$5", "was": 9, "stock": "unknown"}, "The Trail is a shoe.", ["invalid:price", "null:stock"]),
        (SHOP, SHOE | {"released": "2026-03-01"}, "The Trail is a shoe. It came out on 1 March 2026.", []),
        (SHOP, SHOE | {"released": "June 2031"}, "The Trail is a shoe. It comes out in June 2031.", []),
        (SHOP, SHOE | {"released": "2026"}, "The Trail is a shoe.", ["unsaid:released"]),
        (SHOP, SHOE | {"recalled": "{{odd}}"}, None, ["wrong_kind:recalled"]),
        (SHOP, {"name": "Ant", "category": "Sofa", "price": 3}, None, ["no_kind:Sofa"]),
        (SHOP, {"name": "Ant", "category": ["shoe", "laptop"]}, None, ["no_kind:shoe, laptop"]),
        (SHOP, {"name": "Ant"}, None, ["no_kind"]),
        (PEOPLE, MIRA | {"born": "1901-04-09", "died": "2 June 1980", "country": "USA"}, "Mira Voss (9 April 1901 – 2 June 1980) was an American poet.", []),
        (PEOPLE, MIRA | {"born": "c. 1961", "job": "mp, Editor, gas"}, "Mira Voss (born c. 1961) is an MP and editor.", ["truncated:job"]),
        (PEOPLE, MIRA | {"born": "1861", "died": "lost at sea"}, "Mira Voss is known as a poet.", ["invalid:died", "unsaid:born"]),
        (PEOPLE, MIRA | {"gender": "female", "home": "usa", "served": "1985–90"}, "Mira Voss is a poet. She lived in the United States and served from 1985 to 1990.", []),
        (PEOPLE, MIRA | {"gender": "?", "served": "1985 - present"}, "Mira Voss is a poet. Mira Voss served since 1985.", ["null:gender"]),
        (GERMAN, {"name": "Kivi", "art": "sofa", "farbe": "blue", "preis": "1.299,00", "datum": "03.04.2019"}, "Kivi ist ein blaues Sofa für 1.299,00\xa0€ und erschien am 3. April 2019.", []),
        (GERMAN, {"name": "Kivi", "art": "desk", "farbe": "blue", "datum": "2019"}, "Kivi ist ein blauer Tisch und erschien im Jahr 2019.", []),
        (GERMAN, {"name": "Kivi", "art": "desk", "farbe": "red"}, "Kivi ist ein Tisch.", ["unsaid:farbe"]),
    ],
    ids=lambda each: "" if isinstance(each, str) and "format" in each else None,
)  # fmt: skip
def test_the_text_and_its_notes(book, record, text, issues):
    row = row_of(book, record)
    assert (row.description, row.issues) == (text, issues)
    assert not text or engine_of(book).check(read_values([record]), [text]) == [[]]


def test_spans_cover_the_values_of_optional_parts():
    row = row_of(SHOP, LAPTOP | {"launch_date": "2018-04-01", "brand": "Okuda", "ports": 2})
    spans = [(key, row.description[start:end]) for start, end, key in row.spans]
    assert spans == [("name", "Juna"), ("launch_date", "2018"), ("brand", "Okuda"), ("ports", "2 ports")]
    assert row.mentioned == row.plan == [key for key, _ in spans]


def test_steering_reaches_into_optional_parts():
    record = LAPTOP | {"released": "2018", "brand": "Okuda", "size": 14, "price": 5}
    assert row_of(SHOP, record, order=("brand",)).mentioned[:3] == ["name", "brand", "size"]
    assert row_of(SHOP, record, order=("price", "size")).status == "held"
    assert plainly(SHOP, record, ban=("from",), drop_keys=("size",)) == "The Juna is a 2018 laptop. It costs €5.00."
    assert plainly(SHOP, record, max_chars=50, require=("price",)) == "The Juna is a 2018 laptop. It costs €5.00."


def test_a_record_of_no_kind_gets_the_phrases_that_are_true_of_every_record():
    book = SHOP.replace('["It <does>"]', '["It <does>", "The {name} is sold by {brand}"]')
    row = row_of(book, {"name": "Ant", "category": "sofa", "brand": "Okuda", "price": 3})
    assert (row.description, row.issues) == ("The Ant is sold by Okuda.", ["no_kind:sofa"])


def test_the_date_decides_what_is_past(tmp_path):
    (tmp_path / "shop.toml").write_text(SHOP)
    for day, verb in (date(2031, 5, 31), "comes"), ("2031-06-01", "came"):
        [row] = treeplan.load(tmp_path / "shop.toml", date=day).describe([SHOE | {"released": "2031-06-01"}])
        assert row.description.endswith(f"It {verb} out on 1 June 2031.")


def test_a_folder_is_one_phrasebook(tmp_path):
    top, laptop = SHOP.split("[kinds.laptop]")
    (tmp_path / "kinds").mkdir()
    (tmp_path / "shop.toml").write_text(top)
    (tmp_path / "kinds/all.toml").write_text("[kinds.laptop]" + laptop)
    (tmp_path / "_old.toml").write_text("not TOML")
    assert treeplan.load(tmp_path).describe([SHOE])[0].description == "The Trail is a shoe."
    (tmp_path / "kinds/all.toml").write_text("[kinds.laptop]" + laptop.replace("released|year", "released|yaer"))
    with pytest.raises(UsageError, match=r"all\.toml, line 6: .*yaer"):
        treeplan.load(tmp_path)


def test_a_phrasebook_gives_variants_without_a_network(tmp_path):
    (tmp_path / "shop.toml").write_text(SHOP)
    rows = treeplan.load(tmp_path / "shop.toml").variants(SHOE | {"weight": 3, "price": 4, "colours": "red"}, 3)
    assert len({row.description for row in rows}) == 3


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("weight < 1.5", "weight < heavy", "line 31: weight is of type quantity, and 'heavy' is not"),
        ("weight < 1.5", "weight", 'line 31: "weight" is no test'),
        ("weight < 1.5", "weight < 1 or size > 3", "line 31: .* more than one thing"),
        ('if = "stock = 0"', 'lacks = ["shelf"]', 'line 22: "shelf" is tested, and is no key'),
        ('if = "stock = 0"', 'unless = { stok = 0 }', 'line 22: there is no key "stok"'),
        ('if = "stock = 0"', 'when = { stock = "<1" }', 'line 22: .*\n.*if = "stock <1"'),
        ("released is past", "weight is past", "line 41: weight is tested for past, and is no date"),
        ('extends = "product"\nmatch = "shoe"', 'extends = "prodcut"\nmatch = "shoe"', "line 35: .*\nDid you mean product"),
        ('match = "shoe"', 'match = "Laptop"', "line 36: .* matched by laptop too"),
        ('match = "shoe"', "", "no record can be of the kind shoe"),
        ("[kinds.product]", '[kinds.product]\nextends = "shoe"', "extends itself"),
        ('kind = "category"', "", "no key says which kind"),
        ('"EUR", min', '"€", min', 'line 9: currency is "€"'),
        ('type = "count" }', 'type = "integer" }', "line 13: .*\nWrite one of text, name"),
        ('type = "count" }', 'unit = "kg" }', "line 13: stock is of type text, which has no unit"),
        ("en-GB", "english", "line 2: there is no locale"),
        ("costs {price}", "costs <cost>", "line 20: .* names no part"),
        ("format = 2\n", "", "belongs to format 2.\nWrite format = 2"),
    ],
)  # fmt: skip
def test_a_mistake_is_refused_on_load(old, new, message):
    assert old in SHOP
    with pytest.raises(UsageError, match=message):
        engine_of(SHOP.replace(old, new, 1))


@pytest.mark.slow
def test_a_phrasebook_needs_neither_torch_nor_ray(tmp_path):
    (tmp_path / "shop.toml").write_text(SHOP)
    program = """if True:
        import sys, treeplan
        from treeplan.cli.app import main
        treeplan.load("shop.toml").describe([{"name": "Trail", "category": "shoe"}])
        for command in "describe", "explain":
            main([command, "--model", "shop.toml", "name=Trail", "category=shoe"])
        assert not {"torch", "ray"} & sys.modules.keys()"""
    done = subprocess.run([sys.executable, "-c", program], cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 0 and "The Trail is a shoe." in done.stdout, done.stderr


def test_a_key_like_a_declared_one_is_a_slip_only_if_no_phrase_has_that():
    file = 'format = 2\nsubject = "name"\nkeys.height = { type = "number" }\nsentences = ["{name} weighs {weight}"]\n'
    with pytest.raises(UsageError, match='Did you mean "height"'):
        engine_of(file)
    [row] = engine_of(file.replace('"]', '[ at {height} cm]"]')).describe_values([{"name": "Ola", "weight": "2 kg"}])
    assert row.description == "Ola weighs 2 kg."
