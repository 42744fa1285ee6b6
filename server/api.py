"""The app under uvicorn."""

import asyncio
import socket
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import cast

import uvicorn

from server.app import create_app
from server.listening import BACKLOG
from server.resources import Resources
from server.websocket import MAX_FRAME_BYTES
from sluiceway.infra.settings import Settings

_SHUTDOWN_GRACE_SECONDS = 3


@asynccontextmanager
async def serving_api(settings: Settings, listener: socket.socket) -> AsyncIterator[Resources]:
    """Serve for the length of the block. Unlike `Server.serve`, this leaves signals to the caller."""
    stopping = asyncio.Event()
    config = uvicorn.Config(
        create_app(settings, stopping),
        lifespan="on",
        backlog=BACKLOG,
        log_config=None,
        access_log=False,
        server_header=False,
        # Longer than proxies and clients keep an idle connection, so none sends a request into a closing one.
        timeout_keep_alive=75,
        timeout_graceful_shutdown=_SHUTDOWN_GRACE_SECONDS,
        ws_max_size=MAX_FRAME_BYTES,
        # It would nearly double the memory of a subscriber.
        ws_per_message_deflate=False,
    )
    config.load()
    server = uvicorn.Server(config)
    server.lifespan = config.lifespan_class(config)
    startup = asyncio.create_task(server.startup([listener]))
    upkeep = asyncio.create_task(server.main_loop())
    try:
        # Cut short, a start would leave the lifespan open.
        await asyncio.shield(startup)
        yield cast(Resources, server.lifespan.state)
    finally:
        upkeep.cancel()
        stopping.set()
        await startup
        await server.shutdown([listener])
