"""A process's connections to the database.

SQLAlchemy's own pool takes longer to lend a connection and take it back than asyncpg takes to run a statement. So its
connections stay open here between rules, and it is asked only for new ones.
"""

import asyncio
from typing import Any, NamedTuple, cast

import asyncpg
import sqlalchemy
from sqlalchemy.util import greenlet_spawn

from sluiceway.errors import Unavailable
from sluiceway.infra.db.database import POOL_SIZE, create_engine

_PATIENCE_SECONDS = 30


class Pooled(NamedTuple):
    """One connection, as SQLAlchemy and as asyncpg know it."""

    connection: sqlalchemy.Connection
    driver: "asyncpg.Connection[asyncpg.Record]"

    @property
    def is_reusable(self) -> bool:
        # asyncpg already knows when the server has hung up, so a restart fails no later rule and needs no ping.
        is_lost = self.connection.invalidated or self.driver.is_closed()
        return not (is_lost or self.connection.in_transaction() or self.driver.is_in_transaction())

    def close(self) -> None:
        with self.connection:
            self.connection.invalidate()


class Pool:
    def __init__(self, url: str, *, pooled: bool, size: int = POOL_SIZE) -> None:
        self.engine = create_engine(url, pooled=pooled, isolation_level="AUTOCOMMIT", size=size).sync_engine
        self.in_use = 0
        self._places = asyncio.Semaphore(size)
        self._idle: list[Pooled] = []

    async def take(self) -> Pooled:
        """The one that was used last, whose session has its statements prepared."""
        try:
            async with asyncio.timeout(_PATIENCE_SECONDS if self._places.locked() else None):
                await self._places.acquire()
        except TimeoutError:
            raise Unavailable("All connections to the database are busy. Try again shortly.") from None
        self.in_use += 1
        try:
            while self._idle:
                if (taken := self._idle.pop()).is_reusable:
                    return taken
                await greenlet_spawn(taken.close)
            connection = await greenlet_spawn(self.engine.connect)
            return Pooled(connection, cast(Any, connection.connection.driver_connection))
        except BaseException:
            self._free_place()
            raise

    async def give_back(self, taken: Pooled) -> None:
        try:
            if taken.is_reusable:
                self._idle.append(taken)
            else:
                await greenlet_spawn(taken.close)
        finally:
            self._free_place()

    async def aclose(self) -> None:
        while self._idle:
            await greenlet_spawn(self._idle.pop().close)

    def _free_place(self) -> None:
        self.in_use -= 1
        self._places.release()
