"""The newest 50 runs, asked 50 times a second during a crawl that fills the cores, beside the same when idle."""

import asyncio
from statistics import median

from bench.report import figure, p95, target
from bench.rows.crawl import REAL_PAGES, WHOLE_SITE, crawl, warm_up
from bench.rows.history import NEWEST, add_runs
from bench.setup import Setup
from bench.sockets import open_runner
from bench.stack import Stack, open_stack
from bench.website import open_site


async def measure(setup: Setup) -> None:
    with open_site(setup.input(REAL_PAGES)) as site:
        async with open_stack() as stack, open_runner(stack) as runner:
            await warm_up(stack, runner, site)
            pipeline = await stack.pipeline(f"{site}/real/sitemap.xml", WHOLE_SITE)
            await add_runs(stack, [pipeline], 1, 1000)
            idle = await _ask_during(stack, asyncio.create_task(asyncio.sleep(6)))
            crawling = asyncio.create_task(crawl(stack, runner, pipeline))
            busy = await _ask_during(stack, crawling)
            _, spent = crawling.result()
    figure("95th percentile, idle", p95(idle), "ms", f"median {median(idle):.1f} ms")
    cores = spent.cpu.total() / spent.seconds
    figure("95th percentile, crawling", p95(busy), "ms", f"median {median(busy):.1f} ms, {cores:.1f} cores in use")
    target("crawling to idle", p95(busy) / p95(idle), at_most=5)


async def _ask_during(stack: Stack, task: asyncio.Task[object]) -> list[float]:
    samples = []
    while not task.done():
        samples.append(await stack.api.milliseconds(NEWEST, id=stack.workspace_id))
        await asyncio.sleep(max(0, 0.02 - samples[-1] / 1000))
    return samples
