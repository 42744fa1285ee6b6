"""Parsers run in other processes, where a crash, a hang or runaway memory costs one item and nothing more."""

import asyncio
import gc
import multiprocessing
import os
import pickle
import resource
import signal
import socket
import struct
import traceback
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import Any, ParamSpec, TypeVar

from sluiceway.errors import ItemFailure, PassingFailure
from sluiceway.infra.fairness import FairShare

P = ParamSpec("P")
T = TypeVar("T")

MAX_PROCESSES = 8
MEMORY_LIMIT_BYTES = 2 << 30
IDLE_SECONDS = 60
# Started only for a workspace that finds all the others at work for another.
_SPARE_PROCESSES = 2
# A task's limit is in processor time, so that a busy machine fails no file. The clock may run this many times as long.
_CLOCK_ALLOWANCE = 5
# Each message between the pool and a process is a pickle that follows its length.
_LENGTH = struct.Struct("Q")


class ParserPool:
    """Each process starts when a task finds no other free. All end when there has been no task for a while."""

    def __init__(self, processes: int | None = None, timeout: float = 60, idle_seconds: float = IDLE_SECONDS) -> None:
        self._places = FairShare(processes or min(os.cpu_count() or 1, MAX_PROCESSES), spare=_SPARE_PROCESSES)
        self._timeout = timeout
        self._idle_seconds = idle_seconds
        self._all: set[_Process] = set()
        self._free: list[_Process] = []
        self._rest: asyncio.TimerHandle | None = None

    async def run(self, parser: Callable[P, T], /, *args: P.args, **kwargs: P.kwargs) -> T:
        async with self._places.take():
            self._stay_awake()
            process = self._next_process()
            try:
                result: T = await process.call(partial(parser, *args, **kwargs))
            except MemoryError:
                raise ItemFailure(f"reading it took more than {MEMORY_LIMIT_BYTES >> 30} GiB of memory") from None
            finally:
                if process.is_ready:
                    self._free.append(process)
                else:
                    self._end(process)
                if len(self._free) == len(self._all):
                    self._rest = asyncio.get_running_loop().call_later(self._idle_seconds, self._end_free)
        # The next task is to be on its way to the process before the caller gets to work on this result.
        await asyncio.sleep(0)
        return result

    async def aclose(self) -> None:
        self._stay_awake()
        self._free.clear()
        await asyncio.gather(*map(self._end, list(self._all)))

    def _next_process(self) -> "_Process":
        while self._free:
            if (process := self._free.pop()).is_ready:
                return process
            self._end(process)
        self._all.add(process := _Process(self._timeout))
        return process

    def _end_free(self) -> None:
        while self._free:
            self._end(self._free.pop())

    def _end(self, process: "_Process") -> asyncio.Future[int | None]:
        self._all.discard(process)
        return process.end()

    def _stay_awake(self) -> None:
        if self._rest:
            self._rest.cancel()


class _Process:
    """It takes one task at a time. The event loop talks to it directly: threads cost more than a small page."""

    def __init__(self, timeout: float) -> None:
        self._timeout = timeout
        self._socket, theirs = socket.socketpair()
        # So that most pages go in one piece, and the process need not wait for the event loop to send the rest.
        self._socket.setsockopt(socket.SOL_SOCKET, socket.SO_SNDBUF, 1 << 20)
        # Forking would copy this process's threads' locks and its open connections.
        self._process = multiprocessing.get_context("spawn").Process(target=_serve, args=(theirs, timeout), daemon=True)
        with theirs:
            self._process.start()
        self._streams: tuple[asyncio.StreamReader, asyncio.StreamWriter] | None = None
        self._has_answered = False
        self._ending: asyncio.Future[int | None] | None = None

    @property
    def is_ready(self) -> bool:
        """Not if its last task was cancelled, or if it has died."""
        return self._has_answered and not self._ending and not (self._streams and self._streams[0].at_eof())

    async def call(self, task: Callable[[], object]) -> Any:
        self._has_answered = False
        reader, writer = self._streams = self._streams or await asyncio.open_unix_connection(sock=self._socket)
        try:
            writer.writelines(_message(task))
            answer = await reader.readexactly(*_LENGTH.unpack(await reader.readexactly(_LENGTH.size)))
        except (EOFError, ConnectionError):
            if await asyncio.shield(self.end()) in (-signal.SIGPROF, -signal.SIGALRM):
                raise ItemFailure(f"reading it took more than {self._timeout:g} s") from None
            raise PassingFailure("the parser crashed on it") from None
        self._has_answered = True
        result, error, trace = pickle.loads(answer)
        try:
            if error:
                raise error from RuntimeError(f"in the parser:\n{trace}")
            return result
        finally:
            # Its traceback holds this frame. As a cycle, they would keep the file until the collector next runs.
            del error

    def end(self) -> asyncio.Future[int | None]:
        """Kills it. The future gives its exit code."""
        if not self._ending:
            self._process.kill()
            (self._streams[1] if self._streams else self._socket).close()
            self._ending = asyncio.get_running_loop().run_in_executor(None, self._exit_code)
        return self._ending

    def _exit_code(self) -> int | None:
        self._process.join()
        return self._process.exitcode


def _message(value: object) -> tuple[bytes, bytes]:
    data = pickle.dumps(value, pickle.HIGHEST_PROTOCOL)
    return _LENGTH.pack(len(data)), data


def _serve(connection: socket.socket, timeout: float) -> None:
    _confine()
    with suppress(ConnectionError), connection.makefile("rwb") as pool:
        while length := pool.read(_LENGTH.size):
            pool.writelines(_answer(pool.read(*_LENGTH.unpack(length)), timeout))
            pool.flush()


def _answer(task: bytes, timeout: float) -> tuple[bytes, bytes]:
    try:
        work = pickle.loads(task)
        # Either signal ends this process, even inside a library's own code, and even if the pool has died.
        signal.setitimer(signal.ITIMER_PROF, timeout)
        signal.setitimer(signal.ITIMER_REAL, timeout * _CLOCK_ALLOWANCE)
        return _message((work(), None, ""))
    except Exception as error:
        return _message((None, error, traceback.format_exc()))
    finally:
        signal.setitimer(signal.ITIMER_PROF, 0)
        signal.setitimer(signal.ITIMER_REAL, 0)


def _confine() -> None:
    # Ctrl-C reaches every process of the terminal. The pool decides when this one ends.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    # The API and the database come first when the cores are full.
    os.nice(5)
    with suppress(ValueError):  # macOS has no such limit.
        resource.setrlimit(resource.RLIMIT_AS, (MEMORY_LIMIT_BYTES, MEMORY_LIMIT_BYTES))
    # Readers make a great many small objects and few cycles, so frequent collections are wasted.
    gc.set_threshold(50_000)
