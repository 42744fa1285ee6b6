import asyncio
import inspect
import time

PATIENCE = 30


async def eventually(condition, timeout=PATIENCE):
    """Call `condition`, plain or async, until it gives something true, and return that."""
    deadline = time.monotonic() + timeout
    pause = 0.01
    while True:
        value = condition()
        if inspect.isawaitable(value):
            value = await value
        if value:
            return value
        assert time.monotonic() < deadline, f"Still {value!r} after {timeout} s"
        await asyncio.sleep(pause)
        pause = min(pause * 1.5, 0.1)
