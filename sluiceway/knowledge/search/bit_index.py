"""The signs of a workspace's vectors, in memory. Vectors that point the same way have mostly the same signs."""

import asyncio
import math
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Self

import numpy as np
import structlog
from numpy.typing import NDArray

from sluiceway.infra.db.database import is_outage
from sluiceway.infra.services import Services
from sluiceway.knowledge.embedding import vectors
from sluiceway.knowledge.embedding.model import signs
from sluiceway.knowledge.embedding.vectors import Log
from sluiceway.knowledge.search.threads import Threads

log = structlog.get_logger()

_PAGE_SIZE = 20_000
# So many at a time stay in the processor's cache.
_SCAN_SIZE = 32_768
_SIEVE_SIZE = 1 << 20
# This many more than are wanted, of those with the fewest other signs, are weighed.
_SPARES = 400
_MIN_DEAD = 1000
_PATIENCE_SECONDS = 1

Keys = NDArray[np.int64]
Words = NDArray[np.uint64]


@dataclass(frozen=True)
class Bits:
    """It never changes: a later one shares its arrays, and writes only beyond its size."""

    # As it was when the first was read.
    log: Log
    position: int
    size: int
    _keys: Keys
    # A row for each 64 dimensions.
    _words: Words

    @classmethod
    def empty(cls, log: Log) -> Self:
        room = log.head - log.dropped
        return cls(log, 0, 0, np.empty(room, np.int64), np.empty(((log.dimensions + 63) // 64, room), np.uint64))

    def extended(self, position: int, packed_keys: bytes, packed_signs: bytes) -> "Bits":
        keys, words, size = self._keys, self._words, self.size + len(packed_keys) // 8
        if size > len(keys):
            more = size + size // 4 - len(keys)
            keys, words = np.pad(keys, (0, more)), np.pad(words, ((0, 0), (0, more)))
        keys[self.size : size] = np.frombuffer(packed_keys, ">i8")
        words[:, self.size : size] = np.frombuffer(packed_signs, np.uint64).reshape(-1, len(words)).T
        return Bits(self.log, position, size, keys, words)

    def nearest(self, quantized: bytes, count: int, among: Sequence[int] | None = None) -> list[int]:
        """The keys of the vectors that seem nearest to this one. With `among`, only those keys and a few others."""
        keys, words = self._keys[: self.size], self._words[:, : self.size]
        if among is not None:
            sieve = np.zeros(_SIEVE_SIZE, bool)
            sieve[np.array(among, np.int64) & (_SIEVE_SIZE - 1)] = True
            places = np.flatnonzero(sieve[keys & (_SIEVE_SIZE - 1)])
            keys, words = keys[places], words[:, places]
        places = _closest(words, np.frombuffer(signs(quantized), np.uint64)[:, None], count + _SPARES)
        # A sign says more where the sought number is large. Weighing them so leaves a third as many vectors to read.
        positive = np.unpackbits(words.T[places].view(np.uint8), axis=1)[:, -len(quantized) :]
        agreement = np.einsum("ij,j->i", positive, np.frombuffer(quantized, np.int8).astype(np.float32))
        return list(keys[places[np.argsort(-agreement, kind="stable")[:count]]].tolist())

    def belongs_to(self, log: Log) -> bool:
        return (self.log.id, self.log.epoch) == (log.id, log.epoch)


def _closest(words: Words, sought: Words, count: int) -> NDArray[np.intp]:
    """The places of `count` vectors that differ in the fewest signs."""
    if (size := words.shape[1]) <= count:
        return np.arange(size)
    # Half of the signs rule out nearly all. A sample has `count` within some distance, so none beyond that is wanted.
    half = len(words) // 2
    rough = _distances(words[half:], sought[half:])
    sample = rough[:: math.isqrt(size // count)]
    places = np.flatnonzero(rough <= np.partition(sample, count - 1)[count - 1])
    distances = sum((np.bitwise_count(words[row][places] ^ sought[row]) for row in range(half)), rough[places])
    return places[np.argsort(distances, kind="stable")[:count]]


def _distances(words: Words, sought: Words) -> NDArray[np.uint16]:
    distances = np.empty(words.shape[1], np.uint16)
    for start in range(0, len(distances), _SCAN_SIZE):
        part = slice(start, start + _SCAN_SIZE)
        np.bitwise_count(words[:, part] ^ sought).sum(axis=0, dtype=np.uint16, out=distances[part])
    return distances


class BitIndex:
    """It follows the vector log when it is asked for. A deleted vector's bits stay until a fifth are dead."""

    def __init__(self, services: Services, threads: Threads) -> None:
        self._services = services
        self._threads = threads
        self._bits: Bits | None = None
        self._follower: asyncio.Task[None] | None = None

    async def at(self, log: Log) -> Bits | None:
        """With all of the log, unless reading that takes long."""
        with suppress(TimeoutError):
            async with asyncio.timeout(_PATIENCE_SECONDS):
                # One that is at work already may stop short of this head.
                for _ in range(2):
                    if not (self._bits and self._bits.belongs_to(log) and self._bits.position >= log.head):
                        self._follower = self._follower or asyncio.create_task(self._follow(log))
                        await asyncio.wait([self._follower])
        return self._bits if self._bits and self._bits.belongs_to(log) else None

    async def close(self) -> None:
        if follower := self._follower:
            follower.cancel()
            await asyncio.wait([follower])
        self._bits = self._follower = None

    async def _follow(self, head: Log) -> None:
        old = bits = self._bits if self._bits and self._bits.belongs_to(head) else None
        if not bits or head.dropped - bits.log.dropped > max(_MIN_DEAD, bits.size / 5):
            bits = Bits.empty(head)
        try:
            while bits.position < head.head:
                last = min(bits.position + _PAGE_SIZE, head.head)
                page = await self._services.read(vectors.read_signs, head.id, bits.position, last)
                bits = await self._threads.write(bits.extended, last, *page)
                # In a rebuild, the old bits serve until the new have caught up.
                if not old or bits.position >= old.position:
                    self._bits = bits
        except Exception as error:
            if not is_outage(error):
                log.exception("A workspace's vectors cannot be read")
        finally:
            self._follower = None
