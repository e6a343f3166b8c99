"""A phrasebook as people edit it: what is forgiven, and what each mistake is told."""

import pytest

from tests.phrases.books import INNS, inns, plainly
from treeplan.errors import UsageError
from treeplan.phrases import file
from treeplan.phrases.source import Source
from treeplan.phrases.writing import in_format_2, to_toml

KEYS = ("name", "kind", "town", "rooms", "pets", "sports", "closed")
HERE = "\0"
"""Marks the line that the message must name."""


def parse_phrasebook(toml, name, keys=()):
    return file.parse_phrasebook(Source.of(toml, name), keys)


def read_text(path):
    return Source.read(path)[0].text


@pytest.mark.parametrize(
    ("old", "new", "cause", "fix"),
    [
        ('"lies in {town}"', "\0“lies in {town}”", "curly", "straight"),
        ('"lies in {town}"', '\0"lies in {town}”', "curly", "straight"),
        ('"lies in {town}",', '\0"lies in {town}"', "comma", "comma"),
        ('"It <does>",', '\0"It <does>"', "comma", "comma"),
        ('"lies in {town}",', "\0lies in {town},", "TOML", "quotes"),
        ('"lies in {town}"', '\0"has a 15" screen"', "TOML", '\\"'),
        ("pets = true", "\0pets =\xa0true", "no-break space", "spaces"),
        ("pets = true", "\0pets = True", "TOML", "true"),
        ("pets = true", "\0pets = yes", "TOML", "true"),
        ('case = "lower"\n', 'case = "lower"\n\0[keys.kind]\n', "twice", "one"),
        ("lies in {town}", "\0lies in {twon}", "twon", '"town"'),
        ("stands in {town}", "\0stands in {towns}", "towns", '"town"'),
        ("stands in {town}", "\0in {town", "{ with no partner", "Close"),
        ("stands in {town}", "\0stands in town}", "} with no partner", "Close"),
        ("stands in {town}", "\0stands in {}", "no name", "{price}"),
        ("stands in {town}", "\0stands in <town>", "<...>", "<does>"),
        ("stands in {town}", '\0is \\"in\\" {towm}', "towm", '"town"'),
        ("stands in {town}", "\0is no. #1 in {towm}", "towm", '"town"'),
        ("stands in {town}", "\0stands in [sunny] {town}", "[sunny]", "[claims]"),
        ('"stands in {town}"', '\0""', "says nothing", "words"),
        ('"stands in {town}"', '\0{ says = "stands in {town}" }', "says nothing", "say ="),
        ('"stands in {town}"', '\0{ say = "lies in {town}", of = false }', "of is no setting", "on"),
        ("It <does>", "\0It <does+>", "<...>", "<does>"),
        ("It <does>", "\0It <does> too", "<...>", "end of a sentence"),
        ("It <does>", "\0It {does}", "{does}", "<does>"),
        ("{rooms|number}", "\0{rooms|numbr}", "numbr", "number"),
        ("when = { pets = false }", "\0wen = { pets = false }", "wen", "when"),
        ("when = { pets = false }", "\0when = { pet = false }", "pet", '"pets"'),
        ("when = { pets = false }", '\0when = "pets"', "when", "table"),
        ("when = { pets = false }", "\0when = { pets = [] }", "condition on pets", "value"),
        ('has = ["closed"]', '\0has = "closed"', "has", "list"),
        ('has = ["closed"]', '\0after = ["closed"]', "after", "under more"),
        ("on = false", '\0on = "false"', "on", "true or false"),
        ("does = [", "\0do = [", "do is no setting", "does"),
        ('more = [{ say = "in {town}", after = ["kind"] }]', '\0more = "in {town}"', "more", "["),
        ('required = ["town"]', '\0required = ["towm"]', "towm", '"town"'),
        ('required = ["town"]', '\0require = ["town"]', "require", "required"),
        ('required = ["town"]', "\0format = 3", "formats 1 and 2", "Upgrade"),
        ('required = ["town"]', '\0months = ["May"]', "months", "12"),
        ('subject = "name"', '\0subject = "nam"', "nam", '"name"'),
        ("[keys.kind]", "\0[keys.kinds]", "kinds", '"kind"'),
        ("[keys.kind]", "\0[key.kind]", "key is no setting", "keys"),
        ('case = "lower"', '\0case = "upper"', "upper", "lower"),
        ('case = "lower"', '\0cases = "lower"', "cases", "case"),
        ('case = "lower"', '\0date = "%d %B"', "date", "{day}"),
        ('case = "lower"', '\0say = { inn = "" }', "inn", "null_values"),
        ('case = "lower"', 'case = "lower"\n\0stop = "! "', "stop", "above the first"),
        ('case = "lower"', '[claims]\n\0cosy = "yes"', "cosy", "true or false"),
        ('case = "lower"', "[claims]\n\0capitals = false", "capitals", "above the first"),
    ],
)
def test_a_mistake_gets_its_line_its_cause_and_the_fix(old, new, cause, fix):
    marked = INNS.replace(old, new, 1)
    with pytest.raises(UsageError) as caught:
        parse_phrasebook(marked.replace(HERE, ""), "inns.toml", KEYS)
    place, _, said = caught.value.cause.partition(": ")
    assert place == f"inns.toml, line {len(marked[: marked.index(HERE) + 1].splitlines())}"
    assert cause in said
    assert fix in caught.value.fix


def test_a_subject_below_a_table_is_found():
    toml = INNS.replace('subject = "name"\n', "") + 'subject = "name"\n'
    with pytest.raises(UsageError, match=rf"line {len(toml.splitlines())}: subject .*\nMove it above"):
        parse_phrasebook(toml, "inns.toml")


@pytest.mark.parametrize(
    ("toml", "message"),
    [("", "no subject"), ('subject = "name"', "no sentence names"), ('subject = "name"\ndoes = [\n"a",', "line 3")],
)
def test_an_unfinished_file_is_told_what_it_lacks(toml, message):
    with pytest.raises(UsageError, match=message):
        parse_phrasebook(toml, "inns.toml")


def test_a_new_key_that_looks_like_a_slip_can_be_declared():
    toml = INNS.replace("lies in {town}", "has {brooms}")
    with pytest.raises(UsageError, match="add it to order"):
        parse_phrasebook(toml, "inns.toml", KEYS)
    assert "brooms" in parse_phrasebook(toml.replace("order = [", 'order = ["brooms", '), "inns.toml", KEYS).names


@pytest.mark.parametrize(
    "saved",
    [
        "\ufeff" + INNS,
        INNS.replace("\n", "\r\n"),
        INNS.replace("\n", "\r"),
        INNS.replace('<does>"', '<does>."'),
        INNS.replace('}",', '}.",').replace(' pets"', ' pets."').replace(' rooms"', ' rooms, "'),
        INNS.replace(" in ", "  in\u00a0").replace("{town}", "{ Town }"),
    ],
    ids=["byte order mark", "CRLF", "CR", "stop after <does>", "marks after phrases", "spaces and case"],
)
def test_habits_of_typing_change_no_text(tmp_path, saved):
    (tmp_path / "inns.toml").write_bytes(saved.encode())
    toml = read_text(str(tmp_path / "inns.toml"))
    assert [plainly(toml, record) for record in inns(40)] == [plainly(INNS, record) for record in inns(40)]


def test_another_encoding_is_named(tmp_path):
    (tmp_path / "inns.toml").write_bytes(INNS.replace("pronoun", "pronom employé").encode("cp1252"))
    with pytest.raises(UsageError, match="line 8: this is not UTF-8"):
        read_text(str(tmp_path / "inns.toml"))


def test_a_file_that_is_written_again_says_the_same():
    for toml in to_toml(parse_phrasebook(INNS, "inns.toml").table), in_format_2(Source.of(INNS)):
        assert [plainly(toml, record) for record in inns(40)] == [plainly(INNS, record) for record in inns(40)]
        assert (
            "format = 2" in toml
            and parse_phrasebook(toml, "new.toml").table == parse_phrasebook(INNS, "old.toml").table
        )
    assert "# the only pronoun" in toml
