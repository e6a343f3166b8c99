"""Why a record got its text: the plan, the tree, and which attribute each phrase comes from."""

import colorsys

from rich.color import Color
from rich.console import Group, RenderableType
from rich.text import Text
from rich.tree import Tree

from treeplan.inference.card import ModelCard, model_keys
from treeplan.inference.engine import Explanation
from treeplan.records.infobox import Record, canonical_key
from treeplan.reports import highlights, tree
from treeplan.reports.pages import render
from treeplan.reports.predictions import Prediction
from treeplan.reports.terminal import plain, printable, printable_lines, table
from treeplan.settings import Steering

_VALUE_WIDTH = 200


class Account:
    """An explanation, arranged for reading: planned keys first, and a colour for each that is planned or stated."""

    def __init__(self, record: Record, explanation: Explanation, card: ModelCard, steering: Steering) -> None:
        self.explanation, self.row = explanation, explanation.row
        self._read = model_keys(card, steering).used if card.book else frozenset()
        self.values: dict[str, list[str]] = {}
        for key, value in record:
            self.values.setdefault(key, []).append(value)
        self.plan = list(dict.fromkeys(self.row.plan))
        given = list(dict.fromkeys([*self.plan, *explanation.keys]))
        self.keys = list(dict.fromkeys([*given, *self.values]))
        self.hues = highlights.hues([*self.plan, *(span.key for span in self.row.spans)])
        self.pieces = highlights.segments(Prediction.of(self.row).text, self.row.spans)
        self.has_phrases = card.book is not None
        self.levels = ["sentence"] if card.book else [f"layer {n + 1}" for n in range(len(explanation.ties))]
        """What the tree's groups are, from the leaves up."""
        self.root = tree.nest(self.row.tree, given, len(self.levels))

    def fate(self, key: str) -> str:
        if key in self.row.mentioned:
            return "stated"
        if key in self.plan:
            return "planned, not stated"
        is_read = key in self.explanation.keys or canonical_key(key) in self._read
        return "not stated" if is_read else "not given to the model"

    def value(self, key: str) -> str:
        return ", ".join(self.values.get(key, ()))

    def for_terminal(self) -> list[RenderableType]:
        rows = [(self._key(key), plain(self.value(key), limit=_VALUE_WIDTH), self.fate(key)) for key in self.keys]
        parts: list[RenderableType] = [_section("Record", table(("", "", ""), rows))]
        if self.plan:
            parts.append(_section("Plan", Text(" → ").join(map(self._key, self.plan))))
        if self.root:
            parts.append(_section("Tree", self._branch(self.root)))
        text = Text.assemble(*(Text(printable_lines(piece), self._style(key)) for piece, key in self.pieces))
        quotes = [(self._key(key), f'"{piece}"') for piece, key in self.pieces if key]
        issues = f": {', '.join(self.row.issues)}" if self.row.issues else ""
        parts.append(_section(f"Text ({self.row.status}{issues})", text))
        return [*parts, _section("Sources", table(("", ""), quotes))] if quotes else parts

    def page(self, model: str) -> str:
        attributes = self.explanation.keys
        order = sorted(range(len(attributes)), key=lambda i: self.root.keys.index(attributes[i]) if self.root else i)
        return render(
            "explanation.html",
            account=self,
            row=self.row,
            model=model,
            drawing=self.root and tree.draw(self.root, len(self.levels)),
            heat_keys=[attributes[i] for i in order],
            heat_maps=[[[ties[i][j] for j in order] for i in order] for ties in self.explanation.ties],
        )

    def _style(self, key: str | None) -> str:
        if key not in self.hues:
            return ""
        red, green, blue = (255 * part for part in colorsys.hls_to_rgb(self.hues[key] / 360, 0.5, 0.65))
        return f"bold {Color.from_rgb(red, green, blue).name}"

    def _key(self, key: str) -> Text:
        return plain(key, self._style(key) or "dim")

    def _branch(self, node: tree.Node) -> Tree:
        if not node.children:
            return Tree(self._key(node.keys[0]))
        branch = Tree(Text(self.levels[node.layer - 1] if node.layer else "root", "dim"), guide_style="dim")
        branch.children = [self._branch(child) for child in node.children]
        return branch


def _section(title: str, body: RenderableType) -> Group:
    return Group(Text(printable(title), "bold underline"), body)
