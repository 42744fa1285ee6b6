"""A process's connections, and the transactions that rules run in."""

import asyncio
import time
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager
from dataclasses import dataclass, field
from typing import Concatenate, ParamSpec, TypeVar

from obstore.store import ObjectStore
from sqlalchemy.ext.asyncio import AsyncSession

from sluiceway.errors import SetupError
from sluiceway.infra.clock import Clock
from sluiceway.infra.db import database
from sluiceway.infra.db.connection import Connection, Gate
from sluiceway.infra.db.pool import Pool
from sluiceway.infra.db.sql import Sql
from sluiceway.infra.messaging import events
from sluiceway.infra.messaging.queue import RunQueue
from sluiceway.infra.programs import FindProgram, no_programs
from sluiceway.infra.secrets import Vault
from sluiceway.infra.settings import Settings
from sluiceway.infra.storage.blobs import open_store

P = ParamSpec("P")
T = TypeVar("T")

_DEADLOCK_RETRIES = 3
_PING = Sql("SELECT clock_timestamp()")


@dataclass
class Transaction:
    services: "Services"
    db: Connection
    outbox: events.Outbox = field(default_factory=events.Outbox)
    # These must not raise: by then the work has been done.
    after_commit: list[Callable[[], Awaitable[None]]] = field(default_factory=list)

    @property
    def session(self) -> AsyncSession:
        return self.db.session


class Services:
    def __init__(self, settings: Settings, database_url: str, redis_url: str, find_program: FindProgram) -> None:
        self.find_program = find_program
        self.settings = settings
        self.clock = Clock()
        # When a write last met a full disk, by the monotonic clock, and Postgres's words.
        self.full_disk: tuple[float, str] | None = None
        # Past any pooler, for what needs a session of its own, as LISTEN does.
        self.database_url = settings.direct_database_url or database_url
        self.redis_url = redis_url
        self.vault = Vault.open(settings)
        self.blobs: ObjectStore = open_store(settings)
        self.queue = RunQueue(redis_url)
        pooled = bool(settings.direct_database_url)
        self.pool = Pool(database_url, pooled=pooled)
        self._probe = Pool(database_url, pooled=pooled, size=1)
        self._begin = database.BEGIN_BEHIND_A_POOLER if pooled else "BEGIN"

    async def read(
        self, rule: Callable[Concatenate[Transaction, P], Awaitable[T]], /, *args: P.args, **kwargs: P.kwargs
    ) -> T:
        """Run a rule that changes nothing, without the round trips of BEGIN and COMMIT."""
        return await self._read(Connection(self.pool), lambda tx: rule(tx, *args, **kwargs))

    async def timed_read(self, rule: Callable[[Transaction], Awaitable[T]], gate: Gate | None = None) -> T:
        """A read that a client waits for, so its statements are under the statement timeout."""
        return await self._read(Connection(self.pool, timeout=self.settings.statement_timeout_seconds, gate=gate), rule)

    async def write(
        self, rule: Callable[Concatenate[Transaction, P], Awaitable[T]], /, *args: P.args, **kwargs: P.kwargs
    ) -> T:
        """Run a rule in one transaction, from the start again if it lost a deadlock."""
        return await self.gated_write(lambda tx: rule(tx, *args, **kwargs), None)

    async def gated_write(self, rule: Callable[[Transaction], Awaitable[T]], gate: Gate | None) -> T:
        retries = _DEADLOCK_RETRIES
        while True:
            try:
                return await self._write(rule, gate)
            except Exception as error:
                if database.is_disk_full(error):
                    self.full_disk = time.monotonic(), database.cause_of(error)
                if not (retries and database.is_deadlock(error)):
                    raise
                retries -= 1

    async def ping(self) -> bool:
        """Ask the database for the time. A pool that is busy is no outage, so a connection of its own is then used."""
        is_busy = self.pool.in_use >= database.POOL_SIZE
        db = Connection(self._probe if is_busy else self.pool)
        await self.clock.set_by(lambda: self._read(db, lambda tx: tx.db.value(_PING, {})))
        return True

    async def aclose(self) -> None:
        await self.queue.close()
        await self.pool.aclose()
        await self._probe.aclose()

    async def _read(self, db: Connection, rule: Callable[[Transaction], Awaitable[T]]) -> T:
        try:
            return await rule(Transaction(self, db))
        finally:
            await db.release()

    async def _write(self, rule: Callable[[Transaction], Awaitable[T]], gate: Gate | None) -> T:
        tx = Transaction(self, Connection(self.pool, begin=self._begin, gate=gate))
        try:
            result = await rule(tx)
            await tx.db.commit(last=tx.outbox.statement())
        finally:
            await tx.db.release()
        if tx.after_commit:
            # A worker cancels its work on a run that has ended, which may be by this very commit.
            await asyncio.shield(_do_all(tx.after_commit))
        return result


async def _do_all(actions: list[Callable[[], Awaitable[None]]]) -> None:
    for action in actions:
        await action()


@asynccontextmanager
async def open_services(settings: Settings, find_program: FindProgram = no_programs) -> AsyncIterator[Services]:
    if not (settings.database_url and settings.redis_url):
        raise SetupError(
            "This needs a database and Redis. Set SLUICEWAY_DATABASE_URL and SLUICEWAY_REDIS_URL, "
            f"or start `sluiceway up`, which runs its own in {settings.data_dir}."
        )
    services = Services(settings, settings.database_url, settings.redis_url, find_program)
    try:
        yield services
    finally:
        await services.aclose()
