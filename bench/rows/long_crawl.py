"""A crawl of 100,000 small pages, beside one of 10,000. Each has a new server."""

from collections import Counter

from bench.report import figure, target
from bench.rows.crawl import WHOLE_SITE, crawl, warm_up
from bench.setup import Setup
from bench.sockets import open_runner
from bench.stack import open_stack
from bench.usage import sampling_memory, shares
from bench.website import open_site


async def measure(setup: Setup) -> None:
    with open_site() as site:
        short_rate, short_peak = await _crawl(site, setup.scaled(10_000))
        long_rate, long_peak = await _crawl(site, setup.scaled(100_000))
    target("pages/s, long to short", long_rate / short_rate, at_least=0.8)
    target("peak memory, long to short", long_peak / short_peak, at_most=1.1)


async def _crawl(site: str, size: int) -> tuple[float, float]:
    async with open_stack() as stack, open_runner(stack) as runner:
        await warm_up(stack, runner, site)
        pipeline = await stack.pipeline(f"{site}/small/{size}.xml", WHOLE_SITE)
        async with sampling_memory(stack.process) as memory:
            saved, spent = await crawl(stack, runner, pipeline)
    peak = max(memory, key=Counter.total)
    figure(f"{saved:,} pages saved", saved / spent.seconds, "pages/s", spent.per(saved, "page"))
    figure("peak memory without Postgres", peak.total(), "MB", shares(peak))
    return saved / spent.seconds, peak.total()
