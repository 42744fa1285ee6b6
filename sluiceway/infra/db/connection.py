"""One rule's way to the database. It takes a connection from the pool at the first statement.

Rows that are to be changed go through SQLAlchemy's session. An `Sql` statement goes straight to asyncpg, which is
much quicker. Both share the connection, so its transaction is begun and ended here, and SQLAlchemy sees only
autocommit. This leans on SQLAlchemy's inner workings, so its minor version is pinned.
"""

import asyncio
from collections.abc import Awaitable, Callable
from contextlib import ExitStack
from functools import partial
from typing import Any, TypeVar, cast

import asyncpg
import sqlalchemy
from sqlalchemy.ext.asyncio import AsyncSession
from sqlalchemy.orm import Session, SessionTransaction
from sqlalchemy.util import await_, greenlet_spawn

from sluiceway.errors import Limit
from sluiceway.infra.db.pool import Pool, Pooled
from sluiceway.infra.db.sql import Sql, Values
from sluiceway.infra.fairness import Release

T = TypeVar("T")
# Waits until a connection may be taken from the pool.
Gate = Callable[[], Awaitable[Release]]

_LOST = "The connection to the database was lost"
_PREFER_INDEXES = "SET LOCAL enable_seqscan = off; SET LOCAL enable_bitmapscan = off"


class Connection:
    def __init__(
        self, pool: Pool, *, begin: str | None = None, timeout: float | None = None, gate: Gate | None = None
    ) -> None:
        """`begin` is sent ahead of the first statement. Without it, a change to a row object is never written.

        `timeout` is in seconds, for each statement. It is kept by the client, since behind a pooler a session's
        settings are not its own.
        """
        self._pool = pool
        self._begin = begin
        self._timeout = timeout
        self._gate = gate
        self._leave_gate = ExitStack()
        self._prefers_indexes = False
        self._taken: Pooled | None = None
        self._driver: asyncpg.Connection[asyncpg.Record]
        self._session: _Session | None = None

    @property
    def session(self) -> AsyncSession:
        self._session = self._session or _Session(self)
        return self._session

    async def rows(self, sql: Sql, values: Values) -> list[Any]:
        """Each is an `asyncpg.Record`. An enum's value comes as text."""
        if sql.by_index:
            await self.prefer_indexes()
        await self._flush()
        return await self._in_time(lambda: self._guarded(self._driver.fetch(sql.text, *sql.arguments(values))))

    async def column(self, sql: Sql, values: Values) -> list[Any]:
        return [row[0] for row in await self.rows(sql, values)]

    async def value(self, sql: Sql, values: Values) -> Any:
        """None when there is no row."""
        rows = await self.rows(sql, values)
        return rows[0][0] if rows else None

    async def run(self, sql: Sql, values: Values) -> None:
        await self.rows(sql, values)

    async def prefer_indexes(self) -> None:
        """Plan the rest of the transaction, its foreign key checks too, without scans of whole tables.

        A run may grow a table a thousandfold before Postgres counts its rows again, and a plan that was made for the
        small table would go on reading all of it.

        Ahead of a write's first statement, this costs no round trip.
        """
        if not self._prefers_indexes:
            self._prefers_indexes = True
            if self._taken:
                begin = "" if self._driver.is_in_transaction() else "BEGIN; "
                await self._guarded(self._driver.execute(begin + _PREFER_INDEXES))

    async def commit(self, *, last: str | None) -> None:
        """`last` is a statement to send in the same trip. Its locks then never wait for this process."""
        await self._flush()
        if last and not self._taken:
            await self._take()
        ending = f"{last}; COMMIT" if last else "COMMIT"
        if self._taken and await self._guarded(self._driver.execute(ending)) != "COMMIT":
            raise RuntimeError("A statement failed unnoticed, so its transaction was rolled back")

    async def release(self) -> None:
        """Roll back what was not committed, and give the connection back. A later statement takes another."""
        if not (taken := self._taken):
            return
        try:
            if self._session:
                await self._session.close()
            if not self._driver.is_closed() and self._driver.is_in_transaction():
                await self._guarded(self._driver.execute("ROLLBACK"))
        finally:
            self._session = self._taken = None
            with self._leave_gate:
                await self._pool.give_back(taken)

    async def _flush(self) -> None:
        session = self._session
        if self._begin and session and (session.new or session.dirty or session.deleted):
            await session.flush()

    async def _in_time(self, statement: Callable[[], Awaitable[T]]) -> T:
        # Waiting for a connection is no fault of the statement's.
        if not self._taken:
            await self._take()
        if self._timeout is None:
            return await statement()
        try:
            async with asyncio.timeout(self._timeout):
                return await statement()
        except TimeoutError:
            raise Limit(
                f"The database took more than {self._timeout:g} s over this. Ask for less, or try again.",
                limit="statementTimeout",
            ) from None

    async def _guarded(self, answer: Awaitable[T]) -> T:
        """Unless Postgres has answered, nobody knows the state of the connection, so it is closed."""
        try:
            return await answer
        except BaseException as error:
            # asyncpg gives no SQLSTATE to a connection that was lost between two messages.
            was_lost = isinstance(error, asyncpg.InterfaceError) and self._driver.is_closed()
            if self._taken and not isinstance(error, asyncpg.PostgresError):
                await greenlet_spawn(self._taken.connection.invalidate)
            if was_lost:
                raise asyncpg.ConnectionDoesNotExistError(_LOST) from error
            raise

    async def _take(self) -> Pooled:
        with ExitStack() as leave:
            if self._gate:
                leave.callback(await self._gate())
            self._taken = await self._pool.take()
            self._leave_gate = leave.pop_all()
        self._driver = self._taken.driver
        if begin := f"{self._begin or 'BEGIN'}; {_PREFER_INDEXES}" if self._prefers_indexes else self._begin:
            await self._guarded(self._driver.execute(begin))
        return self._taken

    def _bind(self) -> sqlalchemy.Connection:
        connection = (self._taken or await_(self._take())).connection
        # SQLAlchemy would take another in place of one that was lost, and go on outside the transaction.
        if connection.invalidated:
            raise asyncpg.ConnectionDoesNotExistError(_LOST)
        return connection


class _SyncSession(Session):
    take: Callable[[], sqlalchemy.Connection]

    def get_bind(self, *_: Any, **__: Any) -> sqlalchemy.Connection:
        return self.take()

    def begin_nested(self) -> SessionTransaction:
        savepoint = super().begin_nested()
        # SQLAlchemy puts SAVEPOINT off until its own next statement, so one that is written by hand would escape it.
        self.connection()
        return savepoint


class _Session(AsyncSession):
    def __init__(self, connection: Connection) -> None:
        super().__init__(sync_session_class=_SyncSession, autoflush=bool(connection._begin))
        cast(_SyncSession, self.sync_session).take = connection._bind
        self._in_time = connection._in_time

    async def execute(self, *args: Any, **kwargs: Any) -> Any:
        return await self._in_time(partial(super().execute, *args, **kwargs))

    async def scalar(self, *args: Any, **kwargs: Any) -> Any:
        return await self._in_time(partial(super().scalar, *args, **kwargs))

    async def get(self, *args: Any, **kwargs: Any) -> Any:
        return await self._in_time(partial(super().get, *args, **kwargs))
