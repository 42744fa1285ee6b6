"""What a source is. It says where to start and fetches one item; the engine does all else."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any, ClassVar
from uuid import UUID

from models import Json
from sluiceway.connectors.io import Io
from sluiceway.connectors.kind import ConnectorKind

# Kinds of place that a link is found in, beside those of `extract.content.IndexKind`.
PAGE = "page"
REDIRECT = "redirect"
FOLDER = "folder"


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
    # The folders that it lies in at the source. They are made below the pipeline's destination.
    folders: tuple[str, ...] = ()
    # The stored file that it is, which is kept with its document.
    original_id: UUID | None = None


@dataclass(frozen=True)
class Listing:
    """The item is a list of other keys, such as a folder."""

    keys: tuple[str, ...]
    kind: str = FOLDER
    # By key, what the list says of each, such as its version. It reaches `fetch` as the item's notes.
    notes: Mapping[str, Json] = field(default_factory=dict)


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


class Source(ConnectorKind, ABC):
    """An instance serves one slice of one run. To fail an item, raise ItemFailure, or PassingFailure for a retry."""

    # Whether a page fetched with content is a crawl, which is charged.
    crawls: ClassVar[bool] = False
    # Whether a run meets all that the source has, so that what it doesn't meet is gone.
    is_whole: ClassVar[bool] = True
    # Whether a person chose each item, so that one which gives no document fails rather than being skipped.
    is_chosen: ClassVar[bool] = False

    # How many items to work on at once, how many pages a run takes at most, and where a page's content is.
    window: int = 8
    max_pages: int | None = None
    selector: str | None = None

    @abstractmethod
    def seeds(self) -> Iterable[Item]: ...

    @abstractmethod
    async def fetch(self, item: Item, version: str | None, io: Io) -> Answer: ...

    async def renewed_secrets(self) -> Json | None:
        """All of its secrets, if they have changed since it was last asked. The engine seals them again."""
        return None

    async def aclose(self) -> None:
        """Let go of what `fetch` has opened."""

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

    def follow_canonical(self, page: Item, link: str) -> Item | None:
        """The item that a page names as its canonical form, if it may be fetched to compare the two."""
        return None
