"""Following one run's progress, or every status change in a workspace."""

import asyncio
from collections.abc import AsyncGenerator, Collection, Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Any, Self
from uuid import UUID

from sqlalchemy import bindparam, inspect, select

from models import IN_FLIGHT, Event, EventLog, Pipeline, Run, RunStatus
from sluiceway.accounts.context import Context
from sluiceway.accounts.permissions import Permission
from sluiceway.accounts.watcher import Watcher
from sluiceway.errors import Conflict, Invalid, NotFound
from sluiceway.infra.db.sql import Sql
from sluiceway.infra.messaging import following
from sluiceway.infra.messaging.events import topic
from sluiceway.infra.messaging.hub import Inbox
from sluiceway.infra.services import Transaction
from sluiceway.pipelines.definitions import read_pipeline

PROGRESS_INTERVAL_SECONDS = 0.25

_EVENTS = """SELECT workspace_id, number, at, run_id, pipeline_id, status FROM events
    WHERE workspace_id = :workspace AND number > :after"""
# With the limit as a parameter, Postgres would plan each reading anew.
_OLDEST_EVENTS = Sql(f"{_EVENTS} ORDER BY number LIMIT {following.BUFFER}")
_NEWEST_EVENTS = Sql(f"{_EVENTS} ORDER BY number DESC LIMIT {following.BUFFER}")
_RUN_WITH_PIPELINE = (
    select(Run, Pipeline).join(Pipeline, Pipeline.id == Run.pipeline_id).where(Run.id == bindparam("id"))
)


@dataclass(frozen=True, eq=False, slots=True, weakref_slot=True)
class StatusChange:
    """An event. Thousands of subscribers read each, and a model's attributes are slow for that."""

    workspace_id: UUID
    number: int
    at: datetime
    run_id: UUID
    pipeline_id: UUID
    status: RunStatus

    @property
    def previous(self) -> int:
        return self.number - 1

    @classmethod
    def of(cls, row: Sequence[Any]) -> Self:
        workspace_id, number, at, run_id, pipeline_id, status = row
        return cls(workspace_id, number, at, run_id, pipeline_id, RunStatus(status))


async def watch_run(watcher: Watcher, id: UUID) -> AsyncGenerator[Run, None]:
    first = await watcher.read(_read_first, id)
    watcher.confine_to(first.workspace_id, Permission.CONNECTORS_READ)
    if first.status not in IN_FLIGHT:
        yield first
        return

    async def reread(tx: Transaction, last: Run | None) -> list[Run]:
        return [await _read_with_pipeline(tx, id) or await _as_it_ended(tx, last or first)]

    # All that is sent comes from the shared readings, so the end of a deleted run is no older than any of it.
    with watcher.follow(topic("run", id), reread, at_once=True) as inbox:
        run = await _newer(inbox, first.revision - 1)
        yield run
        while run.status in IN_FLIGHT:
            run = await _next_to_send(inbox, run)
            yield run


def last_known_pipeline(run: Run) -> Pipeline | None:
    """Of a run that is being watched: its pipeline as it was last read, which may have been deleted since."""
    return vars(run).get("last_known_pipeline")


async def _read_first(ctx: Context, id: UUID) -> Run:
    if (run := await _read_with_pipeline(ctx, id)) is None:
        raise NotFound("run")
    ctx.principal.require(run.workspace_id, Permission.CONNECTORS_READ, "run")
    return run


async def _read_with_pipeline(tx: Transaction, id: UUID) -> Run | None:
    row = (await tx.session.execute(_RUN_WITH_PIPELINE, {"id": id})).first()
    return None if row is None else _remembering(*row)


def _remembering(run: Run, pipeline: Pipeline | None) -> Run:
    vars(run)["last_known_pipeline"] = pipeline
    return run


async def _next_to_send(inbox: Inbox[Run], sent: Run) -> Run:
    """A new status at once, or the latest progress once the interval has passed."""
    quiet_until = asyncio.get_running_loop().time() + PROGRESS_INTERVAL_SECONDS
    latest = await _newer(inbox, sent.revision)
    with suppress(TimeoutError):
        async with asyncio.timeout_at(quiet_until):
            while latest.status is sent.status:
                latest = await _newer(inbox, latest.revision)
    return latest


async def _newer(inbox: Inbox[Run], revision: int) -> Run:
    while (run := await inbox.get()).status in IN_FLIGHT and run.revision <= revision:
        pass
    return run


async def _as_it_ended(tx: Transaction, deleted: Run) -> Run:
    """The row has gone with its pipeline, but the log still says how the run ended."""
    query = select(Event).where(Event.workspace_id == deleted.workspace_id, Event.run_id == deleted.id)
    event = await tx.session.scalar(query.order_by(Event.number.desc()).limit(1))
    if event is None or event.status in IN_FLIGHT:
        raise NotFound("run")
    columns = {name: value for name, value in vars(deleted).items() if name in inspect(Run).column_attrs}
    ending = {
        "status": event.status,
        "finished_at": event.at,
        "total_duration_ms": deleted.started_at and (event.at - deleted.started_at) // timedelta(milliseconds=1),
        "result_blob_key": None,
    }
    return _remembering(Run(**columns | ending), last_known_pipeline(deleted))


async def watch_events(
    watcher: Watcher, workspace_id: UUID, pipeline_id: UUID | None, after: str | None
) -> AsyncGenerator[StatusChange, None]:
    async def newest(tx: Transaction, last: StatusChange | None) -> list[StatusChange]:
        values = {"workspace": workspace_id, "after": last.number if last else head}
        return [StatusChange.of(row) for row in reversed(await tx.db.rows(_NEWEST_EVENTS, values))]

    async def read_after(position: int) -> list[StatusChange]:
        return await watcher.read(_events_after, workspace_id, position)

    watcher.confine_to(workspace_id, Permission.CONNECTORS_READ)
    head = watcher.event_heads[workspace_id]
    position = head if after is None else _parse_cursor(after)
    with watcher.follow(topic("events", workspace_id), newest, following.BUFFER) as inbox:
        if pipeline_id:
            await watcher.read(_check_pipeline, workspace_id, pipeline_id, position)
        async for event in following.replay_then_follow(inbox, position, read_after):
            if pipeline_id is None or pipeline_id == event.pipeline_id:
                yield event


async def read_event_heads(tx: Transaction, workspace_ids: Collection[UUID]) -> dict[UUID, int]:
    logs = await tx.session.scalars(select(EventLog).where(EventLog.workspace_id.in_(list(workspace_ids))))
    return dict.fromkeys(workspace_ids, 0) | {log.workspace_id: log.head for log in logs}


async def _check_pipeline(ctx: Context, workspace_id: UUID, pipeline_id: UUID, position: int) -> None:
    """A pipeline that was deleted while the client was away still has its last events to give."""
    missed = select(Event.number).where(
        Event.workspace_id == workspace_id, Event.number > position, Event.pipeline_id == pipeline_id
    )
    if await ctx.session.scalar(missed.limit(1)) is None:
        await read_pipeline(ctx, pipeline_id)


async def _events_after(ctx: Context, workspace_id: UUID, position: int) -> list[StatusChange]:
    values = {"workspace": workspace_id, "after": position}
    events = [StatusChange.of(row) for row in await ctx.db.rows(_OLDEST_EVENTS, values)]
    if events and events[0].number == position + 1:
        return events
    log = await ctx.session.get(EventLog, workspace_id)
    if log and position < log.floor:
        raise Conflict(
            "The events after this cursor are no longer kept. Reload what you show, then subscribe with the "
            "workspace's eventCursor.",
            oldestCursor=str(log.floor),
        )
    if position > (log.head if log else 0):
        raise Invalid({"after": "is not a cursor of this workspace"})
    return events


def _parse_cursor(cursor: str) -> int:
    if not (cursor.isascii() and cursor.isdecimal() and len(cursor) < 19):
        raise Invalid({"after": "is not a cursor; pass a RunEvent's cursor or a Workspace's eventCursor"})
    return int(cursor)
