"""Two API processes and two workers on a Postgres and a Redis of their own, and clients that outlast them."""

import asyncio
import itertools
import os
from collections import defaultdict
from contextlib import AsyncExitStack, asynccontextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

import aiohttp
import psutil

from server.local.on_demand import OnDemand
from sluiceway.infra.settings import DEFAULT_EMBEDDING_MODEL
from sluiceway.knowledge.embedding import files
from tests.chaos.clock import WrongClock
from tests.chaos.disk import mounted
from tests.support import Refused, eventually
from tests.support.processes import free_port
from tests.support.servers import open_servers, reachable_folder
from tests.support.stack import open_stack

PRICE = 1000
LEASE_SECONDS = 3
APIS = ("api-1", "api-2")
WORKERS = ("worker-1", "worker-2")
# A word of its command line.
EMBEDDER = "embedding.process"

_STARTED = {"serve": "serving", "worker": "working"}
_CAUSES_NOT_TO_START = ("The database cannot be reached", "No space left on device")
_REQUEST_SECONDS = 5


@dataclass(frozen=True)
class Parts:
    """What an installation has beyond the least, and can so lose."""

    # Postgres and the data folder are on one that can be filled.
    disk: bool = False
    model: bool = False
    browser: bool = False


class Cluster:
    def __init__(self, servers, stack, parts, disk, logs):
        self.parts = parts
        self.disk = disk
        self.clocks = {name: WrongClock(logs / f"{name}.clock") for name in WORKERS}
        # Set whenever a page's script asks for its data.
        self.drawing = asyncio.Event()
        self.servers = servers
        self.stack = stack
        self.processes = {}
        self.subscriptions = set()
        # Held for as long as a fault lasts, so each target has one at a time.
        self.busy = defaultdict(asyncio.Lock)
        self._logs = logs
        self._ports = {name: free_port() for name in APIS}
        self.urls = {name: f"http://127.0.0.1:{port}" for name, port in self._ports.items()}
        self._urls = itertools.cycle(self.urls.values())

    async def start(self, name):
        """As a supervisor would. A process may refuse to start while a fault lasts, so this tries again."""
        command = "serve" if name in APIS else "worker"
        own = {"port": self._ports[name]} if name in APIS else {"env": self.clocks[name].env}
        log = self._logs / f"{name}.log"
        while True:
            earlier = log.stat().st_size if log.exists() else 0
            process = self.processes[name] = self.stack.launch(command, log=log, log_level="info", **own)

            def output(earlier=earlier):
                return log.read_bytes()[earlier:].decode()

            await eventually(lambda process=process: not process.running or _STARTED[command] in output(), 120)
            if process.running:
                return
            assert any(cause in output() for cause in _CAUSES_NOT_TO_START), f"{name} did not start: {output()}"

    def children(self, name, word):
        """Those of its children that have the word in their command line."""
        found = []
        with suppress(psutil.Error):
            for child in psutil.Process(self.processes[name].pid).children():
                with suppress(psutil.Error):
                    if word in " ".join(child.cmdline()):
                        found.append(child)
        return found

    async def keep_embedders_going(self):
        """They take the lowest priority, and on a busy machine would never catch up. Only root can undo that."""
        while self.parts.model and os.geteuid() == 0:
            for child in (child for name in WORKERS for child in self.children(name, EMBEDDER)):
                with suppress(psutil.Error, OSError):
                    for thread in child.threads():
                        os.setpriority(os.PRIO_PROCESS, thread.id, os.getpriority(os.PRIO_PROCESS, 0))
                    Path(f"/proc/{child.pid}/autogroup").write_text("0")  # noqa: ASYNC240
            await asyncio.sleep(3)

    async def sign_in(self):
        self.stack.url = next(self._urls)
        return await self.stack.sign_in()

    async def insist(self, client, work):
        """`await work(client)` at one API after another, for as long as they or their database are away."""
        while True:
            try:
                return await work(client.at(next(self._urls)))
            except (aiohttp.ClientError, ConnectionError, TimeoutError):
                pass
            except Refused as refusal:
                if refusal.code != "UNAVAILABLE":
                    raise
            await asyncio.sleep(0.2)

    async def request(self, client, work):
        """It also gives up on an API that is silent, which may yet carry the request out when it wakes."""

        async def briefly(api):
            async with asyncio.timeout(_REQUEST_SECONDS):
                return await work(api)

        return await self.insist(client, briefly)

    async def follow(self, api, query, transport, **variables):
        """A subscription's values, open to being cut by a fault."""
        async with api.subscribe(query, transport, **variables) as subscription:
            self.subscriptions.add(subscription)
            begun = False
            try:
                while True:
                    yield await subscription.next(timeout=None)
                    begun = True
            except StopAsyncIteration:
                return
            except Refused as refusal:
                assert not begun, f"A subscriber that stayed connected got an error: {refusal}"
                raise
            finally:
                self.subscriptions.remove(subscription)


@asynccontextmanager
async def open_cluster(parts, logs, **settings):
    async with AsyncExitStack() as exits:
        folder = exits.enter_context(reachable_folder())
        disk = exits.enter_context(mounted(folder)) if parts.disk else None
        servers = exits.enter_context(open_servers(folder))
        settings = {"crawl_price_micros": PRICE, "lease_seconds": LEASE_SECONDS, "data_dir": folder} | settings
        if parts.model:
            model = settings["embedding_model"] = DEFAULT_EMBEDDING_MODEL
            files.find(model) or await asyncio.to_thread(files.download, model)
        stack = await exits.enter_async_context(open_stack(servers, serve=False, **settings))
        if parts.browser:
            await OnDemand(stack.settings).find("Chromium")
        cluster = Cluster(servers, stack, parts, disk, logs)
        # A trial that fails may leave it stopped, and the stack cannot be cleared away without it.
        exits.callback(servers.postgres.child.start)
        await asyncio.gather(*map(cluster.start, APIS + WORKERS))
        exits.callback(asyncio.create_task(cluster.keep_embedders_going()).cancel)
        yield cluster
