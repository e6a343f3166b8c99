"""An output row's groups as one nested tree, and that tree as lines to draw."""

from collections.abc import Sequence
from typing import NamedTuple

from treeplan.inference.rows import Group


class Node(NamedTuple):
    """A leaf has one key and layer 0. What only the root joins has no layer."""

    layer: int | None
    keys: list[str]
    children: list["Node"]


class Drawing(NamedTuple):
    """In columns and rows: leaf `i` starts at (0, i), and the root is in the last column."""

    leaves: list[str]
    columns: int
    lines: list[tuple[float, float, float, float, bool]]
    """x1, y1, x2, y2, and whether a layer made the tie."""
    joints: list[tuple[float, float, bool]]


def nest(groups: Sequence[Group], order: Sequence[str], layers: int) -> Node | None:
    """Children keep to `order` as far as the groups allow. A group past `layers` is the root's own."""
    keys = list(dict.fromkeys([*order, *(key for group in groups for key in group.keys)]))
    nodes = [Node(0, [key], []) for key in keys]
    for layer, members in [*groups, Group(layers + 1, keys)]:
        joined = [node for node in nodes if not set(node.keys).isdisjoint(members)]
        if len(joined) > 1:
            parent = Node(layer if layer <= layers else None, [key for node in joined for key in node.keys], joined)
            nodes = [parent if node is joined[0] else node for node in nodes if node not in joined[1:]]
    return nodes[0] if nodes else None


def draw(root: Node, layers: int) -> Drawing:
    drawing = Drawing(root.keys, layers + 1, [], [])

    def place(node: Node) -> tuple[float, float]:
        if not node.children:
            return 0, root.keys.index(node.keys[0])
        x, tied = node.layer or layers + 1, node.layer is not None
        children = [place(child) for child in node.children]
        top, bottom = children[0][1], children[-1][1]
        drawing.lines.extend([(x, top, x, bottom, tied), *((left, y, x, y, tied) for left, y in children)])
        drawing.joints.append((x, (top + bottom) / 2, tied))
        return x, (top + bottom) / 2

    place(root)
    return drawing
