"""What a connector type is. It says where to start and fetches one item; the engine does all else."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any, ClassVar

from sluiceway.connectors.io import Io
from sluiceway.connectors.kind import ConnectorKind


@dataclass(frozen=True)
class Item:
    """One thing to fetch."""

    key: str
    depth: int = 0
    # A seed, or what stands in for one. If it fails before it was ever read, anything may lie behind it.
    is_root: bool = False
    # It is to be a list, such as a sitemap that an index names. If it gives anything else, it has failed.
    is_list: bool = False
    # The keys that redirected here.
    via: tuple[str, ...] = ()
    # The connector's own notes. They must be JSON.
    notes: Mapping[str, Any] = field(default_factory=dict)


@dataclass(frozen=True)
class Fetched:
    body: bytes
    media_type: str | None = None
    charset: str | None = None
    # Passed to the next run's `fetch`, so that it can answer Unchanged.
    version: str | None = None
    # Where it was found, if that is another spelling of the item's key.
    key: str | None = None
    # Why it is no document, although its links count.
    skip_reason: str | None = None


@dataclass(frozen=True)
class Listing:
    """The item is a list of other keys, such as a folder."""

    keys: tuple[str, ...]
    kind: str = "folder"


@dataclass(frozen=True)
class Moved:
    key: str


@dataclass(frozen=True)
class Unchanged:
    # As in Fetched.
    key: str | None = None


@dataclass(frozen=True)
class Gone:
    reason: str


@dataclass(frozen=True)
class Skipped:
    reason: str


@dataclass(frozen=True)
class Unfollowed(Skipped):
    """A link that the config says not to follow."""

    excluded: bool = False


Answer = Fetched | Listing | Moved | Unchanged | Gone | Skipped

# Kinds of place that a link is found in, beside listings and the kinds of `extract.content.Index`.
PAGE = "page"
REDIRECT = "redirect"
FEED = "feed"


class Source(ConnectorKind, ABC):
    """An instance serves one slice of one run. To fail an item, raise ItemFailure, or PassingFailure for a retry."""

    # Whether a page fetched with content is a crawl, which is charged.
    crawls: ClassVar[bool] = False

    # How many items to work on at once, how many pages a run takes at most, and where a page's content is.
    window: int = 8
    max_pages: int | None = None
    selector: str | None = None

    @abstractmethod
    def seeds(self) -> Iterable[Item]: ...

    @abstractmethod
    async def fetch(self, item: Item, version: str | None, io: Io) -> Answer: ...

    def identity(self, key: str) -> str:
        """The same text for all spellings of one key."""
        return key

    def spellings(self, key: str) -> list[str]:
        """The usual ways in which a link to the key is written."""
        return [key]

    def could_have(self, key: str) -> bool:
        """Whether the key is near enough to this source for its absence to want explaining."""
        return False

    def follow(self, parent: Item, kind: str, link: str) -> Item | Unfollowed:
        """What to do about a link found in `parent`, which is of the given kind."""
        if kind == PAGE:
            return Unfollowed("links in documents are not followed")
        return Item(link, parent.depth + 1)
