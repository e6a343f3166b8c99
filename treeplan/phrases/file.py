"""Read a phrasebook from its TOML file. A mistake gets its line, its cause and the fix."""

import difflib
import json
import re
import tomllib
from collections.abc import Collection, Iterable, Mapping
from dataclasses import replace
from typing import Any, NoReturn

from treeplan import storage
from treeplan.errors import UsageError
from treeplan.phrases.book import (
    DOES,
    FORMAT_VERSION,
    SECTIONS,
    Claim,
    Conditions,
    KeyStyle,
    Phrase,
    Phrasebook,
    Section,
)
from treeplan.records.infobox import canonical_key

_TEXTS = dict.fromkeys(("subject", "stop", "comma", "conjunction", "last_conjunction", "space"), str)
_LISTS = dict.fromkeys(("order", "required", "months", "days", "null_values"), list)
_SETTINGS = _TEXTS | _LISTS | {"format": int, "capitals": bool, "articles": bool, "claims": dict, "keys": dict}
_PHRASE: dict[str, type] = {"say": str, "when": dict, "unless": dict, "has": list, "lacks": list, "after": list}
_PHRASE |= dict.fromkeys(("joins", "neutral", "on"), bool)
_STYLE: dict[str, type] = dict.fromkeys(("case", "date", "thousands", "point", "join"), str) | dict.fromkeys(
    ("say", "say_last", "forms"), dict
)
_STYLE |= dict.fromkeys(("order", "null_values", "company"), list) | dict.fromkeys(("brackets", "bare_numbers"), bool)
_KINDS = {
    str: "a text in quotes",
    list: "a list of texts in [ ]",
    bool: "true or false",
    dict: "a table",
    int: "a number",
}
_MOVE_IT = "Move it above the first [table] of the file."
_STRING_OR_COMMENT = re.compile(r"""("(?:\\.|[^"\\\n])*"|'[^'\n]*')|#.*""")
TAG = re.compile(r"<\w+\W?>")
"""No phrase has one among its words."""
MAX_PHRASES = 5000


def read_text(url: str) -> str:
    try:
        return re.sub(r"\r\n?", "\n", storage.read_bytes(url).decode("utf-8-sig"))
    except UnicodeDecodeError as error:
        line = error.object[: error.start].count(b"\n") + 1
        raise UsageError(f"{url}, line {line}: this is not UTF-8.", "Save the file as UTF-8.") from None


def parse_phrasebook(text: str, name: str, known_keys: Collection[str] | None = None) -> Phrasebook:
    """With `known_keys`, a key that is close to one of them is taken for a slip, unless `order` lists it."""
    return _Parser(text, name, known_keys or ()).book()


class _Parser:
    def __init__(self, text: str, name: str, known_keys: Collection[str]) -> None:
        self._toml, self._name = text, name
        self._text = _STRING_OR_COMMENT.sub(r"\1", text)
        """Without comments, to find the line of a mistake in."""
        self._known = {canonical_key(key): key for key in known_keys}
        self._keys: dict[str, KeyStyle] = {}
        self._from = 0
        """Where the part that is being read starts in the text."""

    def book(self) -> Phrasebook:
        try:
            table = tomllib.loads(self._toml)
        except (tomllib.TOMLDecodeError, RecursionError) as error:
            line, cause, fix = _syntax_fault(self._text, str(error))
            raise UsageError(f"{self._name}, line {line}: {cause}", fix) from None
        entries = {section: table.pop(section, []) for section in SECTIONS}
        self._check(table, _SETTINGS | dict.fromkeys(SECTIONS, list))
        if table.pop("format", FORMAT_VERSION) != FORMAT_VERSION:
            self._fail("format", f"this release reads format {FORMAT_VERSION} only.", "Upgrade treeplan.")
        if not table.get("subject"):
            if "subject" not in table and re.search(r"(?m)^\s*subject\s*=", self._text):
                self._fail("subject", "subject is no setting here.", _MOVE_IT)
            self._fail("subject", "there is no subject.", 'Name the key that texts are about, as in subject = "name".')
        for name, size in ("months", 12), ("days", 31):
            if len(table.get(name, ())) not in (0, size):
                self._fail(name, f"{name} has {len(table[name])} entries.", f"Give all {size}, or none.")
        if not table.get("stop", ".").strip():
            self._fail("stop", "stop is empty.", 'Give what stands between two sentences, such as ". ".')
        claims = table.get("claims", {})
        self._start_at("claims")
        self._check(claims, {each: bool for each in claims if each not in _SETTINGS or f"[{each}]" in self._text})
        self._start_at("subject")
        self._known = {canonical_key(key): key for key in table.get("order", ())} | self._known
        table["subject"] = self._key(table["subject"])
        self._names(table.pop("order", ()))
        for name, style in table.pop("keys", {}).items():
            self._style(name, style)
        phrases = [phrase for section in SECTIONS for phrase in self._section(section, entries[section], table)]
        self._start_at("sentences")
        if not any(p.on and p.section == "sentences" and table["subject"] in p.keys for p in phrases):
            example = f'"{{{self._keys[table["subject"]].name}}} {DOES}"'
            self._fail(
                "sentences", "no sentence names the subject, so no text can start.", f"Add {example} to sentences."
            )
        self._start_at("required")
        table["required"] = self._names(table.get("required", ()))
        settings: dict[str, Any] = {
            name: tuple(value) if isinstance(value, list) else value for name, value in table.items()
        }
        return Phrasebook(phrases=tuple(phrases), keys=self._keys, **settings)

    def _section(self, section: Section, entries: object, table: dict[str, Any]) -> Iterable[Phrase]:
        self._start_at(section)
        if not isinstance(entries, list) or len(entries) > MAX_PHRASES:
            self._fail(
                section, f"{section} is not a list of at most {MAX_PHRASES:,} phrases.", f'Write {section} = ["..."].'
            )
        for entry in entries:
            entry = {"say": entry} if isinstance(entry, str) else entry
            words = entry.get("say", next(iter(entry.values()), "")) if isinstance(entry, dict) else ""
            places = (
                self._text.find(each, self._from + 1)
                for each in (json.dumps(str(words), ensure_ascii=False), f"'{words}'")
            )
            self._from = min((place for place in places if place >= 0), default=self._from)
            if not isinstance(entry, dict) or not isinstance(entry.get("say"), str) or not entry["say"].strip():
                self._fail(
                    "",
                    f"{section} holds {entry!r:.80}, which says nothing.",
                    'Write "words", or { say = "words" }.',
                )
            self._check(entry, _PHRASE)
            given: dict[str, Any] = entry | {
                name: self._names(entry[name]) for name in ("has", "lacks", "after") if name in entry
            }
            given |= {name: self._conditions(entry[name]) for name in ("when", "unless") if name in entry}
            given["say"] = _tidy(entry["say"], table.get("stop", "."))
            yield self._checked(Phrase(section, **given), table)

    def _checked(self, phrase: Phrase, table: dict[str, Any]) -> Phrase:
        say = phrase.say
        try:
            parts = phrase.parts
        except ValueError as stray:
            self._fail(
                "",
                f'"{say}" has a {stray} with no partner.',
                f"Close the bracket, or write {stray}{stray} for the sign itself.",
            )
        if (phrase.opens and phrase.section != "sentences") or any(
            isinstance(part, str) and TAG.search(part) for part in parts
        ):
            self._fail(
                "", f'"{say}" has a <...> where none can stand.', f"Only {DOES} can, and only at the end of a sentence."
            )
        if phrase.section == "sentences" and say.endswith("{does}") and "does" not in self._known:
            self._fail("", f'"{say}" ends with {{does}}, which is no key.', f"Write {DOES}.")
        for name in re.findall(r"\{([^{}|]*)[|}]", re.sub(r"\{\{|\}\}", "", say)):
            self._key(name.strip())
        for slot in phrase.slots:
            if slot.form and slot.form not in (forms := self._keys[slot.key].forms):
                fix = (
                    _suggest(slot.form, [*forms, "number"])
                    or f"Use number or first N, or add it under [keys.{slot.key}.forms]."
                )
                self._fail("", f'"{say}" asks for the form "{slot.form}", which its key does not have.', fix)
        for part in parts:
            if isinstance(part, Claim) and part.words not in table.get("claims", {}):
                self._fail(
                    "",
                    f'"{say}" has the claim [{part.words}], which is not listed.',
                    f'Add "{part.words}" = true under [claims], or write [[ and ]] for the signs themselves.',
                )
        if not parts or (phrase.paraphrased and not any(isinstance(part, str) and part.strip() for part in parts)):
            self._fail("", f'"{say}" has no words of its own.', "Add some, or remove the phrase.")
        if phrase.after and phrase.section != "more":
            self._fail(
                "after",
                f'"{say}" has `after`, but is under {phrase.section}.',
                "Move it under more, or remove `after`.",
            )
        return phrase

    def _conditions(self, table: dict[str, Any]) -> Conditions:
        conditions = {}
        for name, given in table.items():
            values = given if isinstance(given, list) else [given]
            if not values or not all(isinstance(value, str | int | float) for value in values):
                self._fail(
                    name,
                    f"the condition on {name} is {given!r:.80}.",
                    'Give a value or a list of them, and put a key with a full stop in "quotes".',
                )
            conditions[self._key(name)] = tuple(v if isinstance(v, bool) else str(v).casefold() for v in values)
        return conditions

    def _style(self, name: str, table: Any) -> None:
        self._start_at(f"keys.{name}", f'keys."{name}"')
        self._check({name: table}, {name: dict})
        self._check(table, _STYLE)
        if table.get("case", "keep") not in ("keep", "lower"):
            self._fail("case", f'case is "{table["case"]}".', 'Write "keep" or "lower".')
        if table.get("date") and sorted(re.findall(r"\{\w*\}", table["date"])) != ["{day}", "{month}", "{year}"]:
            self._fail("date", f'date is "{table["date"]}".', "Give {day}, {month} and {year}, once each.")
        self._check(forms := table.get("forms", {}), dict.fromkeys(forms, dict))
        given: dict[str, Any] = {
            each: tuple(value) if isinstance(value, list) else value for each, value in table.items()
        }
        given |= {each: self._words(table[each]) for each in ("say", "say_last") if each in table}
        given |= {"forms": {form: self._words(words) for form, words in forms.items()}}
        given |= {
            "order": tuple(map(str.casefold, table.get("order", ()))),
            "company": tuple(map(canonical_key, table.get("company", ()))),
        }
        key = self._key(name)
        self._keys[key] = replace(self._keys[key], **given)

    def _words(self, table: dict[str, Any]) -> dict[str, str]:
        self._check(table, dict.fromkeys(table, str))
        if blank := [value for value, words in table.items() if not words.strip()]:
            self._fail(
                blank[0], f'there are no words for "{blank[0]}".', "Give some, or list the value under null_values."
            )
        return {value.casefold(): words for value, words in table.items()}

    def _names(self, names: Iterable[str]) -> tuple[str, ...]:
        return tuple(map(self._key, names))

    def _key(self, name: str) -> str:
        key = canonical_key(name)
        if not name.strip():
            self._fail("", "a key has no name.", "Name one, as in {price}.")
        if (
            key not in self._keys
            and key not in self._known
            and (close := difflib.get_close_matches(key, self._known, 1, 0.75))
        ):
            fix = f'Did you mean "{self._known[close[0]]}"? If it is a new key, add it to order.'
            self._fail(name, f'there is no key "{name}".', fix)
        self._keys.setdefault(key, KeyStyle(name))
        return key

    def _check(self, table: dict[str, Any], kinds: Mapping[str, type]) -> None:
        for name, value in table.items():
            if name not in kinds:
                misplaced = name in (*_SETTINGS, *SECTIONS) and _MOVE_IT
                self._fail(
                    name,
                    f"{name} is no setting here.",
                    misplaced or _suggest(name, kinds) or f"Use one of {', '.join(kinds)}.",
                )
            if type(value) is not kinds[name] or (type(value) is list and not all(isinstance(v, str) for v in value)):
                is_misplaced = name in (*_SETTINGS, *SECTIONS) and kinds[name] is not _SETTINGS.get(name, list)
                self._fail(
                    name,
                    f"{name} is {value!r:.80}.",
                    _MOVE_IT if is_misplaced else f"Make it {_KINDS[kinds[name]]}.",
                )

    def _start_at(self, *names: str) -> None:
        match = re.search(rf"(?m)^[ \t]*\[*({'|'.join(map(re.escape, names))})[ \t]*[=.\]]", self._text)
        self._from = match.start(1) if match else 0

    def _find(self, words: str) -> int:
        """Where the words next stand, from the start of the line that is being read, or -1."""
        match = re.compile(rf"(?<![\w<]){re.escape(words)}(?!\w)").search(
            self._text, self._text.rfind("\n", 0, self._from) + 1
        )
        return match.start() if match else -1

    def _fail(self, near: str, cause: str, fix: str) -> NoReturn:
        line = self._text.count("\n", 0, max(self._from, self._find(near) if near else 0)) + 1
        raise UsageError(f"{self._name}, line {line}: {cause}", fix)


def _tidy(say: str, stop: str) -> str:
    """People end a phrase with a full stop or a comma, which are the writer's to add. "U.S." keeps its own."""
    say, stop = " ".join(say.split()), stop.strip()
    bare = say.removesuffix(",").removesuffix(stop).rstrip()
    return say if not bare or re.search(rf"{re.escape(stop)}\w*$", bare) else bare


def _syntax_fault(text: str, error: str) -> tuple[int, str, str]:
    """The line, the cause and the fix. A missing comma shows only on the next line."""
    lines, place = text.rstrip().split("\n"), re.search(r" \(at (?:line (\d+), column (\d+)|end of document)\)", error)
    line = min(len(lines), int(place[1])) if place and place[1] else len(lines)
    unquoted = re.sub(r'"[^"]*"', "", lines[line - 1])
    if "\xa0" in unquoted:
        return line, "this has a no-break space outside quotes.", "Type its spaces again."
    if re.search("[“”„‘’]", unquoted):
        return line, "this has curly quotes.", 'Put each phrase in straight "quotes".'
    if "Unclosed array" in error and place and place[2] and not lines[line - 1][: int(place[2]) - 1].strip():
        line = len("\n".join(lines[: line - 1]).rstrip().split("\n"))
        return line, "a comma or a ] is missing at its end.", "Put a comma after each phrase, and ] after the last."
    fix = 'Put words in "quotes", with \\" and \\\\ for a quote and a backslash. Write true and false in lower case.'
    return (
        line,
        f"this is not valid TOML ({error[: place.start()] if place else error}).",
        "Keep one of the two, and move the rest into it." if re.search("twice|overwrite", error) else fix,
    )


def _suggest(name: str, choices: Iterable[str]) -> str:
    close = difflib.get_close_matches(name, list(choices), 1)
    return f"Did you mean {close[0]}?" if close else ""
