"""A worker's part in embedding. A message names a vector log, and means only "embed a batch of what this lacks"."""

import asyncio
import hashlib
import time
from collections import deque
from collections.abc import Sequence
from contextlib import suppress
from datetime import timedelta
from uuid import UUID

import structlog

from sluiceway.infra.db.database import is_outage
from sluiceway.infra.services import Services
from sluiceway.knowledge.embedding import backlog, vectors
from sluiceway.knowledge.embedding.model import Model, ModelProblem
from sluiceway.knowledge.embedding.process import THREADS, ModelProcess
from sluiceway.knowledge.embedding.service import Service

log = structlog.get_logger()

IDLE_SECONDS = 30
_SERVICE_BATCH_SIZE = 32
_SERVICE_TIMEOUT_SECONDS = 120
_LOCAL_BATCH_SIZE = 32 * THREADS
_MAX_PAUSE_SECONDS = 60
# A worker that uses this much of a core is busy with runs. Embedding waits for it, and then has a turn of its own.
_BUSY_SHARE = 0.25
_LOOK_SECONDS = 0.5
_MAX_GIVE_WAY_SECONDS, _OWN_TURN_SECONDS = 20, 10
_REFUSED_DELAY = timedelta(hours=1)
_KEEP_MODEL_SECONDS = 3600


class Embedder:
    def __init__(self, services: Services, model: Model, idle_seconds: float = IDLE_SECONDS) -> None:
        # Workers with another model listen on another queue.
        self.queue_name = f"embed_{hashlib.sha256(model.id.encode()).hexdigest()[:12]}"
        self._services = services
        self._model = model
        self._idle_seconds = idle_seconds
        self._lease = timedelta(seconds=services.settings.lease_seconds)
        self._runner = (
            Service(services.settings, _SERVICE_TIMEOUT_SECONDS) if model.is_service else ModelProcess(model.name)
        )
        self._batch_size = _SERVICE_BATCH_SIZE if model.is_service else _LOCAL_BATCH_SIZE
        self._working: asyncio.Task[None] | None = None
        self._busy = asyncio.Lock()
        self._is_closed = False
        self._worked_at = self._kept_at = self._free_until = -float("inf")
        self._pause = 0.0
        # The last two, a second or more apart.
        self._readings = deque([_reading()], maxlen=2)

    async def attend(self) -> None:
        """A duty: find what lacks a vector, send a message for it, and end the model's process when it is idle."""
        if time.monotonic() - self._kept_at > _KEEP_MODEL_SECONDS:
            await self._services.write(backlog.keep_model, self._model.id, self._services.clock.now())
            self._kept_at = time.monotonic()
        if not self._busy.locked() and time.monotonic() - self._worked_at > self._idle_seconds:
            async with self._busy:
                await self._runner.aclose()
        await self._give_way()
        has_more = True
        while has_more:
            has_more = await backlog.follow_changes(self._services, self._model.id)
            owed = await self._services.read(backlog.logs_with_work, self._model.id)
            await self._services.queue.send(self.queue_name, [(id, id) for id in owed])

    async def embed_batch(self, log_id: UUID) -> None:
        """The actor's work. Whatever fails is claimed again later."""
        if self._is_closed:
            return
        self._working = asyncio.current_task()
        try:
            async with self._busy:
                await self._give_way(has_rested=await self._look_after_rest())
                await self._try_batch(log_id)
        except Exception as error:
            if not is_outage(error):
                log.exception("Embedding failed")
        self._worked_at = time.monotonic()
        await asyncio.sleep(self._pause)

    async def aclose(self) -> None:
        self._is_closed = True
        if self._working:
            self._working.cancel()
            await asyncio.wait([self._working])
        await self._runner.aclose()

    async def _look_after_rest(self) -> bool:
        """New passages after a rest often mean that runs have just begun, which the past second does not show."""
        if has_rested := not self._model.is_service and time.monotonic() - self._worked_at > _LOOK_SECONDS:
            self._readings = deque([_reading()], maxlen=2)
            await asyncio.sleep(_LOOK_SECONDS)
        return has_rested

    async def _give_way(self, *, has_rested: bool = False) -> None:
        """Even at the lowest priority, a local model takes a sixth from a crawl that is bound by the processor."""
        for waited in range(_MAX_GIVE_WAY_SECONDS):
            # The share is low while the API takes the cores: to accept a burst of runs, or to index a crawl.
            busy_share = _BUSY_SHARE / 2 if waited or has_rested else _BUSY_SHARE
            if self._model.is_service or time.monotonic() < self._free_until or self._recent_share() < busy_share:
                return
            await asyncio.sleep(1)
        self._free_until = time.monotonic() + _OWN_TURN_SECONDS

    def _recent_share(self) -> float:
        if time.monotonic() - self._readings[-1][0] >= 1:
            self._readings.append(_reading())
        clock, used = self._readings[0]
        return (time.process_time() - used) / (time.monotonic() - clock)

    async def _try_batch(self, log_id: UUID) -> None:
        was_failing = self._pause > 0
        self._pause = min(2 * self._pause or 1, _MAX_PAUSE_SECONDS)
        problem = None
        try:
            await self._runner.open()
            await self._batch(log_id)
            self._pause = 0
        except ModelProblem as error:
            problem = str(error)
            await self._runner.aclose()
            if not was_failing:
                log.warning("Passages cannot be embedded", cause=problem)
        await self._services.write(vectors.report_problem, self._model.id, problem)

    async def _batch(self, log_id: UUID) -> None:
        texts = await self._services.write(backlog.claim, log_id, self._batch_size, self._lease)
        if not texts:
            return
        if len(texts) == self._batch_size:
            # To the back of the queue, so that other workers help, and other workspaces get their turn.
            await self._services.queue.send(self.queue_name, [(log_id, log_id)])
        renewal = asyncio.create_task(self._renew(log_id, list(texts)))
        try:
            made = await self._runner.embed([self._model.passage_prefix + text for text in texts.values()])
        finally:
            renewal.cancel()
            await asyncio.wait([renewal])
        embedded = {key: vector for key, vector in zip(texts, made, strict=True) if vector}
        if embedded:
            await self._services.write(vectors.store, log_id, embedded)
        if refused := texts.keys() - embedded.keys():
            await self._services.write(backlog.postpone, log_id, refused, _REFUSED_DELAY)

    async def _renew(self, log_id: UUID, keys: Sequence[int]) -> None:
        """On a busy machine a batch may take any time."""
        while True:
            await asyncio.sleep(self._lease.total_seconds() / 3)
            # At worst, another worker embeds the same texts.
            with suppress(Exception):
                await self._services.write(backlog.postpone, log_id, keys, self._lease)


def _reading() -> tuple[float, float]:
    """The clock, and this process's processor time."""
    return time.monotonic(), time.process_time()


async def tidy_without_model(services: Services) -> None:
    """The duty of a worker that has no model. What an earlier one embedded must still go with its documents."""
    await services.write(backlog.keep_model, None, services.clock.now())
    while await backlog.follow_changes(services, None):
        pass
