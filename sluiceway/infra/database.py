from typing import Any

import asyncpg
import orjson
from sqlalchemy import exc
from sqlalchemy.ext.asyncio import AsyncEngine, create_async_engine

from sluiceway.errors import Unavailable

POOL_SIZE = 12

_SESSION_SETTINGS = {
    "application_name": "sluiceway",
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
    return create_async_engine(
        "postgresql+asyncpg://",
        async_creator=lambda: connect(url),
        pool_size=POOL_SIZE,
        max_overflow=0,
        pool_use_lifo=True,
        hide_parameters=True,
        json_serializer=to_json,
        json_deserializer=orjson.loads,
    )


def to_json(value: Any) -> str:
    # `default` takes asyncpg's own UUID class, which orjson does not know.
    return orjson.dumps(value, default=str).decode()


def is_outage(error: BaseException) -> bool:
    """Whether the database was away, so the same work may succeed later."""
    if isinstance(error, exc.DBAPIError) and error.connection_invalidated:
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
