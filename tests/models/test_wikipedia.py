"""The packaged phrasebook for Wikipedia, on made-up infoboxes: one for each way in which a lead goes false."""

# ruff: noqa: E501

import os
import re
from datetime import date
from pathlib import Path

import pytest

import treeplan
from tests.pipelines.generate.nights import run, write
from treeplan.cli.app import main
from treeplan.cli.demo import _leads
from treeplan.demo.infoboxes import INFOBOXES
from treeplan.phrases.file import parse_phrasebook
from treeplan.phrases.source import Source
from treeplan.pipelines.generate.summary import summarise

PHRASES = str(Path(treeplan.__file__).parent / "models/wikipedia/phrases")
AGE, BORN = "{{birth date and age|1990|4|9|df=y}}", "{{birth date|1950|4|9}}"


@pytest.fixture(scope="module")
def model():
    return treeplan.load(PHRASES, date=date(2026, 3, 1))


def box(template, title, **values):
    return {"page_title": title, "page_template": f"Infobox {template}", **values}


def person(**values):
    return box("person", "Mira Voss (painter)", occupation="Painter", **values)


def footballer(**values):
    return box("football biography", "Ole Brandt", birth_date=AGE, position="[[Midfielder]]", **values)


def taxon(title, **values):
    ranks = {"regnum": "[[Animal]]ia", "classis": "[[Bird|Aves]]", "familia": "[[Ormidae]]", "genus": "''Ormus''"}
    return {"page_title": title, "page_template": "Taxobox", "binomial": "''Ormus kelbyi''", **ranks, **values}


FILM = {"director": "Ines Calloway", "released": "{{film date|1984|3|16}}"}
VILLAGE = {"settlement_type": "Village", "subdivision_name": "{{POL}}"}

LEADS = {
    "an age template is a sign of life": (person(birth_date=AGE), "Mira Voss (born 9 April 1990) is a painter."),
    "a death in a comment is none": (
        person(birth_date=AGE, death_date="<!-- {{death date and age|YYYY|MM|DD|1990|4|9}} -->"),
        "Mira Voss (born 9 April 1990) is a painter.",
    ),
    "nor is an empty template": (
        person(birth_date=AGE, death_date="{{death date and age|||}}"),
        "Mira Voss (born 9 April 1990) is a painter.",
    ),
    "no date of death is not life": (person(birth_date=BORN), "Mira Voss, a painter, was born on 9 April 1950."),
    "a death that does not parse": (
        person(birth_date=AGE, death_date="2019 or 2020", birth_place="Orm"),
        "Mira Voss was a painter. Voss was born in Orm.",
    ),
    "an age template for a birth in 1850": (
        person(birth_date="{{birth date and age|1850|4|9}}"),
        "Mira Voss (born 9 April 1850) was a painter.",
    ),
    "no nationality from a birthplace": (
        person(birth_date=AGE, birth_place="[[Netherlands]]"),
        "Mira Voss (born 9 April 1990) is a painter. Voss was born in the Netherlands.",
    ),
    "a family name that stands first": (
        box("person", "Wang Meilin", occupation="Poet", birth_date=AGE, birth_place="Suzhou"),
        "Wang Meilin (born 9 April 1990 in Suzhou) is a poet.",
    ),
    "no role from a party": (
        box("person", "Mira Voss", birth_date=BORN, birth_place="Aarhus", death_date="2001", party="Green Party"),
        "Mira Voss was born on 9 April 1950 in Aarhus, and died in 2001.",
    ),
    "a present club": (
        footballer(currentclub="[[Orm IF]]"),
        "Ole Brandt (born 9 April 1990) is a footballer who plays as a midfielder for Orm IF.",
    ),
    "alive is not active": (footballer(), "Ole Brandt (born 9 April 1990) has played football as a midfielder."),
    "a manager's club": (
        footballer(currentclub="[[Orm IF]] (manager)", managerclubs1="[[Orm IF]]"),
        "Ole Brandt (born 9 April 1990) has played football as a midfielder.",
    ),
    "a manager who never played": (
        box("football biography", "Ole Brandt", birth_date=AGE, birth_place="Orm", managerclubs1="[[Orm IF]]"),
        "Ole Brandt, a football manager, was born on 9 April 1990 in Orm.",
    ),
    "one place for birth and death": (
        person(birth_date=BORN, death_date="2001", birth_place="Orm", death_place="[[Orm]]"),
        "Mira Voss (9 April 1950 – 2001) was a painter. Voss was born in Orm.",
    ),
    "a district with a school's box": (
        box("school", "Orm School District", city="Kelby", established="1901"),
        "The Orm School District is a school district in Kelby. It was founded in 1901.",
    ),
    "a comma in the title's brackets": (
        box("person", "Mira Voss (painter, born 1990)", occupation="Painter", birth_date=AGE, birth_place="Orm"),
        "Mira Voss (born 9 April 1990) is a painter. Voss was born in Orm.",
    ),
    "a cancelled aircraft": (
        box("aircraft", "Orm X-1", manufacturer="Kelby Aviation", first_flight="1948", status="Cancelled"),
        "The Orm X-1 was an aircraft made by Kelby Aviation. It first flew in 1948.",
    ),
    "nobody is named twice": (
        box(
            "film",
            "Low Tide",
            released="1984",
            director="Ann Lee",
            writer="Ann Lee",
            producer="Ann Lee<br>Bo Lund",
            starring="Ida Berg",
        ),
        "Low Tide is a 1984 film written and directed by Ann Lee. It stars Ida Berg.",
    ),
    "a club with no game played": (
        footballer(currentclub="Kelby FC", clubs1="Orm IF", caps1="0"),
        "Ole Brandt (born 9 April 1990) is a footballer who plays as a midfielder for Kelby FC.",
    ),
    "a ground with its address": (
        box("football club", "Orm IF", founded="1905", ground="[[Mill Park]], Mill Road, Orm, England"),
        "Orm IF is a football club. It was founded in 1905 and plays its home games at Mill Park.",
    ),
    "numbered keys belong together": (
        box("officeholder", "Ann Ek", birth_date=BORN, office="Mayor of Orm", term_start2="1990", term_end2="1994"),
        "Ann Ek (born 9 April 1950) served as Mayor of Orm.",
    ),
    "a plural name": (
        box(
            "musical artist",
            "The Orm Bells",
            current_members="{{ubl|Ann Ek|Bo Lee}}",
            origin="Leeds",
            years_active="1999–present",
        ),
        "The Orm Bells are a band from Leeds. The group has been active since 1999 and consists of Ann Ek and Bo Lee.",
    ),
    "no nationality from a language, and no qualified writer": (
        box("film", "Salt (1984 film)", language="English", writer="Ann Ek (novel)<br>Bo Lee", **FILM),
        "Salt is a 1984 film directed by Ines Calloway.",
    ),
    "the earliest release": (
        box("album", "Salt", type="studio", artist="Ann Ek", released="4 May 1990 (US)<br>March 2, 1990 (UK)"),
        "Salt is a studio album by Ann Ek. It was released on 2 March 1990.",
    ),
    "a release to come": (
        box("album", "Salt", type="studio", artist="Ann Ek", released="{{start date|2026|9|1}}"),
        "Salt is a studio album by Ann Ek.",
    ),
    "a bracket that is part of a title": (
        box("song", "Stay (Far Away)", artist="Ann Ek", album="[[Salt (album)|Salt]]"),
        '"Stay (Far Away)" is a song by Ann Ek, from the album Salt.',
    ),
    "a number that counts something else": (
        box("television episode", "Pilot (Orm Bay)", series="[[Orm Bay]]", season="3", episode="64"),
        '"Pilot" is an episode of the third season of the television series Orm Bay.',
    ),
    "a label that leans on the layout": (
        box("settlement", "Orm, Lublin Voivodeship", subdivision_name1="[[Lublin Voivodeship|Lublin]]", **VILLAGE),
        "Orm is a village in Lublin Voivodeship, Poland.",
    ),
    "a road's box covers one state": (
        box("road", "U.S. Route 950 in Utah", state="UT", type="US", length_mi="33.5"),
        "U.S. Route 950 is a highway that runs for 33.5 miles in Utah.",
    ),
    "a species": (taxon("Red ormbird"), "The red ormbird (Ormus kelbyi) is a species of bird in the family Ormidae."),
    "a genus with a species' box": (
        taxon("Ormus", binomial_authority="Ek, 1850"),
        "Ormus is a genus of birds in the family Ormidae.",
    ),
    "today's box for a species": (
        {
            "page_title": "Ormus kelbyi",
            "page_template": "Speciesbox",
            "taxon": "Ormus kelbyi",
            "authority": "(Ek, 1850)",
        },
        "Ormus kelbyi is a species in the genus Ormus. It was described by Ek in 1850.",
    ),
    "a town that is named like a building": (
        person(birth_date=AGE, birth_place="[[New Castle, Delaware]]"),
        "Mira Voss (born 9 April 1990) is a painter. Voss was born in New Castle, Delaware.",
    ),
    "a count keeps its year": (
        box("school", "Orm School", city="Kelby", enrollment="1,000 (1995)"),
        "Orm School is a school in Kelby. It had 1,000 students in 1995.",
    ),
    "a division is no subsidiary": (
        box("company", "Orm", type="[[Division (business)|Division]]", location="Leeds", parent="Kelby Motors"),
        "Orm is a company based in Leeds. It is a division of Kelby Motors.",
    ),
    "a term in one district of several": (
        box("congressman", "Bo Lind", birth_date=AGE, state="Ohio", district="17th", term_start="2023", state2="Ohio"),
        "Bo Lind (born 9 April 1990) is a politician who has served as a member of the United States House of Representatives from Ohio.",
    ),
    "a bracket that is part of the name": (
        box("automobile", "Orm Vela (V50)", manufacturer="Orm", production="2011–2017"),
        "The Orm Vela (V50) is a motor vehicle made by Orm. It was produced from 2011 to 2017.",
    ),
    "a closed station has no platforms": (
        box("station", "Orm Road", status="Disused", borough="Kelby", platforms="2", years="1847", events="Opened"),
        "Orm Road was a station in Kelby. It opened in 1847.",
    ),
    "the year of filming is not the film's": (
        box("film", "Salt", director="Ines Calloway", starring="Bo Lee", released="1985 (filmed in 1983)"),
        "Salt is a film directed by Ines Calloway. It stars Bo Lee.",
    ),
    "a company that is gone": (
        box(
            "company",
            "Orm Steel",
            founded="{{start date and age|1895}}",
            defunct="1971",
            hq_location="1 Mill St., [[Leeds]], UK",
        ),
        "Orm Steel was a company based in Leeds. It was founded in 1895.",
    ),
}

HELD = {
    "a crash with an aircraft's box": (box("aircraft", "Orm Air Flight 5", manufacturer="Orm", fatalities="12"), "wrong_kind:fatalities"),
    "a franchise with a film's box": (box("film", "Salt (franchise)", **FILM), "wrong_kind:page_title"),
    "a box about another thing": (box("film", "Ines Calloway", name="Salt", **FILM), "wrong_kind:name"),
    "a crime with a person's box": (person(birth_date=BORN) | {"page_title": "Murder of Mira Voss"}, "wrong_kind:page_title"),
    "a singer with a band's keys": (box("musical artist", "Ann Ek", background="solo_singer", past_members="Bo Lee", origin="Leeds", years_active="1999–present"), "no_opening"),
    "a missing person": (person(birth_date=AGE, disappeared_date="2019"), "wrong_kind:disappeared_date"),
    "a game that never came out": (box("video game", "Salt", developer="Orm", publisher="Kelby", released="Cancelled"), "wrong_kind:released"),
    "a planned power station": (box("power station", "Orm Solar Park", location="Kelby", owner="Orm", status="P"), "wrong_kind:status"),
    "a title that nobody won": (box("football league season", "2019–20 Orm League", winners="Not awarded", matches="232"), "no_opening"),
    "a law with an agency's box": (box("government agency", "Orm water supply law", headquarters="Leeds", formed="2006"), "wrong_kind:page_title"),
    "a power station that is only consented": (box("power station", "Orm Wind Farm", location="Kelby", owner="Orm", status="Consented"), "wrong_kind:status"),
    "a magazine that folded": (box("magazine", "Orm Review", frequency="Folded", founded="2005", company="Kelby"), "no_opening"),
    "a franchise with no bracket": (box("film", "Salt franchise", **FILM), "wrong_kind:page_title"),
    "one fact": (box("film", "Salt", director="Ines Calloway"), "thin"),
    "no fact": (box("person", "Mira Voss", spouse="Bo Lee"), "no_opening"),
    "another template": (box("knot", "Orm hitch"), "no_kind:knot"),
}  # fmt: skip


@pytest.mark.parametrize(("record", "lead"), LEADS.values(), ids=LEADS)
def test_the_lead(model, record, lead):
    [row] = model.describe([record])
    assert row.description == lead
    assert not model.check(record, lead)


@pytest.mark.parametrize(("record", "issue"), HELD.values(), ids=HELD)
def test_a_held_row_says_why(model, record, issue):
    [row] = model.describe([record])
    assert row.status == "held" and issue in row.issues


def test_a_cell_that_several_keys_read_is_noted_once_and_only_if_it_goes_unsaid(model):
    species = taxon("Ormus kelbyi", binomial_authority="Ek (in part)")
    village = box("settlement", "Orm", subdivision_name1="Lublin", **VILLAGE)
    noted, whole = model.describe([species, village])
    assert noted.issues.count("invalid:binomial_authority") == noted.issues.count("unsaid:genus") == 1
    assert not whole.issues


def test_short_descriptions(model):
    shorts = [row.texts["short"] for row in model.describe(INFOBOXES)]
    assert shorts == [
        "Danish painter (1901–1980)",
        "1984 film by Ines Calloway",
        "Village in Ohio, United States",
        None,
    ]


def test_every_key_is_declared_for_the_kind_that_uses_it():
    """One that only another kind declares would be read as any text, from a column of its own name."""
    book = parse_phrasebook(Source.read(PHRASES))
    loose = {
        (kind.name, key.name)
        for kind in book.all_kinds
        for key in kind.keys.values()
        if key.type == "text" and not (key.pattern or key.sources)
    }
    assert not loose


@pytest.mark.parametrize("copy", ["leads.toml", "leads/"])
def test_a_copy_is_a_model(tmp_path, model, copy):
    main(["phrases", "--model", "wikipedia", "--output", f"{tmp_path}/{copy}"])
    assert treeplan.load(f"{tmp_path}/{copy}").describe(INFOBOXES)[1].spans == model.describe(INFOBOXES)[1].spans


def test_a_copied_folder_keeps_its_comments_and_its_edits(tmp_path):
    main(command := ["phrases", "--model", "wikipedia", "--output", f"{tmp_path}/"])
    assert (tmp_path / "words/names.toml").read_text().startswith("# Which names")
    (tmp_path / "people.toml").write_text("# Mine")
    with pytest.raises(SystemExit):
        main(command)
    assert (tmp_path / "people.toml").read_text() == "# Mine"


def test_the_demo_shows_leads():
    assert [shown.rpartition("-> ")[2][:24] for shown in _leads()][2:] == [
        "Orm Creek is a village i",
        "held: no_kind:instrument",
    ]


@pytest.mark.slow
def test_a_night_names_the_templates_with_no_kind(tmp_path):
    rows = [
        {"id": number, "attributes": [{"key": key, "value": value} for key, value in each.items()]}
        for number, each in enumerate(INFOBOXES)
    ]
    manifest = run("wikipedia", write(tmp_path / "pages/part-0.parquet", rows).parent, tmp_path / "leads")
    assert manifest.counts.ok == 3
    assert "match no kind (no_kind): instrument (1)." in summarise(manifest, "leads")


@pytest.mark.slow
@pytest.mark.skipif(not os.environ.get("TREEPLAN_DATA"), reason="needs the public exports, under TREEPLAN_DATA")
def test_real_exports_give_clean_leads(tmp_path, model):
    import pyarrow.parquet as pq

    exports = [f"{os.environ['TREEPLAN_DATA']}/wikipedia/{name}.xml.bz2" for name in ("dump-2016", "export-2021")]
    for number, export in enumerate(exports):
        main(["prepare", "wikipedia", export, str(tmp_path / str(number))])
    rows = pq.read_table(sorted(tmp_path.glob("*/*.parquet")))["attributes"].to_pylist()
    leads = [row.description for row in model.describe([{each["key"]: each["value"] for each in row} for row in rows])]
    assert sum(map(bool, leads)) > 0.7 * len(leads)
    assert not [lead for lead in leads if lead and re.search(r"[][{}<>|]|''", lead)]
