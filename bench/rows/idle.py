"""Memory and CPU of everything but Postgres, with nothing to do."""

import asyncio

from bench import peers
from bench.report import figure, target
from bench.rows.crawl import warm_up
from bench.setup import Setup
from bench.sockets import open_runner
from bench.stack import open_stack
from bench.usage import megabytes, shares, spending
from bench.website import open_site


async def measure(setup: Setup) -> None:
    with open_site() as site:
        async with open_stack() as stack:
            await asyncio.sleep(5)
            with spending(stack.process) as spent:
                await asyncio.sleep(10)
            fresh = megabytes(stack.process)
            async with open_runner(stack) as runner:
                await warm_up(stack, runner, site)
            used = megabytes(stack.process)
    figure("memory", fresh.total(), "MB", shares(fresh))
    figure("memory just after a crawl", used.total(), "MB", shares(used))
    figure("Postgres's CPU", spent.cpu.pop("postgres", 0) / spent.seconds * 100, "%")
    del spent.cpu["client"]
    target("CPU, of one core", spent.cpu.total() / spent.seconds * 100, "%", at_most=2)
    if theirs := peers.orchestrators(setup, "idle_pss_mb"):
        cpu = peers.orchestrators(setup, "idle_cpu_pct")
        for name, size in theirs.items():
            figure(name, size, "MB", f"{cpu[name]}% CPU")
        target("memory, to the smaller peer", fresh.total() / min(theirs.values()), at_most=1)
