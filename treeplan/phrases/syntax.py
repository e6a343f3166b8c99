"""The two small notations of a phrasebook: that of a phrase, and that of a test."""

import re
from collections.abc import Iterator, Mapping

from treeplan.phrases.book import DOES, Bracket, Node, Part, Slot, Test
from treeplan.records.infobox import canonical_key

STATES = ("present", "absent", "past", "future", "current", "one", "several")
ORDERINGS = ("<", "<=", ">", ">=")
COMPARISON = re.compile(r"\s*(?:[<>≤≥]=?|!=)\s*-?\.?\d")
TAG = re.compile(r"<\w+\W?>")
"""No phrase has one among its words."""

_TOKEN = re.compile(r"\{\{|\}\}|\[\[|\{(?P<slot>[^{}]*)\}|<(?P<part>\w+(?:-\w+)*)>|[{}\[\]]")
_FIRST = re.compile(r"first ([1-9]\d{0,2})")
_QUOTED = re.compile(r"""(?<!\w)(?:'[^']*'|"[^"]*"|\{[^{}]*\})(?!\w)""")
_SIGN = re.compile(r"!=|<=|>=|==|[=<>≠≤≥]")
_WORD = re.compile(r" (?:is not|is|includes|contains|does not contain|resembles) ")
_SYNONYMS = {"is": "=", "==": "=", "is not": "!=", "≠": "!=", "≤": "<=", "≥": ">="}
_FLAGS = {"yes": True, "true": True, "no": False, "false": False}
_HOW = 'Write a test such as "weight < 1.5", "colour = red or blue" or "died is absent".'


class Mistake(ValueError):
    """Its arguments are the cause and the fix. Whoever catches it knows the line."""


def parse_phrase(say: str) -> tuple[Node, ...]:
    text, done, literal_brackets = say.removesuffix(DOES), 0, 0
    levels: list[tuple[int, list[Node]]] = [(0, [])]
    while match := _TOKEN.search(text, done):
        token, nodes = match[0], levels[-1][1]
        _add_words(nodes, text[done : match.start()])
        done = match.end()
        if match["slot"] is not None:
            nodes.append(_slot(match["slot"]))
        elif match["part"]:
            nodes.append(Part(match["part"]))
        elif token in ("{{", "}}", "[["):
            literal_brackets += token == "[["
            _add_words(nodes, token[0])
        elif token == "[":
            levels.append((match.start(), []))
        elif token == "]" and text.startswith("]", done) and (literal_brackets or len(levels) == 1):
            literal_brackets, done = max(0, literal_brackets - 1), done + 1
            _add_words(nodes, token)
        elif token == "]" and len(levels) > 1:
            start, _ = levels.pop()
            levels[-1][1].append(Bracket(text[start:done], tuple(nodes)))
        else:
            raise _unpaired(say, token)
    if len(levels) > 1:
        raise _unpaired(say, "[")
    _add_words(levels[0][1], text[done:])
    return tuple(levels[0][1])


def claim_of(bracket: Bracket) -> str | None:
    """Its words, if it has nothing else."""
    words = [node for node in bracket.nodes if isinstance(node, str)]
    return "".join(words).strip() if len(words) == len(bracket.nodes) else None


def slot_names(say: str) -> list[str]:
    """The keys of a phrase's slots, as it spells them."""
    return [match["slot"].split("|")[0].strip() for match in _TOKEN.finditer(say) if match["slot"] is not None]


def parse_tests(text: str) -> Iterator[tuple[Test, list[str]]]:
    """Each test that "and" joins, with the keys that it names as it spells them."""
    clauses = _split(" ".join(text.split()), " and ")
    for clause in clauses if all(map(_operator, clauses)) else [" and ".join(clauses)]:
        yield _test(clause)


def spell_test(test: Test, names: Mapping[str, str]) -> str:
    """For a reader. `names` has the file's spelling of each key."""
    key = names.get(test.key, test.key) + (f"|{test.form}" if test.form else "")
    if test.operator in STATES:
        return f"{key} is {test.operator}"
    operands = ({True: "yes", False: "no"}.get(each, each) for each in test.operands)  # type: ignore[arg-type]
    right = f"{{{names.get(test.other, test.other)}}}" if test.other else " or ".join(map(str, operands))
    operator = {"unless": "is absent, or is not", "company": "is in its company"}.get(test.operator, test.operator)
    return f"{key} {operator} {right}".strip()


def _test(text: str) -> tuple[Test, list[str]]:
    if not (found := _operator(text)):
        raise Mistake(f'"{text}" is no test.', _HOW)
    name, _, form = (each.strip() for each in text[: found.start()].strip(" {}").partition("|"))
    operator, rest = found[0].strip(), text[found.end() :].strip()
    if not name or not rest:
        raise Mistake(f'"{text}" is no test.', _HOW)
    key = canonical_key(name)
    if operator in ("is", "is not") and rest in STATES:
        if operator == "is not" or form:
            raise Mistake(f'"{text}" is no test.', f"Write {name} is {', '.join(STATES[:-1])} or {STATES[-1]}.")
        return Test(key, rest), [name]
    operator = _SYNONYMS.get(operator, operator)
    if other := re.fullmatch(r"\{([^{}|]+)\}", rest):
        return Test(key, operator, form=form, other=canonical_key(other[1])), [name, other[1].strip()]
    operands = _split(rest, " or ")
    if any(map(_operator, operands)) or (operator in ORDERINGS and len(operands) > 1):
        fix = "Give each alternative a line of its own. If it is one value, put it in 'quotes'."
        raise Mistake(f'"{text}" tests more than one thing with "or".', fix)
    return Test(key, operator, tuple(map(_operand, operands)), form), [name]


def _operand(text: str) -> str | bool:
    return text[1:-1] if _QUOTED.fullmatch(text) else _FLAGS.get(text.lower(), text)


def _operator(text: str) -> re.Match[str] | None:
    masked = _without_quotes(text)
    return _SIGN.search(masked) or _WORD.search(masked)


def _split(text: str, word: str) -> list[str]:
    """At each such word that stands outside quotes."""
    pieces, start = [], 0
    for piece in _without_quotes(text).split(word):
        pieces.append(text[start : start + len(piece)].strip())
        start += len(piece) + len(word)
    return pieces


def _without_quotes(text: str) -> str:
    return _QUOTED.sub(lambda quoted: "_" * len(quoted[0]), text)


def _slot(text: str) -> Slot:
    key, *options = (word.strip() for word in text.split("|"))
    first = next((int(match[1]) for option in options if (match := _FIRST.fullmatch(option))), None)
    return Slot(
        canonical_key(key), tuple(sorted(each for each in options if each and not _FIRST.fullmatch(each))), first
    )


def _add_words(nodes: list[Node], words: str) -> None:
    if nodes and isinstance(nodes[-1], str):
        nodes[-1] += words
    elif words:
        nodes.append(words)


def _unpaired(say: str, sign: str) -> Mistake:
    return Mistake(
        f'"{say}" has a {sign} with no partner.', f"Close the bracket, or write {sign}{sign} for the sign itself."
    )
