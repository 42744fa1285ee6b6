"""A workspace's change log: one row for each document, with the number of its latest change.

So the log is compact, and reading it from the start gives a full copy. An erased document leaves a tombstone.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Self
from uuid import UUID

from sluiceway.errors import Conflict, Invalid
from sluiceway.infra.db.sql import Sql
from sluiceway.infra.messaging import events
from sluiceway.infra.services import Transaction

TOMBSTONES_KEPT = timedelta(days=30)


@dataclass(frozen=True, slots=True)
class Cursor:
    # A restore renews it, since the restored log gives the same numbers to other changes.
    epoch: UUID
    position: int
    # The head when the reader began with nothing. It has never seen what had gone by then, and needs no word of it.
    start: int = 0

    def __str__(self) -> str:
        return f"{self.epoch.hex}-{self.position}" + (f"-{self.start}" if self.start > self.position else "")

    @classmethod
    def parse(cls, text: str) -> Self:
        epoch, *numbers = text.split("-")
        try:
            if 1 <= len(numbers) <= 2 and all(len(number) < 19 for number in numbers):
                return cls(UUID(epoch), *map(int, numbers))
        except ValueError:
            pass
        raise Invalid({"after": "is not a cursor; pass the cursor of a DocumentChange or of a page of them"})


@dataclass(frozen=True, eq=False, slots=True, weakref_slot=True)
class Change:
    workspace_id: UUID
    cursor: Cursor
    # When this was read, the log had nothing between that number and its own.
    previous: int
    document_id: UUID
    key: str
    # False for a document that is removed or erased.
    present: bool

    @property
    def number(self) -> int:
        return self.cursor.position


@dataclass(frozen=True)
class Page:
    items: Sequence[Change]
    cursor: Cursor
    has_more: bool


# A log that nothing was written to has no row. Its epoch is its workspace's id, as it will be once it has one.
_LOG = """
    SELECT coalesce(epoch, id) AS epoch, coalesce(head, 0) AS head, coalesce(floor, 0) AS floor
    FROM (SELECT CAST(:workspace AS uuid) AS id) AS workspace LEFT JOIN change_logs ON workspace_id = id
"""
_HEAD = Sql(_LOG)
# One statement, so that the head, the floor and the changes are of one moment.
_READ = Sql(f"""
    SELECT epoch, head, floor, number, document_id, key, present FROM ({_LOG}) AS log
    LEFT JOIN LATERAL (
        SELECT number, document_id, key, present FROM document_changes
        WHERE workspace_id = :workspace AND number > :after AND (present OR number > coalesce(:start, head))
        ORDER BY number LIMIT :limit
    ) AS change ON true
    ORDER BY number
""")
_TRIM = Sql("""
    WITH trimmed AS (
        DELETE FROM document_changes WHERE document_id = ANY(ARRAY(
            SELECT document_id FROM document_changes WHERE erased_at < :before
            ORDER BY erased_at LIMIT :limit FOR UPDATE SKIP LOCKED
        ))
        RETURNING workspace_id, number
    ), raised AS (
        UPDATE change_logs AS log SET floor = greatest(floor, edge.number)
        FROM (SELECT workspace_id, max(number) AS number FROM trimmed GROUP BY workspace_id) AS edge
        WHERE log.workspace_id = edge.workspace_id
    )
    SELECT count(*) FROM trimmed
""")
_DROP = Sql("""
    WITH log AS (DELETE FROM change_logs WHERE workspace_id = :workspace)
    DELETE FROM document_changes WHERE workspace_id = :workspace
""")
RENEW_EPOCHS = """
    INSERT INTO change_logs (workspace_id, epoch, head) SELECT id, gen_random_uuid(), 0 FROM workspaces
    ON CONFLICT (workspace_id) DO UPDATE SET epoch = excluded.epoch
"""


def topic(workspace_id: UUID) -> str:
    return events.topic("documents", workspace_id)


async def head(tx: Transaction, workspace_id: UUID) -> Cursor:
    """Where a reader stands who has seen every change that has committed."""
    [log] = await tx.db.rows(_HEAD, {"workspace": workspace_id})
    return Cursor(log["epoch"], log["head"])


async def read(tx: Transaction, workspace_id: UUID, after: Cursor | None, limit: int) -> Page:
    """Without `after`, it begins with every present document. Raises Conflict for a cursor that cannot go on."""
    position = after.position if after else 0
    values = {"workspace": workspace_id, "after": position, "start": after and after.start, "limit": limit + 1}
    rows = await tx.db.rows(_READ, values)
    epoch, head, floor, *_ = rows[0]
    start = after.start if after else head
    if after and (after.epoch != epoch or max(position, start) > head):
        raise _start_again("This cursor is from another workspace, or from before the server was restored")
    if max(position, start) < floor:
        raise _start_again(f"This cursor is older than the {TOMBSTONES_KEPT.days} days for which erasures are kept")
    items = []
    for *_, number, document_id, key, present in rows[:limit]:
        if number is not None:
            items.append(Change(workspace_id, Cursor(epoch, number, start), position, document_id, key, present))
            position = number
    has_more = len(rows) > limit
    return Page(items, Cursor(epoch, position, start) if has_more else Cursor(epoch, head), has_more)


async def trim(tx: Transaction, now: datetime, limit: int) -> int:
    """Delete up to `limit` old tombstones, and raise the floors with them. Returns how many went."""
    trimmed: int = await tx.db.value(_TRIM, {"before": now - TOMBSTONES_KEPT, "limit": limit})
    return trimmed


async def drop(tx: Transaction, workspace_id: UUID) -> None:
    await tx.db.run(_DROP, {"workspace": workspace_id})


def _start_again(cause: str) -> Conflict:
    return Conflict(f"{cause}. Empty your copy, and read again without `after`.")
