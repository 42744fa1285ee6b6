"""`sluiceway worker`."""

import os

from server.local.on_demand import OnDemand
from server.process import STARTED_BY_UP, long_running, run, settle
from sluiceway.infra import installation
from sluiceway.infra.priority import nice_session
from sluiceway.infra.services import open_services
from sluiceway.infra.settings import Settings
from workers.main import work

_NICE_BESIDE_THE_API = 5


def run_worker(settings: Settings) -> None:
    if STARTED_BY_UP in os.environ:
        # When the cores are full, the API and the database come before the worker and its parsers.
        nice_session(_NICE_BESIDE_THE_API)
    with long_running(settings):
        run(_work(installation.located(settings)))


async def _work(settings: Settings) -> None:
    async with open_services(settings, OnDemand(settings).find) as services:
        await installation.join(services)
        settle()
        # The greeting of `up` speaks for its worker.
        await work(services, quietly=STARTED_BY_UP in os.environ)
