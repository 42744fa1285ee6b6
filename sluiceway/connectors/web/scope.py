"""Which links a crawl follows."""

from collections.abc import Collection
from fnmatch import fnmatchcase
from typing import TypedDict, cast
from urllib.parse import unquote

from sluiceway.connectors.source import PAGE, REDIRECT, Item, Unfollowed
from sluiceway.connectors.web import sign_out, urls
from sluiceway.connectors.web.config import DEFAULT_DEPTH, WebConfig
from sluiceway.extract.content import IndexKind

_MAX_SITEMAP_NESTING = 5
_TOO_DEEP = Unfollowed("it is more links away than maxDepth allows")


class _Notes(TypedDict, total=False):
    # What the item's links may not leave. A seed has none until its redirects have ended.
    folder: str
    # A sitemap or a feed lists it.
    listed: bool
    # How many sitemap indexes lie above it.
    nesting: int


class Scope:
    def __init__(self, config: WebConfig, signed_in: Collection[str]) -> None:
        """`signed_in` has the origins that are sent secret headers."""
        self._signed_in = signed_in
        self._config = config
        self._max_depth = DEFAULT_DEPTH if config.max_depth is None else config.max_depth
        # Listed pages start at the limit, unless a depth was asked for. One that is also linked gets the smaller.
        self._listed_depth = DEFAULT_DEPTH if config.max_depth is None else 0
        self._seeds = set(config.urls)
        self._seed_folders = {urls.parse(url).folder for url in config.urls}

    def follow(self, parent: Item, kind: str, link: str) -> Item | Unfollowed:
        if kind == PAGE and parent.depth >= self._max_depth:
            return _TOO_DEEP
        if kind not in (PAGE, REDIRECT) and not parent.is_root:
            return Unfollowed(f"that {kind} is not among the urls")
        try:
            address = urls.parse(link)
            # A stray http:// link must not cost a page its encryption and its secret headers.
            if kind == PAGE and link.startswith("http:") and parent.key.startswith(f"https://{address.host}/"):
                address = urls.parse(f"https{link.removeprefix('http')}")
        except ValueError as error:
            return Unfollowed(f"its address {error}")
        if self.signs_out(address):
            return Unfollowed(sign_out.REASON, excluded=True)
        notes = cast(_Notes, parent.notes)
        if kind == IndexKind.SITEMAP_INDEX:
            nesting = notes.get("nesting", 0) + 1
            if nesting > _MAX_SITEMAP_NESTING:
                return Unfollowed(f"sitemaps are nested more than {_MAX_SITEMAP_NESTING} deep")
            return Item(address.url, is_root=True, is_list=True, notes=_Notes(nesting=nesting))
        if kind == REDIRECT and parent.is_root:
            return Item(address.url, parent.depth, is_root=True, notes=notes)

        if kind == PAGE or (kind == REDIRECT and not notes.get("listed")):
            folder = notes.get("folder") or self._folder_of_seed(parent)
            if not address.is_below(folder):
                return Unfollowed(f"it is outside {folder}")
            item = Item(address.url, parent.depth + (kind == PAGE), notes=_Notes(folder=folder))
        else:
            # What a sitemap or a feed lists is taken wherever it is.
            beside = notes.get("folder") or urls.parse(parent.key).folder
            folder = beside if address.is_below(beside) else address.folder
            item = Item(address.url, self._listed_depth, notes=_Notes(folder=folder, listed=True))
        exclusion = self.exclusion(address)
        return Unfollowed(exclusion, excluded=True) if exclusion else item

    def signs_out(self, address: urls.Address) -> bool:
        return address.origin in self._signed_in and sign_out.is_named_by(address)

    def exclusion(self, address: urls.Address) -> str | None:
        if self._config.include and not any(_matches(address, glob) for glob in self._config.include):
            return "it matches none of the include globs"
        glob = next((glob for glob in self._config.exclude if _matches(address, glob)), None)
        return glob and f"it matches the exclude glob {glob}"

    def _folder_of_seed(self, seed: Item) -> str:
        """The widest that holds it, so that it doesn't matter which of two nested seeds reaches a page first."""
        folder = urls.parse(seed.key).folder
        above = (folder[: end + 1] for end, character in enumerate(folder) if character == "/")
        return next((f for f in above if f in self._seed_folders), folder) if seed.key in self._seeds else folder


def _matches(address: urls.Address, glob: str) -> bool:
    start = address.origin if glob.startswith("http") else ""
    whole = start + address.url.removeprefix(address.origin)
    return any(fnmatchcase(unquote(text), unquote(glob)) for text in (whole, start + address.path))
