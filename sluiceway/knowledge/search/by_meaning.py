"""The retriever by meaning: the nearest few hundred by their signs, scored again from their stored vectors."""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from sluiceway.infra.services import Services
from sluiceway.knowledge.embedding import vectors
from sluiceway.knowledge.embedding.model import signs
from sluiceway.knowledge.embedding.vectors import Log
from sluiceway.knowledge.search.bit_index import Bits, nearest
from sluiceway.knowledge.search.indexes import WorkspaceIndex
from sluiceway.knowledge.search.query_model import unit_vectors
from sluiceway.knowledge.search.scope import Found, Scope

# Signs are a rough guide, so this many more are scored than are wanted.
_SPARES = 150
# Reading a vector costs as much as listing this many passages of a filter.
_READ_COST = 4
_MAX_READ = 20_000

Vector = NDArray[np.float32]


class Stored:
    """The vectors that one search has read, by their texts' keys. None is read twice."""

    def __init__(self, services: Services, log: Log) -> None:
        self.log = log
        self._services = services
        self._tried: set[int] = set()
        self._quantized: dict[int, bytes] = {}

    def __contains__(self, key: int) -> bool:
        return key in self._quantized

    async def read(self, keys: Iterable[int]) -> None:
        if new := set(keys) - self._tried:
            self._quantized |= await self._services.read(vectors.read, self.log, new)
            self._tried |= new

    def rows(self, keys: Iterable[int]) -> Vector:
        return unit_vectors(b"".join(map(self._quantized.__getitem__, keys)), self.log.dimensions)


@dataclass(frozen=True)
class Question:
    """A query that is embedded, and where to look for it."""

    quantized: bytes
    bits: Bits
    stored: Stored
    # The cosine of unrelated texts, by this model.
    baseline: float

    @cached_property
    def vector(self) -> Vector:
        vector: Vector = unit_vectors(self.quantized, len(self.quantized))[0]
        return vector

    def similarities(self, rows: Vector, to: Vector) -> Vector:
        """On one scale for all models: about 0 for what is unrelated, and 1 for the same."""
        cosines: Vector = np.einsum("ij,j->i", rows, to)
        return (cosines - self.baseline) / (1 - self.baseline)

    def similarities_of(self, keys: Iterable[int]) -> Vector:
        return self.similarities(self.stored.rows(keys), self.vector)


class Shortlist(NamedTuple):
    """The texts that are nearest by their signs."""

    keys: list[int]
    # How many there are for each one that is in scope.
    odds: float
    # Whether no longer list can be had.
    is_all: bool


async def retrieve(
    index: WorkspaceIndex, scope: Scope, question: Question, listed: Shortlist, depth: int
) -> list[Found]:
    """Those in scope that are nearer than by accident, best first. Fewer than `depth` only if no more are."""
    effort = 1
    while True:
        keys, odds, is_all = listed
        await question.stored.read(keys)
        present = [key for key in keys if key in question.stored]
        # Some may be of removed documents.
        tried = math.ceil(1.3 * effort * odds * depth)
        found, related = await index.run(_score, scope, question, present, tried)
        # Either nearly all that were read are related, or most have been deleted.
        may_be_more_beyond = not is_all and (related >= len(keys) * 0.9 or len(present) < len(keys) / 2)
        if len(found) >= depth or not (related > tried or may_be_more_beyond):
            return found[:depth]
        effort *= 4
        listed = await index.run(shortlist, scope, question, effort * (depth + _SPARES))


def shortlist(scope: Scope, question: Question, depth: int) -> Shortlist:
    live, count = scope.snapshot.progress.live, depth + _SPARES
    in_scope = live if scope.is_everything else scope.count()
    odds = live / in_scope if in_scope else 1
    is_narrow = not scope.is_everything and in_scope <= _READ_COST * count * odds
    keys, distances = question.bits.distances(signs(question.quantized), scope.text_keys() if is_narrow else None)
    odds = 1 if is_narrow else odds
    count = min(int(count * odds), _MAX_READ)
    return Shortlist(nearest(keys, distances, count), odds, count >= min(len(keys), _MAX_READ))


def _score(scope: Scope, question: Question, keys: list[int], tried: int) -> tuple[list[Found], int]:
    """Those in scope of the `tried` nearest, and how many of the keys are related."""
    similarities = question.similarities_of(keys)
    count = int((similarities >= _floor(scope)).sum())
    best = {keys[row]: float(similarities[row]) for row in np.argsort(-similarities)[: min(count, tried)].tolist()}
    found = (Found(id, document, best[scope.text_key_of[id]]) for id, document, _ in scope.with_texts(best))
    return sorted(found, key=lambda each: (-each.score, each.passage)), count


def _floor(scope: Scope) -> float:
    """The least similarity that is no accident. Among many passages, some are near to anything."""
    return 0.2 + 0.035 * math.log10(max(scope.size, 1))
