"""Words for the values that a table has gained since a file's word lists were written."""

from collections.abc import Iterator
from itertools import islice

from treeplan.records.infobox import canonical_key
from treeplan.teacher.prompts import prompt
from treeplan.teacher.proposal import Place, scopes
from treeplan.teacher.request import Ask, Json, Request, as_json
from treeplan.teacher.table import ALL_VALUES, Table

_SHOWN_ENTRIES, _LONGEST = 8, 80
_WORDS = {"type": "object", "additionalProperties": {"type": "string"}}


def words_for_new_values(old: Json, table: Table, brief: str, ask: Ask) -> Json:
    """As additions to the file."""
    if not (lists := dict(enumerate(_lacking(old, table), 1))):
        return {}
    items = "\n".join(f"{number}. {as_json(shown)}" for number, (_, shown) in lists.items())
    schema = {"type": "object", "additionalProperties": _WORDS}
    found = ask(
        Request("words for new values", prompt("words", brief=brief, items=items), dict[str, dict[str, str]], schema)
    )
    new: Json = {}
    for number, (place, shown) in lists.items():
        given = found.get(str(number), {})
        if say := {value: given[value] for value in shown["new values"] if given.get(value, "").strip()}:
            settings = new
            for name in place:
                settings = settings.setdefault(name, {})
            settings["say"] = say
    return new


def _lacking(old: Json, table: Table) -> Iterator[tuple[Place, Json]]:
    """The keys that say only the values of their own list."""
    for place, scope in scopes(old):
        for name, settings in scope.get("keys", {}).items():
            column = table.columns.get(canonical_key(str(settings.get("from", name))))
            if not (column and settings.get("listed") and settings.get("say")) or {"pattern", "words"} & {*settings}:
                continue
            known = {value.casefold() for value in (*settings["say"], *settings.get("unknown_values", ()))}
            values = (value for value, _ in column.values.most_common() if len(value) <= _LONGEST)
            if new := [value for value in values if value.casefold() not in known][:ALL_VALUES]:
                entries = dict(islice(settings["say"].items(), _SHOWN_ENTRIES))
                yield (*place, "keys", name), {"key": name, "column": column.name, "list": entries, "new values": new}
