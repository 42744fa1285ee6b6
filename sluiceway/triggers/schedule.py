"""The scheduler. Every worker runs it, with no leader: a pipeline's row lock decides who starts its slot."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from uuid import UUID

import structlog
from sqlalchemy import bindparam, select, union_all

from models import Pipeline, RunTrigger, SkipReason
from sluiceway.infra.db import database
from sluiceway.infra.db.sql import Sql
from sluiceway.infra.services import Transaction
from sluiceway.pipelines import cron
from sluiceway.runs.creation import create_runs
from sluiceway.triggers.skipped_slots import RETRY_AFTER, Skip, record_skips

# Large, because on a worker that is busy with runs each round trip waits in the event loop.
BATCH_SIZE = 2500

log = structlog.get_logger()

# NO KEY UPDATE, because a plain FOR UPDATE would pass over a pipeline whose documents are being inserted.
_UNCLAIMED = (
    select(Pipeline).where(Pipeline.enabled).limit(BATCH_SIZE).with_for_update(key_share=True, skip_locked=True)
)
_DUE = _UNCLAIMED.where(Pipeline.next_scheduled_at <= bindparam("now")).order_by(Pipeline.next_scheduled_at)
_UNPLANNED = _UNCLAIMED.where(Pipeline.schedule_cron.is_not(None), Pipeline.next_scheduled_at.is_(None))
# Each half has a partial index of its own, which an OR would not use in order.
_CLAIM = select(Pipeline).from_statement(union_all(select(_DUE.cte("due")), select(_UNPLANNED.cte("unplanned"))))
_MOVE_ON = Sql("""
    UPDATE pipelines SET next_scheduled_at = planned.at
    FROM unnest(CAST(:ids AS uuid[]), CAST(:times AS timestamptz[])) AS planned (id, at)
    WHERE pipelines.id = planned.id
""")


@dataclass(frozen=True)
class _Due:
    pipeline: Pipeline
    schedule: tuple[str, str]
    # The pipeline's next time as it was stored: a slot, or the time of a retry.
    since: datetime
    slot: datetime
    missed: cron.Slots | None
    next_slot: datetime


async def start_due_runs(tx: Transaction, now: datetime) -> bool:
    """Start one batch of the runs that are due, and set their next times. True when more may be due."""
    await tx.db.prefer_indexes()
    claimed = (await tx.session.scalars(_CLAIM, {"now": now})).all()
    if not claimed:
        return False

    next_times: dict[UUID, datetime | None] = {}
    due: list[_Due] = []
    skips: list[Skip] = []
    for pipeline in claimed:
        try:
            next_times[pipeline.id], owed = _plan(pipeline, now)
        except cron.BadSchedule as fault:
            log.error("A pipeline's schedule cannot be read", pipeline_id=str(pipeline.id), fault=str(fault))
            next_times[pipeline.id], owed = now + RETRY_AFTER, None
            # Of its slots, only the one that was planned is known.
            if pipeline.next_scheduled_at:
                skips.append(Skip(pipeline, cron.Slots(pipeline.next_scheduled_at, now, 1), SkipReason.DOWNTIME))
        if owed:
            due.append(owed)

    started, broken = await _start(tx, [owed.pipeline for owed in due])
    for owed in due:
        if (id := owed.pipeline.id) in broken:
            next_times[id] = min(now + RETRY_AFTER, owed.next_slot)
            skips += _skips_of_broken(owed, now)
        else:
            skips += _skips(owed, has_started=id in started)
    await record_skips(tx, skips)
    await tx.db.run(_MOVE_ON, {"ids": list(next_times), "times": list(next_times.values())})
    return len(claimed) >= BATCH_SIZE


def _plan(pipeline: Pipeline, now: datetime) -> tuple[datetime | None, _Due | None]:
    """The pipeline's next time, and the slot that it is owed a run for."""
    if pipeline.schedule_cron is None:
        return None, None
    schedule = pipeline.schedule_cron, pipeline.schedule_timezone
    next_time = cron.next_slot(*schedule, now)
    if pipeline.next_scheduled_at is None:
        return next_time, None
    missed, slot = cron.overdue(*schedule, pipeline.next_scheduled_at, now)
    return next_time, _Due(pipeline, schedule, pipeline.next_scheduled_at, slot, missed, next_time)


async def _start(tx: Transaction, pipelines: Sequence[Pipeline]) -> tuple[set[UUID], set[UUID]]:
    """The pipelines that got a run, and those whose run cannot be created. A batch that fails is tried by halves."""
    if not pipelines:
        return set(), set()
    # An attempt that is rolled back must announce and queue nothing.
    attempt = Transaction(tx.services, tx.db)
    try:
        async with tx.session.begin_nested():
            runs = await create_runs(attempt, pipelines, RunTrigger.SCHEDULED)
    except Exception as error:
        if database.is_outage(error) or database.is_deadlock(error):
            raise
        if len(pipelines) == 1:
            log.exception("A scheduled run cannot be created", pipeline_id=str(pipelines[0].id))
            return set(), {pipelines[0].id}
        middle = len(pipelines) // 2
        started, broken = await _start(tx, pipelines[:middle])
        also_started, also_broken = await _start(tx, pipelines[middle:])
        return started | also_started, broken | also_broken
    tx.outbox.add(attempt.outbox)
    tx.after_commit += attempt.after_commit
    return {run.pipeline_id for run in runs}, set()


def _skips(owed: _Due, *, has_started: bool) -> Iterator[Skip]:
    if owed.missed:
        yield Skip(owed.pipeline, owed.missed, SkipReason.DOWNTIME)
    if not has_started:
        yield Skip(owed.pipeline, cron.Slots(owed.slot, owed.slot, 1), SkipReason.RUN_IN_FLIGHT)


def _skips_of_broken(owed: _Due, now: datetime) -> Iterator[Skip]:
    first = cron.next_slot(*owed.schedule, owed.since - timedelta.resolution)
    if first <= now:
        missed, last = cron.overdue(*owed.schedule, first, now)
        yield Skip(owed.pipeline, cron.Slots(first, last, missed.count + 1 if missed else 1), SkipReason.DOWNTIME)
