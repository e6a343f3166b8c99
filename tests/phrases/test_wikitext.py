"""Values in wikitext, and the constructs that untidy values call for."""

import random
import re

import pytest

from tests.phrases.books import engine_of, plainly

BOOK = """\
format = 2
locale = "en-GB"
subject = "name"
sentences = ["{name} <does>"]
does = [
  "stars {cast}", "was made by {makers}", "came out on {released}", "ran {ran}", "lies {place|at}", "is in {county}",
  "has {seats} seats", "is the {rank}", "is {alias|lower}", "is by {author|last}",
  { say = "is named alike", if = "label resembles {name}" }, { say = "has ended", if = "ended is present" },
]

[types]
names = { type = "name", split = [",", "\\n"] }

[keys]
cast = { type = "names" }
makers = { type = "names", skip = true, pattern = '[^()]+' }
released = { type = "date", pick = "earliest" }
ran = { type = "period" }
place = { type = "place", line_break = ", ", words = "places" }
county = { type = "place", links = "longer" }
seats = { type = "count", spelling = "1,234.5" }
ended = { type = "marker", pattern = '\\d' }
label = {}
rank = {}
alias = {}
author = {}

[words.places]
"Near ..." = { at = "near ..." }
"Isle of ..." = { at = "on the {value}", also = ["... Islands"] }
Bahamas = { at = "in the {value}", also = ["Netherlands"] }
"..." = { at = "in {value}" }

[templates]
plainlist = "{1}"
ubl = "{*}"
flagicon = ""
formatnum = "{1}"
releases = "{**}"
"start date" = ["{1}-{2}-{3}", "{1}-{2}-00", "{1}"]
"""


@pytest.mark.parametrize(
    ("key", "value", "said"),
    [
        ("cast", "{{Plainlist|\n* [[Ann Lee (actor)|Ann Lee]]\n*Bo Ek\n}}", "stars Ann Lee and Bo Ek"),
        ("cast", "<nowiki></nowiki>\n* Ann Lee\n* ''Bo Ek", "stars Ann Lee and Bo Ek"),
        ("cast", "{{ubl|Ann Lee<ref name=a>{{cite|x}}</ref>|[[Ek, Bo]]}}", "stars Ann Lee and Ek, Bo"),
        ("cast", "Ann Lee</br><small>Bo Ek<!-- <br>Cy Orr -->", "stars Ann Lee and Bo Ek"),
        ("cast", "[[Lee sisters|Ann Lee<br>Bo Lee]]", ""),
        ("cast", "[[Ann Lee|Ann<br>Lee]], Bo Ek]", ""),
        ("cast", "[[Ann Lee|Ann<br>Lee]]", "stars Ann Lee"),
        ("cast", "M*A*S*H", "stars M*A*S*H"),
        ("cast", "[[Ann Lee]] [[Bo Ek]]", ""),
        ("cast", "Ann Lee<br>{{mystery|Bo Ek}}", ""),
        ("makers", "Ann Lee<br>Bo Ek<br><small>(uncredited)</small>", "was made by Ann Lee"),
        ("released", "{{flagicon|UK}} [[9 May]] [[2008]] (UK)<br>March 2, 2008 (US)", "came out on 2 March 2008"),
        ("released", "'''Box 360'''<br>{{releases|EU=2009|JP=June 21, 2008}}", "came out on 21 June 2008"),
        ("released", "20–21 May 2002", "came out in May 2002"),
        ("released", "{{start date|2001|02}}", "came out in February 2001"),
        ("released", "1990s<br>2004", ""),
        ("released", "{{mystery}}<br>2004", ""),
        ("ran", "18-23 August 1945", "ran from 18 to 23 August 1945"),
        ("ran", "[[January 22]]&ndash;[[March 18]], [[1969]]", "ran from 22 January to 18 March 1969"),
        ("ran", "February 14–15, 1967", "ran from 14 to 15 February 1967"),
        ("ran", "July 1776 – July 1777", "ran from July 1776 to July 1777"),
        ("ran", "December 28 – January 3, 1970", ""),
        ("place", "[[Oslo]],<br />Norway", "lies in Oslo, Norway"),
        ("place", "Near [[Oslo]], Norway", "lies near Oslo, Norway"),
        ("place", "Isle of Orm, Norway", "lies on the Isle of Orm, Norway"),
        ("place", "Kelby, Orm Islands", "lies in Kelby, Orm Islands"),
        ("place", "[[Oslo]] [[Norway]]", ""),
        ("place", "Netherlands", "lies in the Netherlands"),
        ("county", "[[Orm County, Ohio|Orm]]", "is in Orm County"),
        ("county", "[[Gmina Orm|Orm]]", "is in Gmina Orm"),
        ("county", "[[Boroughs of Orm|Orm]]", "is in Orm"),
        ("label", "TJ", "is named alike"),
        ("released", "POSIX 1003.1", ""),
        ("seats", "{{formatnum:12400}}", "has 12,400 seats"),
        ("rank", "21<sup>st</sup>", "is the 21st"),
        ("rank", "10<sup>3</sup>", ""),
        ("alias", "Red kite", "is red kite"),
        ("author", "Ann B. Lee", "is by Lee"),
        ("label", "The Júna Story", "is named alike"),
        ("label", "The Mill", ""),
        ("ended", "{{end date|1999}}", "has ended"),
        ("ended", "no<!-- {{end date|1999}} -->", ""),
    ],
)
def test_a_value_is_said_rightly_or_not_at_all(key, value, said):
    assert plainly(BOOK, {"name": "The Juna", key: value}) == (said and f"The Juna {said}.")


PIECES = [
    *("Ann Lee", "Bo", ", ", " ", "1990", "<br>", "''", "[[Ann Lee]]", "[[Bo Ek (poet)|Bo]]", "[[File:X.png|20px]]"),
    *("{{ubl|Ann|Bo}}", "{{flagicon|UK}}", "{{start date|2001|2|3|df=y}}", "{{mystery}}", "&ndash;"),
]
BROKEN = ["[[", "]]", "{{", "}}", "<small>", "</ref>", "<!--", "|", "\n* ", "=", "''" + "'"]


def _texts(values):
    keys = ("cast", "released", "ran", "place", "rank")
    rows = engine_of(BOOK).describe_values([{"name": "Juna", key: value} for value in values for key in keys])
    return [row.description for row in rows]


def test_flat_wikitext_reads_as_the_parser_reads_it():
    rng = random.Random(0)
    values = ["".join(rng.choices(PIECES, k=rng.randint(1, 4))) for _ in range(200)]
    texts = _texts(values)
    assert any(texts) and texts == _texts(f"<span>{value}</span>" for value in values)


def test_no_markup_reaches_a_text():
    rng = random.Random(0)
    texts = _texts("".join(rng.choices(PIECES + BROKEN, k=rng.randint(1, 6))) for _ in range(300))
    assert any(texts) and not [text for text in texts if text and re.search(r"[][{}<>\x00-\x1f]|''", text)]
