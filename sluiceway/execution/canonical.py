"""A page may name the wrong key as canonical, so one counts only if that page really has the same text."""

from sluiceway.connectors.source import Fetched, Item, Source
from sluiceway.errors import ItemFailure
from sluiceway.execution.reading import Reader
from sluiceway.extract.content import Content


class CanonicalPages:
    def __init__(self, source: Source, reader: Reader) -> None:
        self._source = source
        self._reader = reader
        # The last one is enough for the usual mistake, which is every page naming the same key.
        self._last: tuple[str, str | None] | None = None

    async def of(self, item: Item, content: Content) -> Item | None:
        """The page of which this one is a copy."""
        named = self._names_another(item, content)
        canonical = self._source.follow_canonical(item, named) if named else None
        if canonical is None:
            return None
        if self._last is None or self._last[0] != canonical.key:
            self._last = canonical.key, await self._own_text(canonical)
        return canonical if self._last[1] == content.markdown else None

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
