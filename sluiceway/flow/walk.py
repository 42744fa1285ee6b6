"""One depth-first pass over a directed graph, which may have cycles (`graphlib` stops at the first)."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple


class Walk(NamedTuple):
    # What the origin leads to, itself first. Outside cycles, each comes after all that lead to it.
    reached: list[str]
    # Anywhere in the graph. No two share a node, which keeps the list short in a dense tangle.
    cycles: list[list[str]]


def walk(successors: Mapping[str, Sequence[str]], origin: str) -> Walk:
    finished: dict[str, None] = {}
    cycles: list[list[str]] = []
    on_a_cycle: set[str] = set()

    def descend(root: str) -> None:
        # Backwards, because the order of finishing is reversed in the end.
        path = {root: reversed(successors[root])}
        while path:
            current = next(reversed(path))
            for target in path[current]:
                if target in path:
                    note_cycle(list(path), target)
                elif target not in finished:
                    path[target] = reversed(successors[target])
                    break
            else:
                path.popitem()
                finished[current] = None

    def note_cycle(path: list[str], first: str) -> None:
        cycle = path[path.index(first) :]
        if on_a_cycle.isdisjoint(cycle):
            on_a_cycle.update(cycle)
            cycles.append(cycle)

    if origin in successors:
        descend(origin)
    reached = list(reversed(finished))
    for id, targets in successors.items():
        if targets and id not in finished:
            descend(id)
    return Walk(reached, cycles)
