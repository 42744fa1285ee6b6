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
IDLE_SECONDS = 60


class ParserPool:
    """Its processes start with the first task, and end when there has been none for a while."""

    def __init__(self, processes: int | None = None, timeout: float = 60, idle_seconds: float = IDLE_SECONDS) -> None:
        self._processes = processes or min(os.cpu_count() or 1, MAX_PROCESSES)
        self._timeout = timeout
        self._idle_seconds = idle_seconds
        self._pool = _new_pool(self._processes)
        self._tasks = 0
        self._rest: asyncio.TimerHandle | None = None

    async def run(self, parser: Callable[P, T], /, *args: P.args, **kwargs: P.kwargs) -> T:
        self._stay_awake()
        self._tasks += 1
        try:
            return await self._run(parser, *args, **kwargs)
        finally:
            self._tasks -= 1
            if not self._tasks:
                self._rest = asyncio.get_running_loop().call_later(self._idle_seconds, self._replace)

    async def aclose(self) -> None:
        self._stay_awake()
        await asyncio.to_thread(_stop, self._pool)

    async def _run(self, parser: Callable[P, T], /, *args: P.args, **kwargs: P.kwargs) -> T:
        pool = self._pool
        try:
            return await asyncio.wrap_future(pool.schedule(parser, args, kwargs, self._timeout))
        except TimeoutError:
            raise ItemFailure(f"reading it took more than {self._timeout:g} s") from None
        except MemoryError:
            raise ItemFailure(f"reading it took more than {MEMORY_LIMIT_BYTES >> 30} GiB of memory") from None
        except (ProcessExpired, BrokenProcessPool):
            raise PassingFailure("the parser crashed on it") from None
        except RuntimeError:
            if pool.active:
                raise
            # A pool gives up for good when a process is killed between tasks.
            if pool is self._pool:
                self._replace()
            return await self._run(parser, *args, **kwargs)

    def _replace(self) -> None:
        asyncio.get_running_loop().run_in_executor(None, _stop, self._pool)
        self._pool = _new_pool(self._processes)

    def _stay_awake(self) -> None:
        if self._rest:
            self._rest.cancel()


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
