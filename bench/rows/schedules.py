"""10,000 schedules due at the same moment, with the worker executing the runs as they appear."""

import asyncio

from bench.report import target
from bench.setup import Setup
from bench.sockets import open_runner
from bench.stack import open_stack
from bench.website import open_site


async def measure(setup: Setup) -> None:
    size = setup.scaled(10_000)
    with open_site() as site:
        async with open_stack() as stack:
            pipeline = await stack.pipeline(f"{site}/changing/0", scheduleCron="@yearly")
            async with open_runner(stack) as runner:
                await runner.run(pipeline)
            await stack.copy_pipeline(pipeline, size - 1)
            slot = await stack.database.fetchval("SELECT now() + interval '2 s'")
            await stack.database.execute("UPDATE pipelines SET next_scheduled_at = $1", slot)
            created = "SELECT count(*), clock_timestamp() AS now FROM pipeline_runs WHERE trigger = 'scheduled'"
            while (seen := await stack.database.fetchrow(created))["count"] < size:  # noqa: ASYNC110
                await asyncio.sleep(0.2)
    target(f"until all {size:,} runs exist", (seen["now"] - slot).total_seconds(), "s", at_most=10)
