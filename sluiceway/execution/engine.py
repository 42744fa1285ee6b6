"""A worker's runs: claiming them, keeping their leases, taking turns, and handing them back."""

import asyncio
from contextlib import suppress
from dataclasses import dataclass, replace
from uuid import UUID

import structlog

from models import Run
from sluiceway.connectors.io import Io
from sluiceway.execution import batch, frontier
from sluiceway.execution.plan import Plan, RunFailure, make_plan, seconds_left, timed_out
from sluiceway.execution.revert import Revert
from sluiceway.execution.slice import MAX_UNCOMMITTED, Slice
from sluiceway.execution.tally import Tally
from sluiceway.execution.turns import Turn
from sluiceway.infra.db import database
from sluiceway.infra.fairness import FairShare
from sluiceway.infra.net.pacing import Pacer
from sluiceway.infra.services import Services, Transaction
from sluiceway.run_inputs import RunInputs
from sluiceway.runs import leases, transitions
from sluiceway.runs.summaries import Notice

log = structlog.get_logger()

MAX_DEATHS = 3
# Of large bodies at once. Each takes several times its size on its way to the database.
BODY_BUDGET = 32 << 20
_STOP_SECONDS = 3

_UNEXPECTED = Notice("INTERNAL", "The run failed unexpectedly. The worker's log has the cause under the run's id.")


@dataclass(frozen=True)
class _Opening:
    run: Run
    inputs: RunInputs
    # What to execute, or the id of the run to revert.
    task: Plan | UUID
    tally: Tally
    # Until when each host is to be left alone.
    waits: dict[str, float]
    # The head of the frontier, which would otherwise take a transaction of its own.
    entries: list[frontier.Entry]


class Engine:
    def __init__(self, services: Services) -> None:
        self._services = services
        self._io = Io.open(services)
        # The rest of the pool stays free for new runs and for the periodic duties.
        self._connections = FairShare(database.POOL_SIZE // 3, spare=1)
        self._bodies = FairShare(BODY_BUDGET, spare=2)
        self._tasks: set[asyncio.Task[None]] = set()
        # By run and attempt: for a moment, a run that this worker lost and took again is here twice.
        self._working: dict[tuple[UUID, int], asyncio.Task[bool]] = {}
        self._stopping = False

    def look_at(self, run_id: UUID, turn: Turn) -> None:
        """Work on the run in the background, if it is there to be claimed. The turn ends when the work does."""
        task = asyncio.create_task(self._attend(run_id, turn))
        self._tasks.add(task)
        task.add_done_callback(self._tasks.discard)

    async def renew_leases(self, reserve: Services) -> None:
        """Also how a worker learns that a run was cancelled, deleted or taken over.

        It has connections of its own: a worker whose runs all wait for a lock must not be taken for dead.
        """
        if working := dict(self._working):
            held = await reserve.write(leases.renew, dict(working.keys()))
            for (run_id, _), task in working.items():
                if run_id not in held:
                    task.cancel()

    async def stop(self) -> None:
        """Hand every run back at once. What was not committed is done again by the next worker."""
        self._stopping = True
        for working in self._working.values():
            working.cancel()
        if self._tasks:
            _, late = await asyncio.wait(self._tasks, timeout=_STOP_SECONDS)
            for task in late:
                task.cancel()
        await self._io.aclose()

    async def _attend(self, run_id: UUID, turn: Turn) -> None:
        with turn, structlog.contextvars.bound_contextvars(run_id=str(run_id)):
            try:
                opening = None if self._stopping else await self._open(run_id)
                pacer = Pacer(self._io.hosts, self._services.clock, opening.waits if opening else None)
                if opening and not await self._work(opening, pacer, turn):
                    state = {"waits": pacer.waits()}
                    await database.patiently(lambda: self._services.write(leases.hand_back, opening.run, state))
            except Exception as error:
                # Recovery sends the run again.
                if not database.is_outage(error):
                    log.exception("A run could not be attended to")

    async def _open(self, run_id: UUID) -> _Opening | None:
        try:
            return await self._services.write(_open, run_id)
        except Exception as error:
            if database.is_outage(error):
                raise
            # That transaction is lost, and the next would go the same way.
            await self._services.write(_fail_unopened, run_id, _notice_of(error))
            return None

    async def _work(self, opening: _Opening, pacer: Pacer, turn: Turn) -> bool:
        """Returns whether the run has ended. If not, the next slice starts from what was committed."""
        if self._stopping:
            return False
        run = opening.run
        log.debug("working on a run", pipeline_id=str(run.pipeline_id), attempt=run.attempt)
        io = replace(self._io, pacer=pacer)
        work: Slice | Revert
        if isinstance(opening.task, Plan):
            work = Slice(self._services, opening.task, opening.tally, io, self._connections, self._bodies)
            task = asyncio.create_task(work.work(opening.entries))
        else:
            work = Revert(self._services, run, opening.task, opening.tally, io.parsers, self._connections)
            task = asyncio.create_task(work.work())
        self._working[run.id, run.attempt] = task
        keeper = asyncio.create_task(turn.keep(work.wind_down))
        try:
            await asyncio.wait([task], timeout=seconds_left(run, opening.inputs, self._services.clock.now()))
            if not task.done():
                task.cancel()
                await asyncio.wait([task])
                raise timed_out(opening.inputs)
            return not task.cancelled() and task.result()
        except transitions.Superseded:
            return True
        except Exception as error:
            if database.is_outage(error) or isinstance(error, batch.CutOff):
                log.warning("A run was interrupted, and goes on from its last batch", cause=str(error).splitlines()[0])
                await asyncio.sleep(database.RETRY_SECONDS)
                return False
            await self._fail(run, _notice_of(error))
            return True
        finally:
            keeper.cancel()
            del self._working[run.id, run.attempt]

    async def _fail(self, run: Run, error: Notice) -> None:
        with suppress(transitions.Superseded):
            await database.patiently(lambda: self._services.write(transitions.fail, run, error))


async def _open(tx: Transaction, run_id: UUID) -> _Opening | None:
    """Claim the run and, the first time, put its seeds in the frontier. One that cannot be executed fails here."""
    claim = await transitions.claim(tx, run_id)
    if claim is None:
        return None
    try:
        if claim.deaths >= MAX_DEATHS:
            raise RunFailure(
                "WORKER_LOST", f"Its worker died {MAX_DEATHS} times with no progress between. See the workers' logs."
            )
        inputs, tally = RunInputs.model_validate(claim.inputs), Tally.of(claim.run, claim.checkpoint)
        if seconds_left(claim.run, inputs, tx.services.clock.now()) <= 0:
            raise timed_out(inputs)
        if inputs.reverted_run_id:
            return _Opening(claim.run, inputs, inputs.reverted_run_id, tally, {}, [])
        plan = await make_plan(tx, claim.run, inputs)
        if not claim.checkpoint.get("counts"):
            if plan.balance < plan.price:
                raise RunFailure(
                    "OUT_OF_CREDIT", "The workspace's owner has no credit for a crawl. Ask the operator for more."
                )
            await batch.seed(tx, plan, tally)
            await batch.record(tx, plan, tally, {})
    except RunFailure as failure:
        await transitions.finish(tx, claim.run, failure.notice)
        return None
    entries = await frontier.next_entries(tx, claim.run, (), MAX_UNCOMMITTED)
    return _Opening(claim.run, inputs, plan, tally, claim.checkpoint.get("waits", {}), entries)


async def _fail_unopened(tx: Transaction, run_id: UUID, error: Notice) -> None:
    if claim := await transitions.claim(tx, run_id):
        await transitions.finish(tx, claim.run, error)


def _notice_of(error: Exception) -> Notice:
    if isinstance(error, RunFailure):
        return error.notice
    log.error("A run failed unexpectedly", exc_info=error)
    return _UNEXPECTED
