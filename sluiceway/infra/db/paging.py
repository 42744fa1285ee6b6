"""Pages of lists that grow. One statement reads the same page of many parents, however long their lists are."""

import base64
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime
from functools import lru_cache
from operator import attrgetter
from typing import Any, Generic, TypeVar
from uuid import UUID

from sqlalchemy import (
    ARRAY,
    BigInteger,
    ColumnElement,
    TableValuedAlias,
    bindparam,
    cast,
    func,
    select,
    true,
    tuple_,
)
from sqlalchemy.orm import InstrumentedAttribute

from models import Base
from sluiceway.errors import Invalid
from sluiceway.infra.db.sql import Built, Columns, Query, columns_of
from sluiceway.infra.inputs import refuse, storable
from sluiceway.infra.services import Transaction

Row = TypeVar("Row", bound=Base)
Column = InstrumentedAttribute[Any]

MAX_LIMIT = 200


@dataclass(frozen=True)
class Window:
    limit: int = 50
    offset: int = 0
    after: str | None = None
    # What will be read of each item. Unless each of these is a column, or with None, the items are whole.
    attributes: frozenset[str] | None = None

    def __post_init__(self) -> None:
        faults = limit_faults(self.limit)
        if self.offset < 0:
            faults["offset"] = "cannot be negative"
        elif self.offset and self.after is not None:
            faults["after"] = "cannot be used together with offset"
        refuse(faults)


def limit_faults(limit: int) -> dict[str, str]:
    return {} if 1 <= limit <= MAX_LIMIT else {"limit": f"must be from 1 to {MAX_LIMIT}"}


@dataclass(frozen=True, eq=False)
class Rows(Generic[Row]):
    """Which rows a list has under each parent, and their order. The order's columns are unique within a parent."""

    model: type[Row]
    parent: Column
    order: tuple[Column, ...]
    descending: bool = True
    where: Sequence[ColumnElement[bool]] = ()
    # Columns that an index has between the parent and the order, with the values wanted. Each combination is read
    # from that index on its own and the results are merged, so a rare value is found as fast as a common one.
    among: Mapping[Column, Sequence[object]] = field(default_factory=dict)


@dataclass(frozen=True)
class Page(Generic[Row]):
    items: list[Row]
    next_cursor: str | None
    # For `count_rows`, should the total be wanted.
    rows: Rows[Row]
    parent_id: UUID


async def read_pages(
    tx: Transaction, parent_ids: Sequence[UUID], rows: Rows[Row], window: Window
) -> dict[UUID, Page[Row]]:
    """The items are read-only, as `Columns.read` makes them."""
    one = len(parent_ids) == 1
    # A condition or a cursor may hold a caller's text, which is not to be kept.
    query = (_built if rows.where or window.after else _kept)(rows, window, one)
    result = await tx.db.rows(query, {"parent": parent_ids[0] if one else list(parent_ids)})
    found: dict[UUID, list[Row]] = {parent_id: [] for parent_id in parent_ids}
    parent_of = attrgetter(rows.parent.key)
    for item in map(_columns(rows, window).read, result):
        found[parent_of(item)].append(item)
    return {
        parent_id: Page(items[: window.limit], _next_cursor(rows, items, window), rows, parent_id)
        for parent_id, items in found.items()
    }


async def measure_pages(
    tx: Transaction, parent_ids: Sequence[UUID], rows: Rows[Row], window: Window, text: Column
) -> list[int]:
    """The bytes that `read_pages` would read of one column, for each page."""
    page = _query(rows, window, False).subquery()
    query = select(func.sum(func.octet_length(page.c[text.key]))).group_by(page.c[rows.parent.key])
    return list(await tx.session.scalars(query, {"parent": list(parent_ids)}))


async def count_rows(tx: Transaction, parent_ids: Sequence[UUID], rows: Rows[Row]) -> dict[UUID, int]:
    wanted = [column.in_(values) for column, values in rows.among.items()]
    query = select(rows.parent, func.count()).where(rows.parent.in_(parent_ids), *rows.where, *wanted)
    counts = await tx.session.execute(query.group_by(rows.parent))
    return dict.fromkeys(parent_ids, 0) | dict(counts.all())


def _columns(rows: Rows[Row], window: Window) -> Columns[Row]:
    if window.attributes is None:
        return columns_of(rows.model)
    return columns_of(rows.model, window.attributes.union(column.key for column in (rows.parent, *rows.order)))


def _query(rows: Rows[Any], window: Window, of_one_parent: bool) -> Query:
    if of_one_parent:
        return _page_query(rows, bindparam("parent", type_=rows.parent.type), window)
    parents = _table_of(bindparam("parent"), rows.parent)
    return _merged(rows, [parents], _page_query(rows, parents.c.value, window))


def _built(rows: Rows[Any], window: Window, of_one_parent: bool) -> Built:
    return Built(_query(rows, window, of_one_parent))


# Building a query takes longer than running it, so a `Rows` that is used again keeps its own.
_kept = lru_cache(maxsize=256)(_built)


def _page_query(rows: Rows[Row], parent_id: ColumnElement[Any], window: Window) -> Query:
    columns = columns_of(rows.model).by_key
    where = [columns[rows.parent.key] == parent_id, *rows.where]
    order = [columns[column.key] for column in rows.order]
    if window.after is not None:
        position, cursor = tuple_(*order), _parse_cursor(rows, window.after)
        where.append(position < cursor if rows.descending else position > cursor)
    query = _columns(rows, window).select().where(*where)
    query = query.order_by(*_sorted(rows, order)).correlate_except(rows.model.__table__)
    if rows.among:
        tables = {column: _table_of(wanted, column) for column, wanted in rows.among.items()}
        best = query.where(*(columns[column.key] == table.c.value for column, table in tables.items()))
        query = _merged(rows, list(tables.values()), best.limit(window.offset + window.limit + 1))
    # One row more than asked tells whether a next page exists.
    return query.offset(window.offset or None).limit(window.limit + 1)


def _merged(rows: Rows[Row], tables: list[TableValuedAlias], for_each: Query) -> Query:
    """A query's rows for each combination of the tables' values, in one order."""
    each = for_each.lateral()
    query = select(each).select_from(tables[0])
    for table in (*tables[1:], each):
        query = query.join(table, true())
    return query.order_by(*_sorted(rows, [each.c[column.key] for column in rows.order]))


def _table_of(values: object, like: Column) -> TableValuedAlias:
    return func.unnest(cast(values, ARRAY(like.type))).table_valued("value").render_derived()


def _sorted(rows: Rows[Row], columns: Sequence[ColumnElement[Any]]) -> list[ColumnElement[Any]]:
    return [column.desc() if rows.descending else column.asc() for column in columns]


def _next_cursor(rows: Rows[Row], items: list[Row], window: Window) -> str | None:
    if len(items) <= window.limit:
        return None
    position = "|".join(str(getattr(items[window.limit - 1], column.key)) for column in rows.order)
    return base64.urlsafe_b64encode(position.encode()).decode()


def _parse_cursor(rows: Rows[Row], cursor: str) -> tuple[object, ...]:
    try:
        parts = base64.urlsafe_b64decode(cursor).decode().split("|")
        return tuple(_parse_part(part, column) for column, part in zip(rows.order, parts, strict=True))
    except (ValueError, OverflowError):
        raise Invalid({"after": "is not a cursor of this list; pass the nextCursor of the page before"}) from None


def _parse_part(part: str, column: Column) -> object:
    """Only a value that the column could hold."""
    kind = column.type.python_type
    value = datetime.fromisoformat(part).astimezone(UTC) if kind is datetime else kind(part)
    bits = 63 if isinstance(column.type, BigInteger) else 31
    if storable(part) != part or (kind is int and abs(int(part)) >= 2**bits):
        raise ValueError(part)
    return value
