import asyncio

import pytest


async def test_an_interrupt_during_the_start_leaves_nothing_running(own_stack):
    stack = await own_stack(serve=False)
    before = asyncio.all_tasks()
    starting = asyncio.create_task(stack.serve())
    await asyncio.sleep(0)
    starting.cancel()
    with pytest.raises(asyncio.CancelledError):
        await starting
    assert asyncio.all_tasks() <= before
