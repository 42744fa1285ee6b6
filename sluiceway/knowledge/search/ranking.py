"""BM25 over a segment and over its best passage, with more for terms in a title or a heading, or side by side."""

from bisect import bisect
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import partial
from itertools import groupby, pairwise
from uuid import UUID

from sluiceway.knowledge.search.candidates import Candidate
from sluiceway.knowledge.search.query import Query
from sluiceway.knowledge.search.statistics import Statistics
from sluiceway.knowledge.words import DIVIDER

_K1 = 1.5
_B = 0.75
_TITLE_WEIGHT = 0.7
_HEADING_WEIGHT = 0.6
_NEIGHBOURS_WEIGHT = 0.3
_PASSAGE_WEIGHT = 0.5
_USUAL_TITLE_LENGTH = 8
_USUAL_PASSAGE_LENGTH = 160


@dataclass(frozen=True)
class Match:
    document_id: UUID
    passage_number: int
    score: float
    candidate: Candidate
    has_phrase: bool


def rank(candidates: Iterable[Candidate], query: Query, statistics: Statistics) -> list[Match]:
    """The best match in each document, best first. Within a document, a passage with a quoted phrase wins."""
    matches = (_match(candidate, query, statistics) for candidate in candidates)
    best: dict[UUID, Match] = {}
    for match in sorted(matches, key=lambda match: (not match.has_phrase, -match.score, match.passage_number)):
        best.setdefault(match.document_id, match)
    return sorted(best.values(), key=lambda match: (-match.score, match.document_id))


def _match(candidate: Candidate, query: Query, statistics: Statistics) -> Match:
    # Part 0 is the title. Then each passage has two: its heading and its text.
    ends = candidate.positions[DIVIDER]
    lengths = [end - start for start, end in pairwise([0, *ends])]
    score = 0.0
    passage_scores: dict[int, float] = defaultdict(float)
    for weight, positions in _features(candidate, query, statistics):
        score += weight * _saturated(len(positions), candidate.length / statistics.mean_length)
        for part, members in groupby(positions, partial(bisect, ends, hi=len(ends) - 1)):
            count = len(list(members))
            passage, is_text = divmod(part - 1, 2)
            if part == 0:
                score += _TITLE_WEIGHT * weight * _saturated(count, lengths[part] / _USUAL_TITLE_LENGTH)
            elif is_text:
                passage_scores[passage] += weight * _saturated(count, lengths[part] / _USUAL_PASSAGE_LENGTH)
            else:
                passage_scores[passage] += _HEADING_WEIGHT * weight * _saturated(1, lengths[part] / _USUAL_TITLE_LENGTH)
    with_phrase = _passages_with_a_phrase(candidate, query)
    best = max(with_phrase or passage_scores, key=lambda number: (passage_scores[number], -number), default=0)
    score += _PASSAGE_WEIGHT * passage_scores[best]
    return Match(candidate.document_id, candidate.first_passage + best, score, candidate, bool(with_phrase))


def _passages_with_a_phrase(candidate: Candidate, query: Query) -> set[int]:
    ends, parts = candidate.positions[DIVIDER], set()
    for phrase in query.required:
        first = phrase[0][1]
        starts = ({at - place + first for at in candidate.positions.get(lexeme, ())} for lexeme, place in phrase)
        parts |= {bisect(ends, start, hi=len(ends) - 1) for start in set.intersection(*starts)}
    return {(part - 1) // 2 for part in parts if part}


def sightings(match: Match, query: Query, statistics: Statistics) -> list[tuple[float, list[int]]]:
    """For each term and pair: its weight, and at which words of the passage's text it stands, counted from 0."""
    heading = 2 * (match.passage_number - match.candidate.first_passage) + 1
    bounds = match.candidate.positions[DIVIDER][heading : heading + 2]
    return [
        (weight, [position - bounds[0] - 1 for position in positions if bounds[0] < position < bounds[-1]])
        for weight, positions in _features(match.candidate, query, statistics)
    ]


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
                # A pair is rarer than its words, so it counts even where they are everywhere.
                yield _NEIGHBOURS_WEIGHT * (1 + (weights[first] + weights[second]) / 2), together


def _saturated(count: int, relative_length: float) -> float:
    return count * (_K1 + 1) / (count + _K1 * (1 - _B + _B * relative_length))
