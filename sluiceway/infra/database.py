import asyncio
from collections.abc import Awaitable, Callable
from typing import Any, TypeVar
from uuid import uuid4

import asyncpg
import orjson
from sqlalchemy import event, exc
from sqlalchemy.ext.asyncio import AsyncEngine, create_async_engine
from sqlalchemy.pool import ConnectionPoolEntry

from sluiceway.errors import Unavailable

T = TypeVar("T")

POOL_SIZE = 12
RETRY_SECONDS = 0.25

_SESSION_SETTINGS = {
    # Tells one process's sessions from another's.
    "application_name": f"sluiceway {uuid4().hex[:12]}",
    # One frozen process would otherwise hold its workspace's locks for ever.
    "idle_in_transaction_session_timeout": "10s",
    "timezone": "UTC",
    # Compiling takes longer than any statement here runs.
    "jit": "off",
}
# SQLSTATE prefixes: a lost connection, too many connections, a server that stops or starts, our idle timeout.
_OUTAGE_STATES = ("08", "53300", "57P0", "25P03")
# Bad data, a broken constraint, a value past one of Postgres's limits.
_REJECTION_STATES = ("22", "23", "54")
_DEADLOCK_STATE = "40P01"


async def connect(url: str) -> "asyncpg.Connection[asyncpg.Record]":
    dsn = url.replace("postgresql+asyncpg://", "postgresql://", 1)
    try:
        return await asyncpg.connect(dsn, timeout=5, server_settings=_SESSION_SETTINGS)
    except (OSError, asyncpg.PostgresError, asyncpg.InterfaceError) as error:
        raise Unavailable("The database cannot be reached. Try again shortly.") from error


def create_engine(url: str) -> AsyncEngine:
    engine = create_async_engine(
        "postgresql+asyncpg://",
        async_creator=lambda: connect(url),
        pool_size=POOL_SIZE,
        max_overflow=0,
        pool_use_lifo=True,
        hide_parameters=True,
        json_serializer=to_json,
        json_deserializer=orjson.loads,
    )
    event.listen(engine.sync_engine, "checkout", _replace_if_closed)
    return engine


def _replace_if_closed(_connection: object, entry: ConnectionPoolEntry, _proxy: object) -> None:
    # asyncpg already knows when the server has hung up, so a restart fails no later request and needs no ping.
    if entry.driver_connection is not None and entry.driver_connection.is_closed():
        raise exc.DisconnectionError


async def patiently(work: Callable[[], Awaitable[T]]) -> T:
    """Repeat the work for as long as the database is away. It must be safe to do twice."""
    while True:
        try:
            return await work()
        except Exception as error:
            if not is_outage(error):
                raise
        await asyncio.sleep(RETRY_SECONDS)


def to_json(value: Any) -> str:
    # `default` takes asyncpg's own UUID class, which orjson does not know.
    return orjson.dumps(value, default=str).decode()


def is_outage(error: BaseException) -> bool:
    """Whether the database was away, so the same work may succeed later."""
    if isinstance(error, exc.DBAPIError) and error.connection_invalidated:
        return True
    # SQLAlchemy lets this one through as it is when a connection is lost while it is being set up.
    if isinstance(error, asyncpg.InterfaceError) and str(error) == "connection is closed":
        return True
    lost = Unavailable | ConnectionError | exc.TimeoutError | asyncpg.InternalClientError
    return isinstance(error, lost) or _state(error).startswith(_OUTAGE_STATES)


def is_rejection(error: BaseException) -> bool:
    """Whether the database refused the data itself, and would do so again."""
    return _state(error).startswith(_REJECTION_STATES)


def is_deadlock(error: BaseException) -> bool:
    return _state(error) == _DEADLOCK_STATE


def _state(error: BaseException) -> str:
    return getattr(getattr(error, "orig", error), "sqlstate", None) or ""
