"""The event log, and the wake-ups that tell API processes to read what is new."""

from collections import defaultdict
from dataclasses import dataclass, field
from datetime import datetime
from uuid import UUID

from models import Run, RunStatus
from sluiceway.infra.db.connection import Connection
from sluiceway.infra.db.database import to_json
from sluiceway.infra.db.sql import Sql

# The database function `publish_outbox` names it too.
CHANNEL = "sluiceway"


def topic(subject: str, id: UUID) -> str:
    """The name under which changes to a run, a pipeline, or a workspace's logs or pipelines are announced."""
    return f"{subject}:{id}"


@dataclass
class Outbox:
    """What a transaction has to tell. It is written last, so the logs' counters are the last locks taken."""

    # Each is a workspace, a pipeline, a run and its status.
    events: list[tuple[UUID, UUID, UUID, RunStatus]] = field(default_factory=list)
    # The workspace of each document that has changed.
    documents: dict[UUID, UUID] = field(default_factory=dict)
    topics: set[str] = field(default_factory=set)

    def status_changed(self, run: Run) -> None:
        self.events.append((run.workspace_id, run.pipeline_id, run.id, run.status))
        self.topics |= {topic("run", run.id), topic("events", run.workspace_id)}

    def run_progressed(self, run_id: UUID) -> None:
        self.topics.add(topic("run", run_id))

    def pipeline_changed(self, workspace_id: UUID, pipeline_id: UUID) -> None:
        self.topics |= {topic("pipeline", pipeline_id), topic("pipelines", workspace_id)}

    def document_changed(self, workspace_id: UUID, id: UUID) -> None:
        """It is numbered in the change log as the transaction commits."""
        self.documents[id] = workspace_id

    def add(self, other: "Outbox") -> None:
        self.events += other.events
        self.documents |= other.documents
        self.topics |= other.topics

    def statement(self) -> str | None:
        """The SQL that writes it. It goes in one message with the COMMIT, so it can have no parameters."""
        events, documents = defaultdict(list), defaultdict(list)
        for workspace_id, *event in self.events:
            events[str(workspace_id)].append(event)
        for id, workspace_id in self.documents.items():
            documents[str(workspace_id)].append(id)
        topics = [*self.topics, *(topic("documents", each) for each in set(self.documents.values()))]
        told = {"events": events, "documents": documents, "topics": topics}
        literal = to_json(told).replace("'", "''")
        return f"SELECT publish_outbox('{literal}')" if topics else None


_TRIM = Sql("""
    WITH edge AS (
        SELECT workspace_id, max(number) AS number
        FROM (
            SELECT workspace_id, number FROM events
            WHERE at < :before AND NOT EXISTS (
                SELECT FROM webhooks WHERE workspace_id = events.workspace_id AND position < events.number
            )
            ORDER BY at LIMIT :limit
        ) AS old
        GROUP BY workspace_id
    ), locked AS (
        SELECT workspace_id, edge.number FROM event_logs JOIN edge USING (workspace_id)
        FOR NO KEY UPDATE OF event_logs SKIP LOCKED
    ), raised AS (
        UPDATE event_logs AS log SET floor = greatest(log.floor, locked.number)
        FROM locked WHERE log.workspace_id = locked.workspace_id
    ), trimmed AS (
        DELETE FROM events USING locked
        WHERE events.workspace_id = locked.workspace_id AND events.number <= locked.number
        RETURNING 1
    )
    SELECT count(*) FROM trimmed
""")
_FORGET_DELETED_WORKSPACES = Sql("""
    DELETE FROM event_logs AS log
    WHERE floor = head AND NOT EXISTS (SELECT FROM workspaces WHERE id = log.workspace_id)
""")


async def trim(db: Connection, before: datetime, limit: int) -> int:
    """Delete the oldest events that every webhook has read, and raise the floors with them. Returns how many went."""
    trimmed: int = await db.value(_TRIM, {"before": before, "limit": limit})
    await db.run(_FORGET_DELETED_WORKSPACES, {})
    return trimmed
