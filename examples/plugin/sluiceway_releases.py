from dataclasses import replace

from sluiceway.connectors.source import Fetched, Item, Listing, Source
from sluiceway.errors import ItemFailure
from sluiceway.nodes.node import Emit, JsonModel, Node


class Releases(Source):
    """The notes of a GitHub repository's latest 30 releases."""

    class Config(JsonModel):
        url: str
        """Such as https://api.github.com/repos/OWNER/NAME/releases."""

    def seeds(self):
        return [Item(self.config.url, is_root=True)]

    async def fetch(self, item, version, io):
        async with io.http.request("GET", item.key, timeout=30) as response:
            if response.status != 200:
                raise ItemFailure(f"the API answered HTTP {response.status}")
            found = await response.json()
        if item.is_root:
            return Listing(tuple(release["url"] for release in found))
        return Fetched(f"# {found['name'] or found['tag_name']}\n\n{found['body'] or ''}".encode(), "text/markdown")


class ReadingTime(Node):
    """Sets `metadata.minutes` to the time that a document takes to read."""

    class Params(JsonModel):
        words_per_minute: int = 200

    async def process(self, document, io):
        minutes = max(1, round(len(document.markdown.split()) / self.params.words_per_minute))
        return Emit(replace(document, metadata={**document.metadata, "minutes": minutes}))
