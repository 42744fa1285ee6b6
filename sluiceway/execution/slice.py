"""One stretch of work on a run: take items from the frontier, visit them side by side, commit them in batches."""

import asyncio
from collections.abc import Sequence
from contextlib import aclosing, nullcontext, suppress
from dataclasses import replace
from functools import partial

from sluiceway.accounts.credit import OutOfCredit
from sluiceway.connectors.definitions import reseal
from sluiceway.connectors.io import Io
from sluiceway.execution import frontier
from sluiceway.execution.batch import Committer
from sluiceway.execution.plan import Plan
from sluiceway.execution.tally import Tally
from sluiceway.execution.visit import Visit, Visitor
from sluiceway.execution.walls import judge
from sluiceway.execution.walls.screen import Screen
from sluiceway.extract.ocr.scans import Progress
from sluiceway.infra.fairness import FairShare, bodies_within
from sluiceway.infra.net.pacing import Postponed
from sluiceway.infra.services import Services, Transaction
from sluiceway.runs import transitions

# Items taken from the frontier and not yet committed. It bounds memory, and the work that a crash loses.
MAX_UNCOMMITTED = 160
BATCH_ITEMS = 48
BATCH_WEIGHT = 2_000_000
# A visit this heavy keeps its place in the window until it is committed, so few of them wait in memory.
HEAVY_WEIGHT = 500_000
# A list may have 50,000 links, and a source hundreds of lists.
LISTS_AT_ONCE = 2
# Lists don't count towards maxPages, but a run that has read this many more lists than that stops too.
SPARE_LISTS = 1000
# How long a finished visit waits for others to share its commit.
LINGER_SECONDS = 0.1


class SecretRefresh:
    """Saves the secrets that a source refreshes as it works, such as an OAuth token."""

    def __init__(self, services: Services, plan: Plan) -> None:
        self._services = services
        self._plan = plan
        self._sealed = plan.sealed_secrets

    async def save(self) -> None:
        connector_id, sealed = self._plan.inputs.connector_id, self._sealed
        if not (connector_id and sealed and (secrets := await self._plan.source.refreshed_secrets())):
            return

        async def write(tx: Transaction) -> bytes | None:
            # The old token may have stopped working, so a run that was cancelled still saves the new one.
            await transitions.fence_attempt(tx, self._plan.run)
            return await reseal(tx, connector_id, sealed, secrets)

        self._sealed = await self._services.write(write)


class Slice:
    def __init__(
        self, services: Services, plan: Plan, tally: Tally, io: Io, connections: FairShare, bodies: FairShare
    ) -> None:
        """The runs under way share `connections` to the database, and a budget for large `bodies`."""
        self._bodies = bodies
        self._connections = connections
        self._services = services
        self._plan = plan
        self._changed = asyncio.Event()
        self._io = io = replace(io, progress=Progress(on_change=self._changed.set))
        self._committer = Committer(services, plan, tally, io.pacer, io.progress)
        self._secrets = SecretRefresh(services, plan)
        self._recent = frontier.RecentKeys()
        is_screened = plan.source.meets_walls and plan.inputs.save_to_kb
        screen = Screen(services, plan, io) if is_screened else None
        self._visitor = Visitor(plan, io, self._recent, screen)
        self._window = asyncio.Semaphore(plan.source.window)
        self._lists = asyncio.Semaphore(LISTS_AT_ONCE)
        self._taken: dict[bytes, asyncio.Task[None]] = {}
        self._visited: list[Visit] = []
        self._outage: Exception | None = None
        self._turn_is_over = False
        self._has_committed = False

    def wind_down(self) -> None:
        """Finish the requests that have started, and leave the rest in the frontier.

        That waits for the first commit: an item that takes longer than a turn would otherwise never be done.
        """
        self._turn_is_over = True
        if self._winding_down:
            self._io.pacer.close()

    @property
    def _winding_down(self) -> bool:
        return self._turn_is_over and self._has_committed

    async def work(self, first: Sequence[frontier.Entry]) -> bool:
        """`first` is the head of the frontier. Returns whether the run has ended."""
        committer, plan = self._committer, self._plan
        try:
            self._take(first)
            while not committer.has_ended:
                try:
                    await self._empty_frontier()
                except OutOfCredit:
                    self._drop_taken()
                    await committer.end(out_of_credit=True)
                    continue
                if self._winding_down:
                    break
                if not committer.has_ended:
                    is_full = committer.tally.checkpoint.pages == plan.source.max_pages
                    await committer.end(out_of_credit=committer.balance < plan.price and not is_full)
        finally:
            self._drop_taken()
            async with aclosing(plan.source):
                await self._secrets.save()
        return committer.has_ended

    async def _empty_frontier(self) -> None:
        if not self._taken:
            await self._take_more()
        while self._taken:
            await self._wait_for_batch()
            # A run's first batch goes ahead, so a short run never waits behind the long ones.
            async with self._connections.take() if self._committer.tally.checkpoint.pages else nullcontext():
                await self._commit(self._take_batch())
                if self._committer.has_ended:
                    return
                await self._take_more()

    def _drop_taken(self) -> None:
        for task in self._taken.values():
            task.cancel()
        self._taken.clear()
        self._visited.clear()

    async def _take_more(self) -> None:
        room = MAX_UNCOMMITTED - len(self._taken)
        allowance = self._allowance() - len(self._taken)
        if room and not self._winding_down and (allowance > 0 or not self._taken):
            read = partial(frontier.next_entries, only_revisits=allowance <= 0)
            self._take(await self._services.read(read, self._plan.run, self._taken, room))

    def _take(self, entries: Sequence[frontier.Entry]) -> None:
        allowance = self._allowance() - len(self._taken)
        for entry in entries:
            allowance -= not entry.is_revisit
            if entry.is_revisit or allowance >= 0:
                self._taken[entry.key_hash] = asyncio.create_task(self._visit(entry))

    def _allowance(self) -> int:
        """How many more pages maxPages and the credit allow."""
        limits = [MAX_UNCOMMITTED]
        if self._plan.source.max_pages is not None:
            done = self._committer.tally.checkpoint
            limits += [self._plan.source.max_pages - done.pages, self._plan.source.max_pages + SPARE_LISTS - done.lists]
        if self._plan.price:
            limits.append(self._committer.balance // self._plan.price)
        return min(limits)

    async def _visit(self, entry: frontier.Entry) -> None:
        try:
            async with self._lists if entry.is_list else nullcontext(), self._window:
                if self._winding_down:
                    raise Postponed
                with bodies_within(self._bodies):
                    visit = await self._visitor.visit(entry)
                    suspect = visit.suspect if self._is_last(visit) else None
                    if suspect and judge.releases_alone(self._plan, suspect):
                        visit = await self._visitor.release(visit, suspect)
                    visit = await self._committer.prepare(visit, self._io.parsers)
                    self._visited.append(visit)
                    self._changed.set()
                    if visit.weight > HEAVY_WEIGHT:
                        await asyncio.Future()
        except Postponed:
            self._taken.pop(entry.key_hash, None)
            self._changed.set()
        except Exception as outage:
            self._outage = outage
            self._changed.set()

    def _is_last(self, visit: Visit) -> bool:
        """A suspect waits until the run has seen the rest. This one has nothing to wait for."""
        tally = self._committer.tally
        has_others = tally.checkpoint.waiting or tally.checkpoint.held or visit.discovered
        return tally.results.queued == len(self._taken) == 1 and not has_others

    async def _wait_for_batch(self) -> None:
        while self._taken and not self._visited:
            # A scan may take minutes, and watchers are not to wait for its batch.
            if self._committer.is_behind:
                await self._committer.report()
            else:
                await self._change()
        with suppress(TimeoutError):
            async with asyncio.timeout(LINGER_SECONDS):
                while len(self._visited) < min(BATCH_ITEMS, len(self._taken)) and not self._is_heavy:
                    await self._change()

    @property
    def _is_heavy(self) -> bool:
        return sum(visit.weight for visit in self._visited) >= BATCH_WEIGHT

    def _take_batch(self) -> list[Visit]:
        batch: list[Visit] = []
        weight = 0
        while self._visited and len(batch) < BATCH_ITEMS and weight < BATCH_WEIGHT:
            batch.append(self._visited.pop(0))
            weight += batch[-1].weight
        return batch

    async def _change(self) -> None:
        self._changed.clear()
        if not self._outage:
            await self._changed.wait()
        if self._outage:
            raise self._outage

    async def _commit(self, batch: list[Visit]) -> None:
        if batch:
            await self._secrets.save()
            await self._committer.commit(batch)
            self._has_committed = True
            if self._turn_is_over:
                self.wind_down()
        for visit in batch:
            self._taken.pop(visit.entry.key_hash).cancel()
            self._recent.note(visit.discovered.values())
