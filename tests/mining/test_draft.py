import csv
import io
import os
import random
import re
from pathlib import Path

import pytest

from tests.mining.tables import records_in, records_of
from treeplan.errors import UsageError
from treeplan.mining.draft import draft
from treeplan.mining.draft.knowledge import domains, listed
from treeplan.opening import open_engine
from treeplan.phrases.book import as_tuple
from treeplan.phrases.source import Source
from treeplan.phrases.syntax import slot_names
from treeplan.records.infobox import canonical_key


def rows(table):
    return list(csv.DictReader(io.StringIO(table.strip()), delimiter=";"))


def texts(table, later=None, **settings):
    """In the first wording of each line."""
    table = rows(table) if isinstance(table, str) else table
    toml = draft(records_of(table), **settings).toml.replace("vary = true", "")
    return [row.description for row in open_engine(Source.of(toml)).describe_values(later or table)]


@pytest.mark.parametrize(
    ("table", "text"),
    [
        (
            "sku;productName;product_type;brand;seat_height_cm;Weight (kg);price_eur;num_drawers;frame_material\n"
            "A-1;Lina;Dining Chair;Oakline;46;5.5;129.5;0;Oak",
            "Lina is a dining chair from Oakline. It has no drawers, has a seat height of 46 cm, and weighs 5.5 kg. "
            "It costs €129.50. Its frame material is oak.",
        ),
        (
            "Hotel Name;City;Country;Stars;Rooms;Free WiFi;Pets Allowed\n"
            "Dune;Windhoek;NA;4;1;Yes;No\nAsh;Ayr;GB;3;9;No;No",
            "Dune is a 4-star hotel in Windhoek, Namibia. It has 1 room and free Wi-Fi, and does not allow pets.",
        ),
        (
            "Lighthouse;Region;Year first lit;Focal height (m)\nCape Ash;Otago;1870;76",
            "Cape Ash is a lighthouse in Otago. It was first lit in 1870 and has a focal height of 76 m.",
        ),
        (
            "title;authors;isbn13;language_code;num_pages\nTides;Ada Brenk, Ivo Stroud;9780000000002;fre;320",
            "Tides is a book by Ada Brenk and Ivo Stroud. It is available in French and has 320 pages.",
        ),
        (
            "job_id;title;company;employment_type;salary_min;salary_max;currency\n1;Nurse;Acme;PART_TIME;30000;35000;GBP",
            "Nurse is a part-time position at Acme. It offers a salary from 30,000 GBP to 35,000 GBP.",
        ),
        (
            "name;suv;all_wheel;ncyl;horsepwr;city_mpg;hwy_mpg\nRover X;TRUE;TRUE;6;210;17;22",
            "Rover X is an SUV. It has 6 cylinders and all-wheel drive, and produces 210 hp. "
            "It gets 17 mpg in the city and 22 mpg on the highway.",
        ),
        (
            [
                {
                    "title": "Breeze",
                    "brand": {"name": "Norvik", "country": "Peru"},
                    "seller": {"rating": 4.1},
                    "price": {"amount": 24.9, "currency": "EUR"},
                    "variants": [{"color": "Red", "price": 10}, {"color": "Blue", "price": 12}],
                    "specs": {"Weight": "171 g (6.03 oz)", "Noise level": "40 dB"},
                }
            ],
            "Breeze is sold under the Norvik brand, has a noise level of 40 dB, and weighs 171 g. It costs 24.90 EUR.",
        ),
    ],
)
def test_a_draft_reads_well_with_no_edit(table, text):
    assert texts(table)[0] == text


def test_a_spec_sheet_has_headings_in_its_names_and_asides_in_its_values():
    table = """
name;Body Weight;Body Build;Platform OS;Platform CPU;Misc Colors;Misc SAR;RAM size;Display Type
Juna;190 g (6.70 oz);Glass;Tarn 4, upgradable;Octa-core (8x2 GHz);Black, Red;0.4;4GB RAM;OLED, 90Hz
Teal;90 g, 95 g;Tin;;;;;512MB RAM;TFT
"""
    assert texts(table) == [
        "Juna has 4 GB of memory and an octa-core processor, and runs Tarn 4. It comes in black and red and weighs "
        "190 g. Its display type is OLED.",
        "Teal has 512 MB of memory. Its display type is TFT.",
    ]


def test_what_no_text_should_state_is_off_with_its_reason():
    table = rows(
        "index;sku;name;brand;unit_cost;gross_margin;seller;tel;photo;link;description;updated_at;x1;weight;price;day\n"
        "0;A-1;Lina;Oakline;61.25;0.37;zed@b.example;555 0101;a.jpg;https://a.example;Nice.;2020-01-01;7;5;9;Mon"
    )
    found = draft(records_of(table), partitions=["day"])
    assert {key: off.reason for key, off in found.off.items()} == {
        **dict.fromkeys(["unitcost", "grossmargin", "seller", "tel"], "private"),
        "index": "row number",
        "sku": "code",
        "photo": "file name",
        "link": "address",
        "description": "prose",
        "updatedat": "bookkeeping",
        "x1": "not understood",
        "weight": "unit",
        "price": "unit",
        "day": "partition",
    }
    assert found.private == {"unitcost", "grossmargin", "seller", "tel"}
    assert not re.search("61.25|0.37|zed@|0101", found.toml)
    assert [each.partition(":")[0] for each in found.questions] == ["x1", "weight", "price"]
    assert all(each in found.toml.partition("format = 2")[0] for each in found.questions)
    assert texts(table, partitions=["day"]) == ["Lina is sold under the Oakline brand."]


def test_a_table_with_no_names_asks_for_its_subject():
    with pytest.raises(UsageError, match="seems to name its records"):
        texts("type;colour;pockets\ntent;red;1\nTENT;blue;2")
    assert texts("type;sku;pockets\ntent;A-1;1\nTENT;A-2;2")[1] == "A-2 is a tent. It has 2 pockets."


PEOPLE = """
First Name;Last Name;Sex;Job Title;Department;Salary;DOB;Hire Date;Status
Ada;Brenk;F;Senior Engineer;Research;81000;1980-02-03;2019-03-04;Active
Ivo;Stroud;M;Analyst;Sales;99000;1975-01-01;2012-07-01;Terminated
Kim;Lee;X;HR Analyst;People;50000;1995-01-01;;Active
"""


def test_people_get_their_pronoun_and_tense_from_the_record_alone():
    assert texts(PEOPLE) == [
        "Ada Brenk is a senior engineer. She works in the Research department and joined on March 4, 2019.",
        "Ivo Stroud was an analyst. He joined on July 1, 2012.",
        "Kim Lee is an HR analyst and works in the People department.",
    ]
    assert draft(records_of(rows(PEOPLE))).private == {"salary", "dob"}


@pytest.mark.parametrize(
    "table",
    [
        "name;price_usd;rating;city;hair_colour\nSarah Quill;40;4.8;Leeds;Red\nDavid Orme;35;4.5;York;Black",
        "name;height_cm;weight_kg;eye_colour;designer;material\nXu Qing;170;60;Brown;A;B",
        "name;age;gender;city;height_cm;rating;price_usd;brand\nXu Qing;31;;Leeds;170;4;5;Acme\nO;3;n;York;1;1;1;B",
    ],
)
def test_those_who_may_be_people_are_never_it(table):
    assert not re.search(r"\b(It|Its|He|She)\b", " ".join(texts(table)))


def test_a_column_that_only_one_kind_has_is_read_for_that_kind():
    table = "name;category;storage;vintage;abv\nJuna;laptop;1 TB;;\nRosa;wine;;2019;12.5\nBela;sofa;;;"
    assert list(draft(records_of(rows(table))).table["kinds"]) == ["device", "wine"]
    assert texts(table) == [
        "Juna is a laptop. It has 1 TB of storage.",
        "Rosa is a 2019 wine. It has 12.5% alcohol by volume.",
        "Bela is a sofa.",
    ]


@pytest.mark.parametrize(
    ("table", "unsaid"),
    [
        ("name;category;brand\nTowel;Bed;A\nLamp;Kitchen;A\nRake;Garden;A", "is a bed"),
        ("name;brand;ratings\nMoss;A;4\nTeal;A;5", "4"),
        ("name;brand;room_number;door_number\nMoss;A;4;7", "4|7"),
        ("name;brand;discount_pct\nMoss;A;0.25", "25"),
        ("name;brand;weight\nMoss;A;3 cm", "3"),
        ("name;brand;released\nMoss;A;03/04/2019", "2019"),
        ("name;city;country\nMoss;Singapore;Singapore\nTeal;Ayr;Scotland", "Singapore.*Singapore"),
        ("title;isbn;author.birth_date;books_count\nTides;1;1961-04-09;272", "1961|272"),
        ("name;occupation;cause_of_death;city\nAda;poet;fever;Ayr", r"\bis\b"),
        ("name;occupation;born\nAda;poet;1790", r"\bis\b"),
        ("title;medium;artist;artist_role;date\nBed;oak;Ada Lee;after;1901\nCup;tin;Ivo Lee;painter;1902", "Ada"),
        ("title;medium;artist;date\nBed;oak;unknown Italian;1901\nCup;tin;Ivo Lee;1902", "unknown"),
        ("name;brand;sku;lens_type\nMoss;A;1;Zoom lens", "lens.*lens"),
    ],
)
def test_a_column_that_only_looks_familiar_is_not_said(table, unsaid):
    assert not re.search(unsaid, texts(table)[0])


def test_the_data_is_well_formed():
    for domain in domains().values():
        ids = {canonical_key(each.id) for each in domain.attributes}
        own = [each for each in domain.attributes if not domain.parent or each not in domain.parent.attributes]
        templates = [domain.table.opening, *(each for wordings in domain.table.parts.values() for each in wordings)]
        for attribute in own:
            assert len({each[0].isupper() for each in as_tuple(attribute.say)}) <= 1, attribute
            assert (attribute.type == "quantity") == bool(attribute.measure), attribute
            templates += [*as_tuple(attribute.say), attribute.several, attribute.future]
        assert {canonical_key(name) for each in templates for name in slot_names(each)} <= ids | {"", "label"}
        assert domain.is_a("thing") or not any(each.startswith("Its") for each in templates)


CELLS = [
    ["3", "12", "40"], ["2.5", "0", "-1"], ["yes", "no", ""], ["Oak", "Red Wine", "tent"], ["1999", "2004-05", "?"],
    ["$4", "$9.50", "N/A"], ["4 kg", "2 GB", "9 cm (3 in)"], ["Ada Lee, Ivo Lee", "a|b", "female"], ["DE", "NA", "US"],
    ['{x} "y" [z]', "<does>", "a = b or c"], ["1.250", "03/04/2019", "retired"],
]  # fmt: skip


@pytest.mark.parametrize("seed", range(40))
def test_any_table_gives_a_file_that_loads(seed):
    chance = random.Random(seed)
    domain = chance.choice([each for each in domains().values() if each.attributes])
    names = [chance.choice(each.names) for each in domain.attributes] + [*listed(domain.table.signs)]
    names = chance.sample(names, min(14, len(names))) + chance.sample(
        ["a {b}", "x is y", "c|d", "[q]", "$", "status"], 2
    )
    columns = {name: chance.choice(CELLS) for name in names}
    table = [{"name": f"Moss {row}"} | {name: chance.choice(own) for name, own in columns.items()} for row in "ABCDE"]
    assert all(text.startswith("Moss") for text in texts(table) if text)


@pytest.mark.skipif("TREEPLAN_DATA" not in os.environ, reason="needs the public tables")
@pytest.mark.parametrize("name", ["cars.csv", "wines.csv"])
def test_real_tables_get_three_facts_a_text(name):
    records = records_in(Path(os.environ["TREEPLAN_DATA"], "catalogues", name))
    found = list(open_engine(Source.of(draft(records).toml)).describe_values(records))
    assert {row.status for row in found} == {"ok"}
    assert sum(len(row.mentioned) - 1 for row in found) >= 3 * len(found)
