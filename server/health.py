import asyncio
from collections.abc import Awaitable
from typing import TypeVar

from redis import RedisError
from starlette.requests import Request
from starlette.responses import JSONResponse, Response

from server.resources import resources_of
from sluiceway.infra.db.database import is_outage

T = TypeVar("T")

_PATIENCE_SECONDS = 3


async def alive(_: Request) -> Response:
    return JSONResponse({"alive": True})


async def ready(request: Request) -> Response:
    """200 when a run that is submitted now would be executed."""
    services = resources_of(request)["services"]
    database, workers = await asyncio.gather(
        answer_or_none(services.ping()), answer_or_none(services.queue.count_workers())
    )
    is_ready = bool(database and workers)
    report = {"ready": is_ready, "database": bool(database), "redis": workers is not None, "workers": workers or 0}
    return JSONResponse(report, 200 if is_ready else 503)


async def answer_or_none(question: Awaitable[T], seconds: float = _PATIENCE_SECONDS) -> T | None:
    """None where the database or Redis is away."""
    try:
        async with asyncio.timeout(seconds):
            return await question
    except Exception as error:
        if isinstance(error, TimeoutError | RedisError) or is_outage(error):
            return None
        raise
