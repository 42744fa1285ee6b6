"""What becomes of one item. Nothing here touches the database: a Visit is a value that a batch commits."""

import time
from collections.abc import Sequence
from dataclasses import dataclass, replace

import orjson
import structlog

from models import ItemOutcome
from sluiceway.connectors.io import Io
from sluiceway.connectors.source import (
    FEED,
    PAGE,
    REDIRECT,
    Fetched,
    Gone,
    Item,
    Listing,
    Moved,
    Skipped,
    Unchanged,
    Unfollowed,
)
from sluiceway.document import Document
from sluiceway.errors import ItemFailure
from sluiceway.execution.frontier import Entry, RecentKeys
from sluiceway.execution.memory import Memory
from sluiceway.execution.plan import Plan, digest
from sluiceway.execution.reading import Reader
from sluiceway.execution.route import Step
from sluiceway.extract.content import Content, Index
from sluiceway.extract.pool import ParserPool
from sluiceway.infra.inputs import storable
from sluiceway.infra.pacing import Postponed
from sluiceway.knowledge.passages import INLINE_LIMIT, Passage, split

log = structlog.get_logger()

MAX_REDIRECTS = 10


@dataclass
class Visit:
    entry: Entry
    # As the source spells it.
    key: str
    memory: Memory
    # None when the item is gone but has a document, which the run's end decides on.
    outcome: ItemOutcome | None = None
    reason: str | None = None
    node_id: str | None = None
    # Whether it counts towards maxPages, and whether its content was fetched.
    is_page: bool = False
    is_crawl: bool = False
    discovered: Sequence[Item] = ()
    seconds_reading: float = 0
    steps: Sequence[Step] = ()
    document: Document | None = None
    passages: Sequence[Passage] = ()

    def conclude(self, outcome: ItemOutcome, reason: str | None = None, node_id: str | None = None) -> None:
        self.outcome, self.reason, self.node_id = outcome, reason and storable(reason), node_id
        self.memory = replace(self.memory, failure=None, outcome=outcome, reason=self.reason, node_id=node_id)

    def fail(self, reason: str, node_id: str | None = None) -> None:
        """What was known stays known, so that it protects what lies behind the item and spares work next time."""
        self.outcome, self.reason, self.node_id, self.document = ItemOutcome.FAILED, storable(reason), node_id, None
        self.is_page = True
        known = self.entry.known
        links = list(dict.fromkeys([*known.links, *self.memory.links]))
        # With other links than its version had, it cannot be taken for unchanged.
        fingerprint = known.fingerprint if len(links) == len(known.links) else None
        self.memory = replace(
            known, failure=self.reason, kind=self.memory.kind or known.kind, links=links, fingerprint=fingerprint
        )


class Visitor:
    def __init__(self, plan: Plan, io: Io, parsers: ParserPool, recent: RecentKeys) -> None:
        self._plan = plan
        self._io = io
        self._parsers = parsers
        self._recent = recent
        self._reader = Reader(plan.source, io, parsers)
        self._originals: dict[str, str | None] = {}

    async def visit(self, entry: Entry) -> Visit:
        """Raises nothing but Postponed."""
        visit = Visit(entry, entry.item.key, entry.known)
        if entry.is_revisit:
            self._follow(visit)
            return visit
        started = time.perf_counter()
        try:
            content = await self._read(visit)
            visit.seconds_reading = time.perf_counter() - started
            if content:
                await self._process(visit, content)
        except Postponed:
            raise
        except ItemFailure as failure:
            visit.fail(str(failure))
        except Exception as error:
            log.exception("An item failed unexpectedly", run_id=str(self._plan.run.id), key=entry.item.key)
            visit.fail(f"an unexpected {type(error).__name__}; the worker's log has the cause")
        return visit

    async def _read(self, visit: Visit) -> Content | None:
        """The content for the flow. With None, the visit has its outcome already."""
        entry = visit.entry
        current = self._is_current(entry)
        match await self._reader.fetch(entry.item, entry.known.version if current else None):
            case Fetched() as fetched:
                return await self._take(visit, fetched, current)
            case Unchanged():
                self._repeat(visit)
            case Listing(keys, kind):
                self._list(visit, Memory(), kind, keys)
            case Moved(key):
                self._move(visit, key)
            case Gone(reason):
                self._miss(visit, reason)
            case Skipped(reason):
                visit.memory = Memory()
                visit.conclude(ItemOutcome.SKIPPED, reason)
        return None

    def _is_current(self, entry: Entry) -> bool:
        """Whether the same content would end up just as it already is. A result file needs every page each time."""
        in_place = entry.has_document or entry.known.outcome is not ItemOutcome.SAVED
        return self._plan.save_to_kb and entry.known.fingerprint == self._plan.fingerprint and in_place

    async def _take(self, visit: Visit, fetched: Fetched, current: bool) -> Content | None:
        known = visit.entry.known
        visit.key = fetched.key or visit.key
        body_digest = digest(fetched.body) + (fetched.skip_reason or "")
        if current and body_digest == known.body_digest:
            visit.memory = replace(known, version=fetched.version)
            self._repeat(visit)
            visit.is_crawl = visit.is_page
            return None

        memory = Memory(fingerprint=self._plan.fingerprint, version=fetched.version, body_digest=body_digest)
        memory = replace(memory, receipts=known.receipts)
        match content := await self._reader.extract(visit.key, fetched):
            case Index(kind, urls) if visit.entry.item.is_root:
                self._list(visit, memory, kind, urls)
                return None
            case _ if _was_a_list(known) and current and not self._plan.confirm_removals:
                # Most likely an error page, or a login page, sent with the status 200.
                raise ItemFailure(f"was a {known.kind} and no longer is; if that is meant, run with confirmRemovals")
            case Index() | Skipped():
                visit.memory = memory
                unread = (
                    content.reason if isinstance(content, Skipped) else f"a {content.kind} that is not among the urls"
                )
                visit.conclude(ItemOutcome.SKIPPED, unread)
                return None

        visit.is_page = visit.is_crawl = True
        visit.memory = replace(memory, kind=PAGE, links=list(content.links), content_digest=_content_digest(content))
        if skip_reason := fetched.skip_reason or content.skip_reason:
            visit.conclude(ItemOutcome.SKIPPED, skip_reason)
        elif original := await self._original_of(visit, content):
            # The original may change or go while this copy doesn't, so a copy is never taken for unchanged.
            visit.memory = replace(visit.memory, fingerprint=None)
            visit.conclude(ItemOutcome.SKIPPED, f"the same page as {original.key}, which it names as canonical")
            visit.discovered = [original]
        elif (
            current and visit.memory.content_digest == known.content_digest and known.outcome is not ItemOutcome.SKIPPED
        ):
            visit.memory = replace(visit.memory, outcome=known.outcome, reason=known.reason, node_id=known.node_id)
            visit.outcome = ItemOutcome.UNCHANGED
        self._follow(visit)
        return None if visit.outcome else content

    async def _original_of(self, visit: Visit, content: Content) -> Item | None:
        """Many sites name the wrong canonical address, so it counts only if that page really has the same text."""
        identity = self._plan.source.identity
        if not content.canonical or identity(content.canonical) == identity(visit.key):
            return None
        item = replace(visit.entry.item, is_root=False, via=())
        original = self._plan.source.follow(item, REDIRECT, content.canonical)
        if isinstance(original, Unfollowed):
            return None
        if original.key not in self._originals:
            # One is enough for the usual mistake, which is every page naming the same address.
            self._originals = {original.key: await self._own_text(original)}
        return original if self._originals.get(original.key) == content.markdown else None

    async def _own_text(self, item: Item) -> str | None:
        """The item's Markdown, if it is a document that doesn't itself defer to another."""
        identity = self._plan.source.identity
        try:
            fetched = await self._reader.fetch(item)
            content = (
                isinstance(fetched, Fetched)
                and not fetched.skip_reason
                and await self._reader.extract(item.key, fetched)
            )
        except ItemFailure:
            return None
        if (
            isinstance(content, Content)
            and not content.skip_reason
            and identity(content.canonical or item.key) == identity(item.key)
        ):
            return content.markdown
        return None

    async def _process(self, visit: Visit, content: Content) -> None:
        journey = await self._plan.route.send(document_of(visit.key, content), self._io, visit.entry.known.receipts)
        last = journey.steps[-1]
        if journey.document is not None:
            visit.document = journey.document
            if self._plan.save_to_kb:
                visit.passages = await self._split(journey.document)
            visit.conclude(ItemOutcome.SAVED)
        elif last.verdict == "failed":
            visit.fail(journey.reason or "", last.node_id)
        else:
            visit.conclude(ItemOutcome.FILTERED, journey.reason, last.node_id)
        visit.steps = journey.steps
        visit.memory = replace(visit.memory, receipts=journey.receipts or None)

    async def _split(self, document: Document) -> Sequence[Passage]:
        if len(document.markdown) <= INLINE_LIMIT:
            return split(document.title, document.markdown)
        return await self._parsers.run(split, document.title, document.markdown)

    def _repeat(self, visit: Visit) -> None:
        """It is as it was, and so are the pages behind it."""
        memory = visit.memory = replace(visit.memory, failure=None)
        visit.is_page = memory.kind == PAGE
        if memory.outcome is ItemOutcome.SKIPPED:
            visit.outcome, visit.reason = memory.outcome, memory.reason
        else:
            visit.outcome = ItemOutcome.UNCHANGED
        self._follow(visit)

    def _list(self, visit: Visit, memory: Memory, kind: str, keys: Sequence[str]) -> None:
        known, listed = visit.entry.known, set(keys)
        earlier = [*known.former_links, *known.links] if kind == known.kind == FEED else []
        visit.memory = replace(
            memory, kind=kind, links=list(keys), former_links=[key for key in earlier if key not in listed]
        )
        visit.conclude(ItemOutcome.SKIPPED, f"a {kind}, which lists {len(keys)}")
        self._follow(visit)

    def _move(self, visit: Visit, target: str) -> None:
        item, known, identity = visit.entry.item, visit.entry.known, self._plan.source.identity
        if identity(target) in map(identity, item.via):
            raise ItemFailure("redirects in a loop")
        if len(item.via) >= MAX_REDIRECTS:
            raise ItemFailure(f"redirects more than {MAX_REDIRECTS} times")
        # What it linked to as a page is kept: if the target fails, all of that is protected.
        visit.memory = Memory(kind=REDIRECT, links=list(dict.fromkeys([target, *known.links])))
        followed = self._plan.source.follow(item, REDIRECT, target)
        ending = f", which is not followed: {followed.reason}" if isinstance(followed, Unfollowed) else ""
        visit.conclude(ItemOutcome.SKIPPED, f"redirects to {target}{ending}")
        self._follow(visit)

    def _miss(self, visit: Visit, reason: str) -> None:
        if _was_a_list(visit.entry.known):
            # A sitemap that has gone says nothing about the pages that it listed.
            raise ItemFailure(reason)
        visit.is_page = True
        visit.memory = Memory()
        visit.conclude(ItemOutcome.REMOVED, reason)
        visit.outcome = None if visit.entry.has_document and self._plan.save_to_kb else ItemOutcome.FAILED

    def _follow(self, visit: Visit) -> None:
        item, kind, links = replace(visit.entry.item, key=visit.key), visit.memory.kind, visit.memory.links
        if kind is None:
            return
        followed = (self._plan.source.follow(item, kind, link) for link in (links[:1] if kind == REDIRECT else links))
        found = [found for found in followed if isinstance(found, Item)]
        if kind == REDIRECT:
            found = [replace(target, via=(*item.via, item.key)) for target in found]
        visit.discovered = [*visit.discovered, *self._recent.unmet(found)]


def _was_a_list(known: Memory) -> bool:
    return known.kind not in (None, PAGE, REDIRECT)


def document_of(key: str, content: Content) -> Document:
    return Document(key, content.title, content.markdown, metadata=content.metadata)


def _content_digest(content: Content) -> str:
    return digest(orjson.dumps([content.title, content.markdown, content.metadata], option=orjson.OPT_SORT_KEYS))
