"""BM25 over a segment and over its best passage, with more for terms in the title or side by side."""

from bisect import bisect
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from uuid import UUID

from sluiceway.knowledge.passages import DIVIDER
from sluiceway.knowledge.search.candidates import Candidate
from sluiceway.knowledge.search.query import Query
from sluiceway.knowledge.search.statistics import Statistics

_K1 = 1.5
_B = 0.75
_TITLE_WEIGHT = 0.3
_NEIGHBOURS_WEIGHT = 0.3
_PASSAGE_WEIGHT = 0.5
_USUAL_PASSAGE_LENGTH = 160


@dataclass(frozen=True)
class Match:
    document_id: UUID
    passage_number: int
    score: float


def rank(candidates: Iterable[Candidate], query: Query, statistics: Statistics) -> list[Match]:
    """The best match in each document, best first."""
    matches = (_match(candidate, query, statistics) for candidate in candidates)
    best: dict[UUID, Match] = {}
    for match in sorted(matches, key=lambda match: (-match.score, match.document_id, match.passage_number)):
        best.setdefault(match.document_id, match)
    return list(best.values())


def _match(candidate: Candidate, query: Query, statistics: Statistics) -> Match:
    dividers = candidate.positions[DIVIDER]
    # Where each passage begins. What lies before the first is the title.
    starts = dividers[::2]
    segment_damping = _damping(candidate.length, statistics.mean_length)
    score = 0.0
    passage_scores: dict[int, float] = defaultdict(float)
    for weight, positions in _features(candidate, query, statistics):
        score += weight * _saturated(len(positions), segment_damping)
        counts: dict[int, int] = defaultdict(int)
        for position in positions:
            counts[min(bisect(starts, position), len(starts) - 1)] += 1
        if counts.pop(0, 0):
            score += weight * _TITLE_WEIGHT
        for place, count in counts.items():
            damping = _damping(starts[place] - starts[place - 1], _USUAL_PASSAGE_LENGTH)
            passage_scores[place - 1] += weight * _saturated(count, damping)
    passage = max(passage_scores, key=lambda number: (passage_scores[number], -number), default=0)
    score += _PASSAGE_WEIGHT * passage_scores[passage]
    return Match(candidate.document_id, candidate.first_passage + passage, score)


def _features(candidate: Candidate, query: Query, statistics: Statistics) -> Iterator[tuple[float, list[int]]]:
    """The weight and the positions of each term that is there, and of each pair that stands as in the query."""
    weights, positions = statistics.weights, candidate.positions
    for term, weight in weights.items():
        if term in positions:
            yield weight, positions[term]
    for first, second, distance in query.neighbours:
        if first in positions and second in positions:
            seconds = set(positions[second])
            if together := [position for position in positions[first] if position + distance in seconds]:
                yield _NEIGHBOURS_WEIGHT * (weights[first] + weights[second]) / 2, together


def _damping(length: int, usual_length: float) -> float:
    return _K1 * (1 - _B + _B * length / usual_length)


def _saturated(count: int, damping: float) -> float:
    return count * (_K1 + 1) / (count + damping)
