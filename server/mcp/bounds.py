"""Keeps an answer small enough for a model's context, and says where it was cut."""

import json
from dataclasses import dataclass, field
from itertools import islice
from typing import Any

from models import Json

MAX_CHARACTERS = 24_000

# Tried in turn: the most characters in a text, items in a list, and levels of nesting.
_STEPS = ((8000, 200, 40), (2000, 100, 40), (600, 50, 40), (300, 25, 8), (300, 10, 6), (200, 5, 4), (80, 2, 3))
# More than any object of the API's own has, so only users' JSON loses keys.
_MOST_KEYS = 40
_MOST_PLACES = 10


class Sized(str):
    """A text that its tool has already cut to size. It stays whole, and does not count."""


def as_text(value: object) -> str:
    return json.dumps(value, ensure_ascii=False, separators=(",", ":"))


def bounded(answer: Json, rest: str) -> Json:
    """`rest` tells how to get what is left out."""
    sized = {key: value for key, value in answer.items() if isinstance(value, Sized)}
    others = {key: value for key, value in answer.items() if key not in sized}
    if len(as_text(others)) <= MAX_CHARACTERS:
        return answer
    for step in _STEPS:
        cutter = _Cutter(*step)
        shorter: Json = cutter.cut(others, ())
        shorter["cut"] = {"where": cutter.report(), "rest": rest}
        if len(as_text(shorter)) <= MAX_CHARACTERS:
            return shorter | sized
    plain = {key: cutter.cut(value, ()) for key, value in others.items() if not isinstance(value, dict | list)}
    return plain | {"cut": {"where": ["every list and object"], "rest": rest}} | sized


@dataclass
class _Cutter:
    characters: int
    items: int
    levels: int
    places: list[tuple[int, str]] = field(default_factory=list)

    def cut(self, value: Any, path: tuple[str, ...]) -> Any:
        if isinstance(value, str):
            kept = self._keep(path, len(value), self.characters, "characters")
            return value if kept == len(value) else f"{value[:kept]}… [cut]"
        too_deep = len(path) > self.levels
        if isinstance(value, list):
            kept = self._keep(path, len(value), 0 if too_deep else self.items, "items")
            return [self.cut(member, (*path, str(index))) for index, member in enumerate(value[:kept])]
        if isinstance(value, dict):
            kept = self._keep(path, len(value), 0 if too_deep else max(self.items, _MOST_KEYS), "keys")
            members = ((self.cut(key, path), member) for key, member in islice(value.items(), kept))
            return {key: self.cut(member, (*path, key)) for key, member in members}
        return value

    def _keep(self, path: tuple[str, ...], size: int, most: int, unit: str) -> int:
        if size > most:
            self.places.append((len(path), f"{'.'.join(path)[:200]}: the first {most} of {size} {unit}"))
        return min(size, most)

    def report(self) -> list[str]:
        """The outermost first, because they hide the most."""
        places = [place for _, place in sorted(self.places, key=lambda place: place[0])]
        more = len(places) - _MOST_PLACES
        return places[:_MOST_PLACES] + ([f"and {more} more places"] if more > 0 else [])
