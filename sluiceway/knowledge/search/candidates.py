"""A bounded set of segments worth ranking, picked by the text index.

Each term has three lists in the index: the segments that have it, that repeat it, and that are about it. A search
reads the lists that tell most for their length, and keeps the segments that are on the best of them. Quoted
phrases that few segments have need no lists: all of those segments are ranked.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from uuid import UUID

from sqlalchemy import (
    ARRAY,
    ColumnElement,
    Float,
    FromClause,
    Integer,
    Subquery,
    Text,
    Uuid,
    and_,
    any_,
    cast,
    func,
    literal_column,
    select,
    true,
)
from sqlalchemy.dialects.postgresql import TSQUERY

from models import Document
from models.passages import Segment
from sluiceway.infra.services import Transaction
from sluiceway.knowledge import marks
from sluiceway.knowledge.removal import IS_PRESENT
from sluiceway.knowledge.search.query import Query, all_of, any_of, has, has_phrase
from sluiceway.knowledge.search.statistics import Statistics
from sluiceway.knowledge.words import DIVIDER

_CANDIDATES = 400
# So that one long document cannot take every place.
_SEGMENTS_PER_DOCUMENT = 5
# How many entries of the lists a search reads, about.
_BUDGET = 20_000
# A filter that lets more documents through is cheaper to test on the best segments than to list.
_NARROW_FILTER = 10_000
_EVERY = 2**31 - 1
# A list's mark, its usual share of the segments that have the term, and what being on it adds to the term's weight.
_TIERS = (("", 1.0, 1.0), (marks.FREQUENT, 0.3, 0.5), (marks.LEADING, 0.12, 0.4))
# Where a term's whole list goes unread, each of its shorter ones carries this much of its weight.
_STAND_IN = 0.3


@dataclass(frozen=True)
class Candidate:
    document_id: UUID
    first_passage: int
    length: int
    # Of the query's terms, of its phrases' words and of the divider.
    positions: dict[str, list[int]]


@dataclass(frozen=True)
class _List:
    tsquery: str
    weight: float
    most: int


async def read_candidates(
    tx: Transaction,
    workspace_id: UUID,
    query: Query,
    statistics: Statistics,
    where: Sequence[ColumnElement[bool]],
    limit: int,
) -> list[Candidate]:
    """They are of at least `limit` documents, if that many match."""
    gate = _gate(workspace_id, query)
    visible = and_(Document.workspace_id == workspace_id, IS_PRESENT, *where)
    count = max(_CANDIDATES, limit * _SEGMENTS_PER_DOCUMENT)
    if query.required and (few := await _few_with_a_phrase(tx, gate, query, visible, count)) is not None:
        return await _read(tx, few, query)

    async def read(lists: list[_List], *, filter_first: bool) -> list[Candidate]:
        gated = [_List(all_of([gate, each.tsquery]), each.weight, each.most) for each in lists]
        listed = _listed(gated, visible if where and filter_first else None)
        return await _read(tx, _best(listed, visible, query, statistics, count), query)

    lists, complete = _choose_lists(statistics)
    candidates = await read(lists, filter_first=bool(where) and await _is_narrow(tx, visible))
    if not complete and len({candidate.document_id for candidate in candidates}) < limit:
        # Common words, with a filter or an exclusion that lets few through. Slow is better than missing.
        candidates = await read([*lists, _List(any_of(map(has, statistics.weights)), 0, _EVERY)], filter_first=True)
    return candidates


async def _few_with_a_phrase(
    tx: Transaction, gate: str, query: Query, visible: ColumnElement[bool], most: int
) -> FromClause | None:
    """The matching documents' segments that have a quoted phrase. None if more than `most` segments have one."""
    has_one = _matches(all_of([gate, any_of(map(has_phrase, query.required))]))
    holding = select(Segment.document_id, Segment.first_passage).where(has_one)
    segments = (await tx.session.execute(holding.limit(most + 1))).all()
    if len(segments) > most:
        return None
    ids = cast([segment.document_id for segment in segments], ARRAY(Uuid))
    matching = select(Document.id).where(Document.id == any_(ids), visible, *_tests(Document.id.expression, query))
    kept = set(await tx.session.scalars(matching))
    return (
        func.unnest(
            cast([id for id, _ in segments if id in kept], ARRAY(Uuid)),
            cast([first for id, first in segments if id in kept], ARRAY(Integer)),
        )
        .table_valued("document_id", "first_passage")
        .render_derived()
    )


async def _is_narrow(tx: Transaction, visible: ColumnElement[bool]) -> bool:
    return await tx.session.scalar(select(Document.id).where(visible).offset(_NARROW_FILTER).limit(1)) is None


def _choose_lists(statistics: Statistics) -> tuple[list[_List], bool]:
    """Also tells whether they hold every segment that has a term."""
    offers = [
        (statistics.frequencies[term] * share, weight * gain, mark, term)
        for term, weight in statistics.weights.items()
        for mark, share, gain in _TIERS
    ]
    chosen: dict[tuple[str, str], float] = {}
    spent = 0.0
    for size, weight, mark, term in sorted(offers, key=lambda offer: offer[0] / offer[1]):
        if spent + size <= _BUDGET or not chosen:
            spent += size
            chosen[mark, term] = weight
    unread = {term: weight for term, weight in statistics.weights.items() if ("", term) not in chosen}
    lists = [
        _List(has(mark + term), weight + _STAND_IN * unread.get(term, 0), _BUDGET if term in unread else _EVERY)
        for (mark, term), weight in chosen.items()
    ]
    if unread:
        lists.append(_List(all_of(map(has, statistics.weights)), sum(unread.values()), _BUDGET // 4))
    return lists, not unread


def _gate(workspace_id: UUID, query: Query) -> str:
    """What the index alone can tell of the query's conditions. It knows no positions, and no whole documents."""
    parts = [has(marks.sample(workspace_id))]
    parts += [f"!{has_phrase(phrase)}" for phrase in query.excluded if len(phrase) == 1]
    if query.required:
        parts.append(any_of(all_of(map(has, dict(phrase))) for phrase in query.required))
    return all_of(parts)


def _listed(lists: list[_List], only: ColumnElement[bool] | None) -> Subquery:
    """The segments on the lists, with the sum of those lists' weights."""
    each = (
        func.unnest(
            cast(cast([one.tsquery for one in lists], ARRAY(Text)), ARRAY(TSQUERY)),
            cast([one.weight for one in lists], ARRAY(Float)),
            cast([one.most for one in lists], ARRAY(Integer)),
        )
        .table_valued("tsquery", "weight", "most")
        .render_derived()
    )
    members = select(Segment.document_id, Segment.first_passage, Segment.length)
    members = members.where(Segment.vector.bool_op("@@")(each.c.tsquery))
    if only is not None:
        # Written so that it is one hash table. As a join, it could have every vector unpacked once for each list.
        allowed = select(func.unnest(select(func.array_agg(Document.id)).where(only).scalar_subquery()))
        members = members.where(Segment.document_id.in_(allowed).is_(True))
    entries = members.limit(each.c.most).correlate(each).lateral()
    weighed = select(*entries.c, func.sum(each.c.weight).label("weight")).select_from(each).join(entries, true())
    return weighed.group_by(*entries.c).subquery()


def _best(listed: Subquery, visible: ColumnElement[bool], query: Query, statistics: Statistics, count: int) -> Subquery:
    promise = listed.c.weight / (0.8 + 0.2 * cast(listed.c.length, Float) / statistics.mean_length)
    place = func.row_number().over(partition_by=listed.c.document_id, order_by=promise.desc())
    placed = select(listed.c.document_id, listed.c.first_passage, promise.label("promise"), place.label("place"))
    # OFFSET keeps the planner from testing before it sorts: the tests are dear, and stop once enough have passed.
    ordered = placed.order_by(promise.desc()).offset(0).subquery()
    is_visible = select(visible).where(Document.id == ordered.c.document_id).scalar_subquery()
    best = select(ordered.c.document_id, ordered.c.first_passage)
    best = best.where(ordered.c.place <= _SEGMENTS_PER_DOCUMENT, is_visible, *_tests(ordered.c.document_id, query))
    return best.order_by(ordered.c.promise.desc()).limit(count).subquery()


def _tests(document_id: ColumnElement[UUID], query: Query) -> list[ColumnElement[bool]]:
    """That the whole document has each phrase, and nothing that is excluded."""

    def contains(tsquery: str) -> ColumnElement[bool]:
        return select(func.bool_or(_matches(tsquery))).where(Segment.document_id == document_id).scalar_subquery()

    tests = [contains(has_phrase(phrase)) for phrase in query.required]
    return [*tests, ~contains(any_of(map(has_phrase, query.excluded)))] if query.excluded else tests


def _matches(tsquery: str) -> ColumnElement[bool]:
    return Segment.vector.bool_op("@@")(cast(cast(tsquery, Text), TSQUERY))


async def _read(tx: Transaction, chosen: FromClause, query: Query) -> list[Candidate]:
    lexemes = [DIVIDER, *query.terms, *(lexeme for phrase in query.required for lexeme, _ in phrase)]
    marked = func.setweight(Segment.vector, literal_column("'A'"), cast(lexemes, ARRAY(Text)))
    vector = cast(func.ts_filter(marked, literal_column("'{a}'")), Text).label("vector")
    segments = select(Segment.document_id, Segment.first_passage, Segment.length, vector).join(
        chosen, (Segment.document_id == chosen.c.document_id) & (Segment.first_passage == chosen.c.first_passage)
    )
    rows = await tx.session.execute(segments)
    return [Candidate(row.document_id, row.first_passage, row.length, _positions(row.vector)) for row in rows]


def _positions(vector: str) -> dict[str, list[int]]:
    """Reads `'cat':3A,9A 'dog':4A`."""
    entries = (entry.rpartition(":") for entry in vector.split())
    return {lexeme[1:-1]: list(map(int, positions[:-1].split("A,"))) for lexeme, _, positions in entries}
