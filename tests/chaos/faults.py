"""What goes wrong. A seed fixes the faults, their order, targets and lengths, though not what each interrupts."""

import asyncio
import os
import signal
from collections.abc import Callable
from dataclasses import dataclass

from tests.chaos.cluster import APIS, LEASE_SECONDS, WORKERS


async def kill(cluster, name, seconds):
    await cluster.processes[name].kill()
    await cluster.start(name)


async def freeze(cluster, name, seconds):
    cluster.processes[name].freeze()
    await asyncio.sleep(seconds)
    cluster.processes[name].thaw()


async def empty(cluster, name, seconds):
    await (await _redis(cluster)).flushall()


async def restart(cluster, name, seconds):
    server = getattr(cluster.servers, name).child
    await asyncio.to_thread(server.stop)
    await asyncio.sleep(seconds)
    await asyncio.to_thread(server.start)


async def crash(cluster, name, seconds):
    os.kill(getattr(cluster.servers, name).child.pid, signal.SIGKILL)
    await restart(cluster, name, seconds)


async def cut(cluster, name, seconds):
    """Every connection to Postgres and to Redis, and every subscriber's."""
    for subscription in list(cluster.subscriptions):
        subscription.reset()
    await cluster.stack.cut_connections()
    async with cluster.busy["redis"]:
        await (await _redis(cluster)).client_kill_filter(_type="normal")


async def _redis(cluster):
    # Its connections may be to a server that has been restarted since.
    await cluster.stack.redis.connection_pool.disconnect()
    return cluster.stack.redis


# With the targets to draw from, and the shortest and longest time in seconds.
_KINDS = [
    (kill, WORKERS, 0, 0),
    (kill, APIS, 0, 0),
    # Long enough for the other worker to take its runs over.
    (freeze, WORKERS, LEASE_SECONDS + 3, LEASE_SECONDS + 5),
    (freeze, APIS, 1, 7),
    (empty, ["redis"], 0, 0),
    (restart, ["redis"], 0, 2),
    (restart, ["postgres"], 0, 2),
    (cut, ["postgres"], 0, 0),
    (crash, ["postgres"], 0, 1),
    # Past the time for which a silent process may hold its locks.
    (freeze, WORKERS, 1, 16),
]


@dataclass(frozen=True)
class Fault:
    strike: Callable
    target: str
    seconds: float
    # How far into a wave of runs it comes.
    delay: float

    def __str__(self):
        return f"{self.strike.__name__} {self.target}" + (f" for {self.seconds:.1f} s" if self.seconds else "")

    @property
    def can_cost_a_lease(self):
        """A worker dies, or is kept from the database, if only by the locks of a frozen API."""
        return self.target != "redis" and not (self.strike is kill and self.target in APIS)


def draw(random, count):
    """Every kind equally often, so that even a few faults leave none of the first kinds out."""
    kinds = [_KINDS[number % len(_KINDS)] for number in range(count)]
    random.shuffle(kinds)
    return [
        Fault(strike, random.choice(targets), random.uniform(shortest, longest), random.uniform(0, 0.6))
        for strike, targets, shortest, longest in kinds
    ]
