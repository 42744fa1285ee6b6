"""Parsers run in other processes, where a crash, a hang or runaway memory costs one item and nothing more."""

import asyncio
import multiprocessing
import os
import resource
from collections.abc import Callable
from concurrent.futures.process import BrokenProcessPool
from contextlib import suppress
from typing import ParamSpec, TypeVar

from pebble import ProcessExpired, ProcessPool

from sluiceway.errors import ItemFailure, PassingFailure

P = ParamSpec("P")
T = TypeVar("T")

MAX_PROCESSES = 8
MEMORY_LIMIT_BYTES = 2 << 30


class ParserPool:
    """Its processes start with the first task."""

    def __init__(self, processes: int | None = None, timeout: float = 60) -> None:
        self._processes = processes or min(os.cpu_count() or 1, MAX_PROCESSES)
        self._timeout = timeout
        self._pool = _new_pool(self._processes)

    async def run(self, parser: Callable[P, T], /, *args: P.args, **kwargs: P.kwargs) -> T:
        pool = self._pool
        try:
            return await asyncio.wrap_future(pool.schedule(parser, args, kwargs, self._timeout))
        except TimeoutError:
            raise ItemFailure(f"reading it took more than {self._timeout:g} s") from None
        except MemoryError:
            raise ItemFailure(f"reading it took more than {MEMORY_LIMIT_BYTES >> 30} GB of memory") from None
        except (ProcessExpired, BrokenProcessPool):
            raise PassingFailure("the parser crashed on it") from None
        except RuntimeError:
            if pool.active:
                raise
            # A pool gives up for good when a process is killed between tasks.
            if pool is self._pool:
                self._pool = _new_pool(self._processes)
                await asyncio.to_thread(_stop, pool)
            return await self.run(parser, *args, **kwargs)

    async def aclose(self) -> None:
        await asyncio.to_thread(_stop, self._pool)


def _new_pool(processes: int) -> ProcessPool:
    # Forking would copy this process's threads' locks and its open connections.
    context = multiprocessing.get_context("spawn")
    return ProcessPool(processes, initializer=_confine, context=context)


def _stop(pool: ProcessPool) -> None:
    pool.stop()  # type: ignore[no-untyped-call]
    pool.join()


def _confine() -> None:
    # The API and the database come first when the cores are full.
    os.nice(5)
    with suppress(ValueError):  # macOS has no such limit.
        resource.setrlimit(resource.RLIMIT_AS, (MEMORY_LIMIT_BYTES, MEMORY_LIMIT_BYTES))
