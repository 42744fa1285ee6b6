"""10,000 subscribers with tokens of their own, on one process. The row fails if one misses an event."""

import asyncio
from statistics import median

from bench.report import figure, target
from bench.rows.fanout import watched
from bench.setup import Setup
from bench.stack import open_stack
from bench.usage import sampling_memory, spending

EVENTS = 10


async def measure(setup: Setup) -> None:
    size = setup.scaled(10_000)
    async with open_stack() as stack, watched(stack, size) as one_event:
        with spending(stack.process) as spent:
            samples = [await one_event() for _ in range(EVENTS)]
        async with sampling_memory(stack.process) as memory:
            with spending(stack.process) as waiting:
                await asyncio.sleep(5)
            await one_event()
    figure(f"one event to all {size:,}, none dropped", median(samples), "ms", spent.per(EVENTS, "event"))
    figure("the API's CPU while they wait", waiting.cpu["api"] / waiting.seconds * 100, "%")
    target("the API's memory", max(sample["api"] for sample in memory), "MB", at_most=600)
