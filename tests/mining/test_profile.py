import random
from decimal import Decimal

import pytest

import treeplan
from tests.mining.tables import records_of
from treeplan.mining.profile import profile
from treeplan.phrases.writing import to_toml


def column_of(cells, name="value", **others):
    rows = [
        {name: cell, "row": "a"} | {key: own[place] for key, own in others.items()} for place, cell in enumerate(cells)
    ]
    return next(each for each in profile(records_of(rows)).values() if each.name == name)


@pytest.fixture
def said(tmp_path):
    def said(column, cells):
        """What a file with the column's settings makes of each cell."""
        table = {"subject": "name", "sentences": ["{name}[ ={value}=]"], "keys": {"value": column.settings}}
        (tmp_path / "book.toml").write_text(to_toml(table), "utf-8")
        rows = treeplan.load(str(tmp_path / "book.toml")).describe([{"name": "A", "value": cell} for cell in cells])
        return [row.description.split("=")[1] if "=" in row.description else None for row in rows]

    return said


@pytest.mark.parametrize(
    ("cells", "later", "words"),
    [
        (["265,0", "12,5", "1.250,0"], ["1.250"], ["1,250"]),
        (["1.250", "0.75"], ["1.250"], ["1.25"]),
        (["950", "1,250", "12,400"], ["1,250"], ["1,250"]),
        (["1 250,5", "80"], ["2 000"], ["2,000"]),
        (["$1,250", "$9"], ["$1,250", "€3"], ["$1,250.00", None]),
        (["2.4 kg", "3 kg"], ["4", "500 g", "3 m"], ["4 kg", "500 g", None]),
        (["512 GB", "1 TB", "2 TB"], ["64 GB", "64"], ["64 GB", None]),
        (["5000 mAh", "4500 mAh"], ["3000mAh"], ["3,000 mAh"]),
        (["19.9", "45", "120.5"], ["25000", "-1", "0", "99999999"], ["25,000", None, None, None]),
        (["12", "40", "999", "31", "-1"], ["999", "-1", "998"], [None, None, "998"]),
        (["899", "999", "1299"], ["999"], ["999"]),
        (["-3.5", "0", "12"], ["-1", "0", "-999"], ["-1", "0", None]),
        (["0", "1", "4"], ["0"], ["0"]),
        (["0", "450", "120"], ["0"], [None]),
        (["03/04/2019", "25/12/2020"], ["03/04/2019"], ["April 3, 2019"]),
        (["03/04/2019", "12/25/2020"], ["03/04/2019"], ["March 4, 2019"]),
        (["1.4.2019", "24.12.2020"], ["1.4.2019"], ["April 1, 2019"]),
        (["2019-04-03", "2020-01-05", "1900-01-01"], ["1900-01-01", "2999-01-01"], [None, None]),
        (["1998.0", "2004.0"], ["2010.0"], ["2010"]),
        (["1985-1990", "2001–2004"], ["1999-2003"], ["from 1999 to 2003"]),
        (["Kelby", "Marden"], ["Q98765432", "https://a.example/1", "Ostra"], [None, None, "Ostra"]),
        (["DE", "NA", "PE"], ["NA", "N/A"], ["NA", None]),
        (["Norvik", "NA", "Tallis"], ["NA"], [None]),
        (["Oak", "Not specified", "Ash"], ["not specified"], [None]),
        (["Oak|Ash", "Elm"], ["Oak|Elm"], ["Oak and Elm"]),
        (["Drama, War", "Action, Drama"], ["War, Crime"], ["War and Crime"]),
        (["Kelby, Peru", "Marden, Peru", "Peru"], ["Ostra, Peru"], ["Ostra, Peru"]),
        ([["red", "blue"], ["sand"]], ["red|blue", "red,blue"], ["red and blue"] * 2),
    ],
)
def test_the_whole_column_decides_how_a_cell_reads(said, cells, later, words):
    column = column_of(cells)
    assert (said(column, later), column.doubt) == (words, "")


@pytest.mark.parametrize(
    "cells",
    [["03/04/2019", "05/06/2020"], ["13/04/2019", "05/26/2020", "01/02/2020"] * 2, ["1.250", "3.400"], ["1,250"]],
)
def test_an_ambiguous_column_is_never_guessed(said, cells):
    column = column_of(cells)
    assert column.doubt or column.type == "name"
    assert set(said(column, cells)) <= {None, *cells * (column.type == "name")}


def test_the_other_columns_show_the_decimal_mark(said):
    assert said(column_of(["1.250", "3.400"], price=["9,5", "3,25"]), ["1.250"]) == ["1,250"]
    assert said(column_of(["1.250", "3.400"], price=["9.5", "3.25"]), ["1.250"]) == ["1.25"]


@pytest.mark.parametrize(
    ("cells", "look"),
    [
        (["0", "1", "2", "3"], "row number"),
        (["A-1041", "B-2207"], "code"),
        (["01234", "20095"], "code"),
        (["img/a.jpg", "b.PNG"], "file name"),
        (["https://a.example", "ada@b.example"], "address"),
        (["word " * 20, "short"], "prose"),
        (["64GB", "128GB"], ""),
        (["2019-04-03", "2020-01-05"], ""),
        (["1", "2", "2", "1"], ""),
    ],
)
def test_looks(cells, look):
    assert column_of(cells).look == look


def test_placeholders_do_not_count_as_values():
    column = column_of(["No old price"] * 5 + ["SR 9", "N/A", None, "SR 9", "SR 12"], "old_price")
    assert (column.rows, column.filled, column.distinct, column.commonest[0]) == (3, 0.3, 2, ("SR 9", 2))


def test_a_caller_may_know_the_type():
    column = column_of(["1", "0", "1"])
    assert (column.type, column.as_type("count").settings["type"], column.as_type("date")) == ("flag", "count", None)


@pytest.mark.parametrize("seed", range(30))
def test_a_number_reads_as_itself_or_not_at_all(said, seed):
    chance = random.Random(seed)
    group, point = chance.choice([("", "."), (",", "."), (".", ","), ("", ","), (" ", ","), ("'", ".")])
    places, size = chance.choice([0, 1, 2, 3]), chance.choice([1, 3, 20])
    numbers = [Decimal(chance.randrange(1, 10 ** chance.randint(4, 7))).scaleb(-places) for _ in range(size)]
    cells = [f"{number:,}".translate({ord(","): group, ord("."): point}) for number in numbers]
    column = column_of(cells)
    for number, words in zip(numbers, said(column, cells), strict=True):
        assert Decimal(words.replace(",", "")) == number if words else column.doubt
