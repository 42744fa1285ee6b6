"""From an item to its content: fetching with retries, and extraction in the parser pool."""

from collections.abc import Awaitable, Callable
from typing import TypeVar

import stamina

from sluiceway.connectors.io import Io
from sluiceway.connectors.source import Answer, Fetched, Item, Skipped, Source
from sluiceway.errors import ItemFailure, PassingFailure
from sluiceway.extract.content import Content, Index, Unreadable, Unsupported
from sluiceway.extract.pool import ParserPool
from sluiceway.extract.read import read

T = TypeVar("T")

ATTEMPTS = 3

# An item's reason tells of a failure that lasted; one that passed is no news.
stamina.instrumentation.set_on_retry_hooks([])


class Reader:
    def __init__(self, source: Source, io: Io, parsers: ParserPool) -> None:
        self._source = source
        self._io = io
        self._parsers = parsers

    async def fetch(self, item: Item, version: str | None = None) -> Answer:
        return await _with_retries(lambda: self._source.fetch(item, version, self._io))

    async def extract(self, key: str, fetched: Fetched) -> Content | Index | Skipped:
        def parse() -> Awaitable[Content | Index]:
            return self._parsers.run(
                read,
                fetched.body,
                name=key,
                media_type=fetched.media_type,
                charset=fetched.charset,
                selector=self._source.selector,
            )

        try:
            return await _with_retries(parse)
        except Unsupported as error:
            return Skipped(str(error))
        except Unreadable as error:
            raise ItemFailure(str(error)) from None


@stamina.retry(on=PassingFailure, attempts=ATTEMPTS, timeout=None, wait_initial=0.4, wait_jitter=0.2)
async def _with_retries(work: Callable[[], Awaitable[T]]) -> T:
    return await work()
