"""The retriever by meaning: the nearest passages by their signs, scored again from their stored vectors."""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from sluiceway.infra.services import Services
from sluiceway.knowledge.embedding import vectors
from sluiceway.knowledge.embedding.vectors import Log
from sluiceway.knowledge.search.bit_index import Bits
from sluiceway.knowledge.search.query_model import unit_vectors
from sluiceway.knowledge.search.scope import Found, Ranking, Scope

# Signs are a rough guide, so this many more are scored than are wanted.
_SPARES = 40
# Looking up a text's passages costs as much as listing this many passages of a filter.
_LOOKUP_COST = 8
_MAX_LOOKUPS = 20_000

Vector = NDArray[np.float32]


class Stored:
    """The vectors that one search has read, by their texts' keys."""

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


def candidates(scope: Scope, question: Question, depth: int) -> list[Found]:
    """The passages in scope that seem nearest, unscored. Fewer than `depth` only if no more are found."""
    live, count, among = scope.snapshot.progress.live, depth + _SPARES, None
    if not scope.is_everything:
        in_scope = scope.count()
        lookups = count * live // max(in_scope, 1)
        count, among = (count, scope.text_keys()) if in_scope <= _LOOKUP_COST * lookups else (lookups, None)
    while True:
        keys = question.bits.nearest(question.quantized, min(count, _MAX_LOOKUPS), among)
        # Some texts may be of removed documents.
        if len(found := scope.with_texts(keys)) >= depth or len(keys) < count:
            return found
        count *= 4


def related(scope: Scope, question: Question, found: list[Found], depth: int) -> Ranking:
    """Of the candidates whose vectors have been read, those that are nearer than by accident."""
    read = [each for each in found if scope.text_key_of[each.passage] in question.stored]
    similarities = question.similarities_of(scope.text_key_of[each.passage] for each in read).tolist()
    # Among many passages, some are near to anything.
    floor = 0.2 + 0.035 * math.log10(max(scope.size, 1))
    scored = zip(read, similarities, strict=True)
    hits = (Found(passage, document, score) for (passage, document, _), score in scored if score >= floor)
    return Ranking.of(sorted(hits, key=lambda each: (-each.score, each.passage)), depth)
