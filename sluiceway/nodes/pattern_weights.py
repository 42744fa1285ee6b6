"""Bounds the work of compiling one flow's patterns. RE2 holds the GIL meanwhile, so a thread would not hide it.

A weight is in RE2's instructions, of which it compiles about three million a second.
"""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar

from sluiceway.errors import Limit

MAX_WEIGHT = 1_000_000


class Scale:
    def __init__(self) -> None:
        self.weights: dict[str, int] = {}
        self.total = 0


_scales: ContextVar[tuple[Scale, ...]] = ContextVar("scales", default=())


@contextmanager
def weighing() -> Iterator[Mapping[str, int]]:
    """Gives the weights of the patterns met within the block, and raises a Limit as soon as they are too heavy."""
    scale = Scale()
    before = _scales.set((*_scales.get(), scale))
    try:
        yield scale.weights
    finally:
        _scales.reset(before)


def weigh(source: str, weight: int) -> None:
    for scale in _scales.get():
        scale.total += weight - scale.weights.get(source, 0)
        scale.weights[source] = weight
        if scale.total > MAX_WEIGHT:
            raise Limit(
                "The flow's patterns are too large together. Use fewer large counted repeats, "
                r"above all of Unicode classes: \pL+ is small, and \pL{100} is not.",
                limit="flowPatterns",
            )
