"""Every change to a run's row. Each is one guarded UPDATE, committed with its event or its wake-up.

pending ──► running ──► succeeded | failed
   └───────────┴──────► cancelled
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from uuid import UUID

from sqlalchemy import BigInteger, ColumnElement, bindparam, cast, func, select, text, update
from sqlalchemy.orm import undefer

from models import IN_FLIGHT, Json, Run, RunStatus
from sluiceway.accounts.context import Context
from sluiceway.accounts.permissions import Permission
from sluiceway.errors import Conflict
from sluiceway.infra.services import Transaction
from sluiceway.runs import leases
from sluiceway.runs.summaries import HOST_VERSION, Notice


class Superseded(Exception):
    """The run was cancelled, deleted or taken over. This worker may write nothing more to it."""


@dataclass(frozen=True)
class Claim:
    run: Run
    inputs: Json
    checkpoint: Json
    deaths: int


_NOW = func.statement_timestamp()
_FRESH_ROWS = {"synchronize_session": False, "populate_existing": True}
_UPDATE = update(Run).values(revision=Run.revision + 1).execution_options(**_FRESH_ROWS)
_HELD = (Run.id == bindparam("run"), Run.attempt == bindparam("held_attempt"), Run.status == RunStatus.RUNNING)

# Whoever has the row locked is at work on it, and recovery comes back to it if they aren't.
_LOCK_FOR_CLAIM = (
    select(Run)
    .options(undefer(Run.inputs))
    .where(Run.id == bindparam("run"), Run.status.in_(IN_FLIGHT))
    .with_for_update(key_share=True, skip_locked=True)
)
_START = (
    _UPDATE.where(Run.id == bindparam("run"), Run.status.in_(IN_FLIGHT))
    .values(
        status=RunStatus.RUNNING,
        attempt=Run.attempt + 1,
        host_version=HOST_VERSION,
        started_at=func.coalesce(Run.started_at, _NOW),
        # It was counted from the creation; from now on it counts from the start.
        retained_until=Run.retained_until
        + (func.coalesce(Run.started_at, _NOW) - func.coalesce(Run.started_at, Run.created_at)),
    )
    .returning(Run)
)
# Postgres takes these locks in the order of the clauses, which is the order that all transactions keep.
_FENCE = text("""
    SELECT true FROM pipeline_runs AS run
    JOIN workspaces AS workspace ON workspace.id = run.workspace_id
    JOIN pipelines AS pipeline ON pipeline.id = run.pipeline_id
    WHERE run.id = :run AND run.attempt = :held_attempt AND run.status = 'running'
    FOR KEY SHARE OF workspace FOR KEY SHARE OF pipeline FOR NO KEY UPDATE OF run
""")
_END = _UPDATE.values(
    finished_at=_NOW, total_duration_ms=cast(func.extract("epoch", _NOW - Run.started_at) * 1000, BigInteger)
).returning(Run)
_CLEAR_UP = text("""
    WITH released AS (DELETE FROM run_leases WHERE run_id = ANY(:runs))
    DELETE FROM run_items WHERE run_id = ANY(:runs) AND (outcome IS NULL OR outcome = 'unchanged')
""")


async def claim(tx: Transaction, run_id: UUID) -> Claim | None:
    """Take the run under a new attempt number, unless it has ended or a live worker holds it."""
    run = await tx.session.scalar(_LOCK_FOR_CLAIM, {"run": run_id})
    if run is None or (lease := await leases.take(tx, run_id, run.attempt + 1)) is None:
        return None
    inputs, was_pending = run.inputs, run.status is RunStatus.PENDING
    run = (await tx.session.scalars(_START, {"run": run_id})).one()
    if was_pending:
        tx.outbox.status_changed(run)
    return Claim(run, inputs, lease.checkpoint, lease.deaths)


async def fence(tx: Transaction, run: Run) -> None:
    """The first statement of each transaction in which a worker writes for a run."""
    if not await tx.session.scalar(_FENCE, _held(run)):
        raise Superseded


async def record_progress(tx: Transaction, run: Run, figures: Mapping[str, object]) -> None:
    await tx.session.execute(_UPDATE.where(*_HELD).values(figures), _held(run))
    tx.outbox.run_progressed(run.id)


async def finish(
    tx: Transaction,
    run: Run,
    error: Notice | None,
    warnings: Sequence[Notice] = (),
    figures: Mapping[str, object] | None = None,
) -> None:
    verdict = {
        "status": RunStatus.FAILED if error else RunStatus.SUCCEEDED,
        "error": error.to_json() if error else None,
        "warnings": [warning.to_json() for warning in warnings],
        "has_warnings": bool(warnings),
    }
    ended = await tx.session.scalars(_END.where(*_HELD).values({**verdict, **(figures or {})}), _held(run))
    if not await _announce_end(tx, list(ended)):
        raise Superseded


async def cancel_run(ctx: Context, id: UUID) -> Run:
    await ctx.find(Run, id, Permission.CONNECTORS_UPDATE)
    if cancelled := await cancel_all(ctx, Run.id == id):
        return cancelled[0]
    run = await ctx.find(Run, id, Permission.CONNECTORS_UPDATE)
    raise Conflict(f"The run has already ended as {run.status.name}, so it cannot be cancelled.", runId=str(id))


async def cancel_all(tx: Transaction, which: ColumnElement[bool]) -> list[Run]:
    ended = await tx.session.scalars(_END.where(which, Run.status.in_(IN_FLIGHT)).values(status=RunStatus.CANCELLED))
    return await _announce_end(tx, list(ended))


async def _announce_end(tx: Transaction, runs: list[Run]) -> list[Run]:
    if runs:
        await tx.session.execute(_CLEAR_UP, {"runs": [run.id for run in runs]})
    for run in runs:
        tx.outbox.status_changed(run)
    return runs


def _held(run: Run) -> dict[str, object]:
    return {"run": run.id, "held_attempt": run.attempt}
