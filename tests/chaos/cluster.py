"""Two API processes and two workers on a Postgres and a Redis of their own, and clients that outlast them."""

import asyncio
import itertools
from collections import defaultdict
from contextlib import AsyncExitStack, asynccontextmanager

import aiohttp

from tests.support import Refused, eventually
from tests.support.processes import free_port
from tests.support.servers import open_servers
from tests.support.stack import open_stack

PRICE = 1000
LEASE_SECONDS = 3
APIS = ("api-1", "api-2")
WORKERS = ("worker-1", "worker-2")

_STARTED = {"serve": "serving", "worker": "working"}
_REQUEST_SECONDS = 5


class Cluster:
    def __init__(self, servers, stack, logs):
        self.servers = servers
        self.stack = stack
        self.processes = {}
        self.subscriptions = set()
        # Held for as long as a fault lasts, so each target has one at a time.
        self.busy = defaultdict(asyncio.Lock)
        self._logs = logs
        self._ports = {name: free_port() for name in APIS}
        self._urls = itertools.cycle([f"http://127.0.0.1:{port}" for port in self._ports.values()])

    async def start(self, name):
        """As a supervisor would. A process refuses to start while the database is away, so this tries again."""
        command, port = ("serve", {"port": self._ports[name]}) if name in APIS else ("worker", {})
        log = self._logs / f"{name}.log"
        while True:
            earlier = log.stat().st_size if log.exists() else 0
            process = self.processes[name] = self.stack.launch(command, log=log, log_level="info", **port)

            def output(earlier=earlier):
                return log.read_bytes()[earlier:].decode()

            await eventually(lambda process=process: not process.running or _STARTED[command] in output(), 120)
            if process.running:
                return
            assert "The database cannot be reached" in output(), f"{name} did not start: {output()}"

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
        return await self.insist(client, lambda api: asyncio.wait_for(work(api), _REQUEST_SECONDS))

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
async def open_cluster(logs):
    async with AsyncExitStack() as exits:
        servers = exits.enter_context(open_servers())
        settings = {"crawl_price_micros": PRICE, "lease_seconds": LEASE_SECONDS}
        cluster = Cluster(servers, await exits.enter_async_context(open_stack(servers, serve=False, **settings)), logs)
        # A trial that fails may leave it stopped, and the stack cannot be cleared away without it.
        exits.callback(servers.postgres.child.start)
        await asyncio.gather(*map(cluster.start, APIS + WORKERS))
        yield cluster
