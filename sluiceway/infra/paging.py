"""Pages of lists that grow. One statement reads the same page of many parents, however long their lists are."""

import base64
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any, Generic, TypeVar
from uuid import UUID

from sqlalchemy import ARRAY, ColumnElement, Select, TableValuedAlias, cast, func, select, true, tuple_
from sqlalchemy.orm import InstrumentedAttribute, aliased

from models import Base
from sluiceway.errors import Invalid
from sluiceway.infra.inputs import refuse
from sluiceway.infra.services import Transaction

Row = TypeVar("Row", bound=Base)
Column = InstrumentedAttribute[Any]

MAX_LIMIT = 200


@dataclass(frozen=True)
class Window:
    limit: int = 50
    offset: int = 0
    after: str | None = None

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
    if len(parent_ids) == 1:
        query = _page_query(rows, parent_ids[0], window)
    else:
        parents = _table_of(parent_ids, rows.parent)
        page = aliased(rows.model, _page_query(rows, parents.c.value, window).lateral())
        order = _sorted(rows, [getattr(page, column.key) for column in rows.order])
        query = select(page).select_from(parents).join(page, true()).order_by(*order)
    found: dict[UUID, list[Row]] = {parent_id: [] for parent_id in parent_ids}
    for row in await tx.session.scalars(query):
        found[getattr(row, rows.parent.key)].append(row)
    return {
        parent_id: Page(items[: window.limit], _next_cursor(rows, items, window), rows, parent_id)
        for parent_id, items in found.items()
    }


async def count_rows(tx: Transaction, parent_ids: Sequence[UUID], rows: Rows[Row]) -> dict[UUID, int]:
    wanted = [column.in_(values) for column, values in rows.among.items()]
    query = select(rows.parent, func.count()).where(rows.parent.in_(parent_ids), *rows.where, *wanted)
    counts = await tx.session.execute(query.group_by(rows.parent))
    return dict.fromkeys(parent_ids, 0) | dict(counts.all())


def _page_query(rows: Rows[Row], parent_id: UUID | ColumnElement[Any], window: Window) -> Select[Row]:
    where = [rows.parent == parent_id, *rows.where]
    if window.after is not None:
        position, cursor = tuple_(*rows.order), _parse_cursor(rows, window.after)
        where.append(position < cursor if rows.descending else position > cursor)
    query = select(rows.model).where(*where).order_by(*_sorted(rows, rows.order)).correlate_except(rows.model)
    if rows.among:
        tables = {column: _table_of(wanted, column) for column, wanted in rows.among.items()}
        best = query.where(*(column == table.c.value for column, table in tables.items()))
        each = aliased(rows.model, best.limit(window.offset + window.limit + 1).lateral())
        first, *others = tables.values()
        query = select(each).select_from(first)
        for table in (*others, each):
            query = query.join(table, true())
        query = query.order_by(*_sorted(rows, [getattr(each, column.key) for column in rows.order]))
    # One row more than asked tells whether a next page exists.
    return query.offset(window.offset or None).limit(window.limit + 1)


def _table_of(values: Sequence[object], like: Column) -> TableValuedAlias:
    return func.unnest(cast(values, ARRAY(like.type))).table_valued("value").render_derived()


def _sorted(rows: Rows[Row], columns: Sequence[Column]) -> list[ColumnElement[Any]]:
    return [column.desc() if rows.descending else column.asc() for column in columns]


def _next_cursor(rows: Rows[Row], items: list[Row], window: Window) -> str | None:
    if len(items) <= window.limit:
        return None
    position = "|".join(str(getattr(items[window.limit - 1], column.key)) for column in rows.order)
    return base64.urlsafe_b64encode(position.encode()).decode()


def _parse_cursor(rows: Rows[Row], cursor: str) -> tuple[object, ...]:
    try:
        parts = base64.urlsafe_b64decode(cursor).decode().split("|")
        kinds = [column.type.python_type for column in rows.order]
        return tuple(
            datetime.fromisoformat(part) if kind is datetime else kind(part)
            for kind, part in zip(kinds, parts, strict=True)
        )
    except ValueError:
        raise Invalid({"after": "is not a cursor of this list; pass the nextCursor of the page before"}) from None
