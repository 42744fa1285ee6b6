"""Many sites name the wrong canonical address, so one counts only if that page really has the same text."""

from dataclasses import replace
from urllib.parse import urlsplit

from sluiceway.connectors.source import REDIRECT, Fetched, Item, Source, Unfollowed
from sluiceway.errors import ItemFailure
from sluiceway.execution.reading import Reader
from sluiceway.extract.content import Content


def _host(key: str) -> str | None:
    try:
        return urlsplit(key).netloc.lower()
    except ValueError:
        return None


class Originals:
    def __init__(self, source: Source, reader: Reader) -> None:
        self._source = source
        self._reader = reader
        # The last one is enough for the usual mistake, which is every page naming the same address.
        self._last: tuple[str, str | None] | None = None

    async def of(self, item: Item, content: Content) -> Item | None:
        """The page of which this one is a copy."""
        if not (canonical := self._names_another(item, content)):
            return None
        # A listed page may redirect anywhere, but its mere word must not send the crawl to another site.
        if not (self._source.could_have(canonical) or _host(canonical) == _host(item.key)):
            return None
        original = self._source.follow(replace(item, is_root=False, via=()), REDIRECT, canonical)
        if isinstance(original, Unfollowed):
            return None
        if self._last is None or self._last[0] != original.key:
            self._last = original.key, await self._own_text(original)
        return original if self._last[1] == content.markdown else None

    async def _own_text(self, item: Item) -> str | None:
        """The item's Markdown, if it is a document that doesn't itself defer to another."""
        try:
            fetched = await self._reader.fetch(item)
            if not isinstance(fetched, Fetched) or fetched.skip_reason:
                return None
            content = await self._reader.extract(fetched.key or item.key, fetched)
        except ItemFailure:
            return None
        if not isinstance(content, Content) or content.skip_reason or self._names_another(item, content):
            return None
        return content.markdown

    def _names_another(self, item: Item, content: Content) -> str | None:
        identity = self._source.identity
        return content.canonical if content.canonical and identity(content.canonical) != identity(item.key) else None
