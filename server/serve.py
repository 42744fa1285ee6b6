"""`sluiceway serve`."""

import asyncio
import socket

import structlog

from server.api import serving_api
from server.listening import listen, url_of
from server.process import long_running, run, settle
from sluiceway.infra import installation
from sluiceway.infra.outages import logging_outages
from sluiceway.infra.services import open_services
from sluiceway.infra.settings import Settings

log = structlog.get_logger()


def serve(settings: Settings) -> None:
    with long_running(settings), listen(settings.host, settings.port) as listener:
        run(_serve(installation.located(settings), listener))


async def _serve(settings: Settings, listener: socket.socket) -> None:
    async with open_services(settings) as services:
        await installation.join(services)
    async with serving_api(settings, listener) as resources:
        settle()
        log.info("serving", url=f"{url_of(listener)}/graphql")
        with logging_outages(resources["services"]):
            await asyncio.Future()
