"""A process's one LISTEN connection. On a wake-up it reads what is new once, and hands it to all who follow."""

import asyncio
from collections import deque
from collections.abc import Awaitable, Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import Any, Generic, TypeVar

import structlog

from sluiceway.infra.db import database
from sluiceway.infra.messaging.events import CHANNEL
from sluiceway.infra.services import Services, Transaction

log = structlog.get_logger()

T = TypeVar("T")
# Given the last value that was handed out, if any, returns what is new.
Reader = Callable[[Transaction, T | None], Awaitable[Sequence[T]]]

_PING_SECONDS = 5
# When changes come faster than they are read, they gather for this long, so that one reading serves many.
_GATHER_SECONDS = 0.02


class Inbox(Generic[T]):
    """One follower's buffer. When it is full the oldest value goes, so a follower that doesn't read slows nobody."""

    __slots__ = ("_error", "_loop", "_values", "_waiter")

    def __init__(self, size: int) -> None:
        self._values: deque[T] = deque(maxlen=size)
        self._loop = asyncio.get_running_loop()
        self._waiter: asyncio.Future[None] | None = None
        self._error: Exception | None = None

    def __len__(self) -> int:
        return len(self._values)

    def put(self, values: Sequence[T]) -> None:
        self._values.extend(values)
        self._wake()

    def close(self, error: Exception) -> None:
        self._error = error
        self._wake()

    async def get(self) -> T:
        while self._error is None:
            if self._values:
                return self._values.popleft()
            self._waiter = self._loop.create_future()
            await self._waiter
        raise self._error

    def _wake(self) -> None:
        if self._waiter and not self._waiter.done():
            self._waiter.set_result(None)


class _Feed(Generic[T]):
    def __init__(self, services: Services, reader: Reader[T]) -> None:
        # In the order of their arrival, which is roughly their order in memory.
        self.inboxes: dict[Inbox[T], None] = {}
        self._services = services
        self._reader = reader
        self._last: T | None = None
        self._stale = False
        self._task: asyncio.Task[None] | None = None

    def wake(self) -> None:
        self._stale = True
        if self._task is None or self._task.done():
            self._task = asyncio.create_task(self._refresh())

    async def _refresh(self) -> None:
        while self._stale and self.inboxes:
            self._stale = False
            try:
                values = await self._services.read(self._reader, self._last)
            except Exception as error:
                if database.is_outage(error):
                    self._stale = True
                    await asyncio.sleep(database.RETRY_SECONDS)
                else:
                    for inbox in self.inboxes:
                        inbox.close(error)
                continue
            if values:
                self._last = values[-1]
                for inbox in self.inboxes:
                    inbox.put(values)
            if self._stale:
                await asyncio.sleep(_GATHER_SECONDS)


class Hub:
    def __init__(self, services: Services) -> None:
        self._services = services
        self._feeds: dict[str, _Feed[Any]] = {}

    @property
    def followers(self) -> int:
        return sum(len(feed.inboxes) for feed in self._feeds.values())

    @property
    def buffered(self) -> int:
        """How many values wait for followers that have not taken them."""
        return sum(len(inbox) for feed in self._feeds.values() for inbox in feed.inboxes)

    @contextmanager
    def follow(self, topic: str, reader: Reader[T], size: int, *, at_once: bool) -> Iterator[Inbox[T]]:
        """With `at_once`, read without waiting for a wake-up.

        Leaving awaits nothing, because a cancelled server-sent stream never resumes its generator.
        """
        feed = self._feeds.get(topic) or self._feeds.setdefault(topic, _Feed(self._services, reader))
        inbox: Inbox[T] = Inbox(size)
        feed.inboxes[inbox] = None
        if at_once:
            feed.wake()
        try:
            yield inbox
        finally:
            del feed.inboxes[inbox]
            if not feed.inboxes:
                del self._feeds[topic]

    async def listen(self) -> None:
        """Runs until it is cancelled."""
        while True:
            try:
                await self._listen_once()
            except Exception as error:
                log.debug("Listening failed", cause=repr(error))
            await asyncio.sleep(database.RETRY_SECONDS)

    async def _listen_once(self) -> None:
        connection = await database.connect(self._services.database_url)
        try:
            lost = asyncio.Event()
            connection.add_termination_listener(lambda _: lost.set())
            await connection.add_listener(CHANNEL, self._on_wakeup)
            # Whatever was announced while nobody listened is in the tables.
            for feed in self._feeds.values():
                feed.wake()
            while not lost.is_set():
                with suppress(TimeoutError):
                    async with asyncio.timeout(_PING_SECONDS):
                        await lost.wait()
                # A connection that was cut without a word only shows when it is used.
                await connection.execute(f"LISTEN {CHANNEL}", timeout=_PING_SECONDS)
        finally:
            connection.terminate()

    def _on_wakeup(self, _connection: object, _pid: int, _channel: str, topic: object) -> None:
        if feed := self._feeds.get(str(topic)):
            feed.wake()
