import random
from collections import Counter

import mwparserfromhell
import pytest

from treeplan.tables.wikipedia.export import Page
from treeplan.tables.wikipedia.rows import page_rows
from treeplan.tables.wikipedia.wikitext import split


def row(wikitext):
    return next(page_rows([Page(7, "Mira Voss", True, False, wikitext, "")], Counter()), None)


def box(wikitext):
    found = row(wikitext)
    if found is None:
        return None
    title, template, *values = ((each["key"], each["value"]) for each in found["attributes"])
    assert (title, template[0]) == (("page_title", "Mira Voss"), "page_template")
    return template[1], dict(values)


def test_values_stay_raw_and_empty_ones_are_left_out():
    born = "{{birth date|1901|4|9}}<ref name=a>x | y=z }}</ref><!-- a | b -->"
    wikitext = f"""{{{{Infobox artist
        | born = {born}
        | died = <!-- {{{{death date|YYYY}}}} -->
        <!-- | spouse = Nobody -->
        | field = Sculpture | field = [[Oil painting|Oils]]
        | motto = a=b<ref name=a /> | height =
        | Page title = Someone else
        }}}}"""
    values = {"born": born, "field": "[[Oil painting|Oils]]", "motto": "a=b<ref name=a />"}
    assert box(wikitext) == ("Infobox artist", values)


@pytest.mark.parametrize("name", ["infobox_artist", " Template:Infobox  artist\n", "Infobox artist <!-- a | b -->"])
def test_a_template_has_one_spelling(name):
    assert box(f"{{{{{name}|a=b}}}}") == ("Infobox artist", {"a": "b"})


SHIP = "{|{{Infobox ship begin}}{{Infobox ship career|name=Ebb|launched=1901}}"
BOXES = {
    "{{About|x}}{{Speciesbox|genus=Vossia}}": ("Speciesbox", {"genus": "Vossia"}),
    "{{Geobox|River|name=Ebb}}": ("Geobox", {"1": "River", "name": "Ebb"}),
    "{{stack|{{Album infobox|a=b}}}}": ("Album infobox", {"a": "b"}),
    "{{Infobox Korean name|a=b}}{{Infobox person|c=d}}": ("Infobox person", {"c": "d"}),
    "{{Infobox writer|a=b}}{{Infobox book|c=d}}": ("Infobox writer", {"a": "b"}),
    "{{Infobox person|a=[[b|died=1980}}": ("Infobox person", {"a": "[[b", "died": "1980"}),
    "<!--\n==Old==\n-->{{Infobox person|a=b}}": ("Infobox person", {"a": "b"}),
    "Text.\n== Works ==\n{{Infobox book|a=b}}": None,
    "Text.\n= Works =\n{{Infobox book|a=b}}": None,
    "<!-- {{Infobox book|a=b}} --><nowiki>{{Infobox book|a=b}}</nowiki>{{Infobox requested}}": None,
    "{{Infobox person|died=1980|module={{Infobox chef|embed=yes|style=Thai}}": None,
    "{{Infobox person|name=Mira|style=|module={{Infobox chef|embed=yes|name=M|style=Thai}}}}": (
        "Infobox person",
        {"name": "Mira", "Infobox chef.name": "M", "style": "Thai"},
    ),
    "{{Infobox church|Built=1901|x=y {{Infobox NRHP|child=yes|built=1850|architect=Voss}}}}": (
        "Infobox church",
        {"Built": "1901", "x": "y", "Infobox NRHP.built": "1850", "Infobox NRHP.architect": "Voss"},
    ),
    "{{Infobox officeholder|office=Mayor|module={{Infobox bishop|term_end=1950}}}}": (
        "Infobox officeholder",
        {"office": "Mayor", "Infobox bishop.term_end": "1950"},
    ),
    "{{Infobox party|seats={{Infobox party/seats|3|9}}}}": ("Infobox party", {"seats": "{{Infobox party/seats|3|9}}"}),
    "{{Chembox|Section1={{Chembox Properties|Formula=X}}}}": ("Chembox", {"Formula": "X"}),
    SHIP + "{{Infobox ship career|sunk=1940}}{{Infobox NRHP|a=b}}{{Infobox ship characteristics|type=Tug}}\n|}": (
        "Infobox ship begin",
        {"name": "Ebb", "launched": "1901", "Infobox ship career 2.sunk": "1940", "type": "Tug"},
    ),
    SHIP + "{{Infobox ship begin}}{{Infobox ship characteristics|type=Tug}}": (
        "Infobox ship begin",
        {"name": "Ebb", "launched": "1901"},
    ),
    "{{Infobox aircraft begin|name=E1}}{{Infobox aircraft engine|type=Radial}}": (
        "Infobox aircraft engine",
        {"name": "E1", "type": "Radial"},
    ),
}


@pytest.mark.parametrize("wikitext", BOXES)
def test_which_box_is_the_pages_and_what_joins_it(wikitext):
    assert box(wikitext) == BOXES[wikitext]


TEXTS = {
    "'''Mira''' ({{IPAc-en|m|i}}<ref>A.</ref> ; born {{birth date|1901|04|09|df=y}}) is a [[Denmark|Danish]] [[poet]]"
    "ess.{{sfn|A|1}}\nShe paints.\n\nMore.": "Mira (born 9 April 1901) is a Danish poetess. She paints.",
    "Mira (pronounced {{IPA|m}}, {{respell|M}}) ({{birth date|1901|4|9}}{{snd}}1980) ran.": (
        "Mira (April 9, 1901 – 1980) ran."
    ),
    "Ebb is {{convert|1200|km2|sqmi}}, {{cvt|3|to|4|m|0}} deep and {{convert|5|ft|6|in}}&nbsp;wide.": (
        "Ebb is 1,200 km², 3 to 4 m deep and 5 ft 6 in wide."
    ),
    "{{nihongo|'''Ebb'''|潮|Shio}} ({{lang-da|Ebbe}}; {{lang|fr|jusant}}) is ''Voss''{{'s}} book.": (
        "Ebb (潮, Shio) (Danish: Ebbe; jusant) is Voss's book."
    ),
    ":''For the tide, see Ebb.''\n''Not the film of that name.''\n[[File:A.png|thumb|A [[b]] c d]]__NOTOC__\n"
    "{|\n|A cell\nof three words\n|}''Ebb'' is the sequel to ''Flow''.": "Ebb is the sequel to Flow.",
    "{|{{Infobox ship image}}\nEbb was a tug<br/>of\n<!-- x -->\n{{formatnum:{{nowrap|1200}}}} tons.": (
        "Ebb was a tug of 1,200 tons."
    ),
    "Ebb is a [http://example.org village] of <5 homes.[[Category:Villages]]": "Ebb is a village of <5 homes.",
    "Ebb is a village.{{cn}} It lies in the {{unknown|x}}. It is old.": "Ebb is a village.",
    "Mira J. Voss plays for {{unknown|x}}.": None,
    "Ebb is a [[village.": None,
    "* A list of things\n==History==\nEbb is very old.": None,
}


@pytest.mark.parametrize("wikitext", TEXTS)
def test_the_first_paragraph_as_plain_text(wikitext):
    assert row("{{Infobox person|a=b}}\n" + wikitext)["text"] == TEXTS[wikitext]


@pytest.mark.parametrize(
    ("opening", "closing"),
    [("{{nowrap|", "}}"), ("{{a|", ""), ("[[a|", "]]"), ("[[a|[http://b ", ""), ("<b><ref>", ""), ("{|\n", "")],
)
@pytest.mark.parametrize("depth", [500, 10_000])
def test_deep_or_open_markup_does_not_harm_the_box(opening, closing, depth):
    assert box("{{Infobox person|a=b}}\nIt is a " + opening * depth + closing * depth) == ("Infobox person", {"a": "b"})


def test_boxes_nested_without_end_stay_a_value():
    assert box("{{Infobox a|b=c|module=" * 5000 + "}}" * 5000)[1]["b"] == "c"


def test_sound_templates_split_as_mwparserfromhell_splits_them():
    chance = random.Random(0)

    def value(depth):
        simple = ["a", " b\n", "[[c|d=e]]", "<ref>f|g=h</ref>", "<!--|}}-->", "<nowiki>|}}</nowiki>", "<ref name=i/>"]
        return "".join(
            template(depth + 1) if depth < 3 and chance.random() < 0.2 else chance.choice(simple) for _ in range(3)
        )

    def template(depth):
        return "{{T" + "".join(f"|{chance.choice(['', 'j=', ' k = '])}{value(depth)}" for _ in range(3)) + "}}"

    for _ in range(50):
        _, ours, _ = split(wikitext := template(0))
        theirs = mwparserfromhell.parse(wikitext).get(0).params
        assert {key: each.strip() for key, each in ours.values.items()} == {
            str(each.name).strip(): str(each.value).strip() for each in theirs
        }
