"""What the server makes up: ids, names and positions that nothing else in the flow has."""

import math
import secrets
from collections.abc import Container, Iterable
from itertools import chain, count

from sluiceway.flow.shape import Flow, Position, Wire

# The room that a node is taken to need on a canvas.
WIDTH = 320
HEIGHT = 200
_COLUMNS = 4


def free_node_id(flow: Flow, type: str) -> str:
    candidates = (f"{type}-{secrets.randbelow(16**5):05x}" for _ in count())
    return next(id for id in candidates if id not in flow.nodes)


def free_edge_id(taken: Container[str], wire: Wire) -> str:
    # An edge keeps its id when a keyword edit moves it, so the natural id may be taken.
    candidates = chain([wire.natural_id], (f"{wire.natural_id}-{n}" for n in count(2)))
    return next(id for id in candidates if id not in taken)


def free_name(taken: Container[str], type: str) -> str:
    return next(name for name in chain([type], (f"{type} {n}" for n in count(2))) if name not in taken)


def free_position(taken: Iterable[Position]) -> Position:
    """The first empty cell of a grid that begins under Start and End."""
    covered = {
        (column, row)
        for x, y in taken
        for column in {math.floor(x / WIDTH), math.ceil(x / WIDTH)}
        for row in {math.floor(y / HEIGHT), math.ceil(y / HEIGHT)}
    }
    cells = ((column, row) for row in count(1) for column in range(_COLUMNS))
    column, row = next(cell for cell in cells if cell not in covered)
    return Position(column * WIDTH, row * HEIGHT)
