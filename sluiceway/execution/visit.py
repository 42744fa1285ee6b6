"""What became of one item, and what to remember of it. A batch commits it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from uuid import UUID

from models import ItemOutcome, Json
from sluiceway.connectors.source import PAGE, REDIRECT, Item
from sluiceway.document import Document
from sluiceway.execution.frontier import Entry
from sluiceway.execution.memory import MOVED_LIST, Memory
from sluiceway.execution.route import Step
from sluiceway.extract.content import IndexKind
from sluiceway.infra.inputs import storable
from sluiceway.knowledge.passages import Passage

# Roughly what a link costs to commit, in characters of a document.
_LINK_WEIGHT = 100


@dataclass
class Visit:
    """It starts from what is known. Each of its methods is one way in which it can end."""

    entry: Entry
    # As the source spells it.
    key: str
    memory: Memory
    # This run's report. It stays None for a revisit, and for a gone item whose document the run's end decides on.
    outcome: ItemOutcome | None = None
    reason: str | None = None
    node_id: str | None = None
    # Whether it counts towards maxPages, and whether its content was fetched.
    is_page: bool = False
    is_crawl: bool = False
    # By key hash.
    discovered: dict[bytes, Item] = field(default_factory=dict)
    seconds_reading: float = 0
    steps: Sequence[Step] = ()
    document: Document | None = None
    passages: Sequence[Passage] = ()
    # As in Fetched and Listing.
    folders: tuple[str, ...] = ()
    original_id: UUID | None = None
    notes: Mapping[str, Json] = field(default_factory=dict)

    @property
    def item(self) -> Item:
        return replace(self.entry.item, key=self.key)

    @property
    def weight(self) -> int:
        return (len(self.document.markdown) if self.document else 0) + _LINK_WEIGHT * len(self.discovered)

    @property
    def hides_the_unknown(self) -> bool:
        """It failed without ever having been read, so anything may lie behind it.

        For a mere link that holds the first time only, or one broken link would stop all removals for good.
        """
        known = self.entry.known
        is_new = known.failure is None and known.outcome is None
        return self.memory.failure is not None and self.memory.kind is None and (self.entry.item.is_root or is_new)

    def conclude(self, outcome: ItemOutcome, reason: str | None = None, node_id: str | None = None) -> None:
        self.outcome, self.reason, self.node_id = outcome, reason and storable(reason), node_id
        self.memory = replace(self.memory, failure=None, outcome=outcome, reason=self.reason, node_id=node_id)

    def fail(self, reason: str, node_id: str | None = None) -> None:
        """What was known stays known, so that it protects what lies behind the item and spares work next time."""
        self.outcome, self.reason, self.node_id, self.document = ItemOutcome.FAILED, storable(reason), node_id, None
        self.is_page = not self.entry.is_list
        known = self.entry.known
        links = list(dict.fromkeys([*known.links, *self.memory.links]))
        # With other links than its version had, it cannot be taken for unchanged.
        fingerprint = known.fingerprint if len(links) == len(known.links) else None
        kind = self.memory.kind or known.kind
        self.memory = replace(known, failure=self.reason, kind=kind, links=links, fingerprint=fingerprint)

    def repeat(self) -> None:
        """It is as it was."""
        known = self.entry.known
        self.memory = replace(
            self.memory, failure=None, outcome=known.outcome, reason=known.reason, node_id=known.node_id
        )
        self.is_page = self.memory.kind == PAGE
        if known.outcome is ItemOutcome.SKIPPED:
            self.outcome, self.reason = known.outcome, known.reason
        else:
            self.outcome = ItemOutcome.UNCHANGED

    def enlist(self, kind: str, keys: Sequence[str]) -> None:
        """A feed shows only its latest entries, so those that it listed before are remembered and stay."""
        listed = set(keys)
        former = [key for key in self._feed_entries() if key not in listed] if kind == IndexKind.FEED else []
        self.memory = replace(self.memory, kind=kind, links=[*keys], former_links=former)
        self.conclude(ItemOutcome.SKIPPED, f"a {kind}, which lists {len(keys)}")

    def move(self, target: str, remark: str, *, as_list: bool) -> None:
        """What it led to before is kept: if the target fails, all of that is protected."""
        links = [*dict.fromkeys([target, *self.entry.known.links])]
        self.memory = self.memory.cleared(
            kind=MOVED_LIST if as_list else REDIRECT, links=links, former_links=self._feed_entries()
        )
        self.conclude(ItemOutcome.SKIPPED, f"redirects to {target}{remark}")

    def miss(self, reason: str, *, has_document: bool) -> None:
        self.is_page = True
        self.memory = self.memory.cleared()
        self.conclude(ItemOutcome.REMOVED, reason)
        self.outcome = None if has_document else ItemOutcome.FAILED

    def _feed_entries(self) -> Sequence[str]:
        """All that it has ever listed as a feed of this source."""
        known = self.entry.known
        return [*known.former_links, *(known.links if known.kind == IndexKind.FEED and self.entry.item.is_root else ())]
