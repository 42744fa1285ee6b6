"""Real pages from loopback until they are searchable, at concurrency 16; then the same again, unchanged."""

from bench import peers
from bench.report import figure, target
from bench.setup import Setup
from bench.sockets import Runner, open_runner
from bench.stack import Stack, open_stack
from bench.usage import Spent, spending
from bench.website import open_site

REAL_PAGES = "data/web-pages.jsonl.xz"
WHOLE_SITE = {"concurrency": 16, "maxPages": 1_000_000}


async def warm_up(stack: Stack, runner: Runner, site: str) -> None:
    """Starts the parser processes, as the peer's script does before it begins to time."""
    await runner.run(await stack.pipeline(f"{site}/small/50.xml", WHOLE_SITE))


async def crawl(stack: Stack, runner: Runner, pipeline: str, outcome: str = "saved") -> tuple[int, Spent]:
    """Only the pages with this outcome count."""
    with spending(stack.process) as spent:
        id = await runner.run(pipeline)
    run = await stack.api("query($id: ID!) { run(id: $id) { resultsSummary { saved unchanged } } }", id=id)
    return run["resultsSummary"][outcome], spent


async def measure(setup: Setup) -> None:
    with open_site(setup.input(REAL_PAGES)) as site:
        async with open_stack() as stack, open_runner(stack) as runner:
            await warm_up(stack, runner, site)
            pipeline = await stack.pipeline(f"{site}/real/sitemap.xml", WHOLE_SITE)
            saved, first = await crawl(stack, runner, pipeline)
            unchanged, second = await crawl(stack, runner, pipeline, "unchanged")
        figure(f"{saved:,} pages saved", saved / first.seconds, "pages/s", first.per(saved, "page"))
        figure(f"{unchanged:,} unchanged", unchanged / second.seconds, "pages/s", second.per(unchanged, "page"))
        target("the second crawl, quicker than the first", first.seconds / second.seconds, at_least=5)
        if setup.with_peers:
            theirs = peers.scrapy(setup, f"{site}/real/sitemap.xml")
            figure(f"Scrapy with trafilatura, {theirs['pages']:,} pages", theirs["pages_per_s"], "pages/s")
            target("more than Scrapy", saved / first.seconds / theirs["pages_per_s"], at_least=2.5)
