from datetime import datetime
from uuid import UUID

from sqlalchemy import Index, String, UniqueConstraint, false, text
from sqlalchemy.orm import Mapped, mapped_column

from models.base import Base, Id, Json, Timestamp, belongs_to, refers_to


class Folder(Base):
    __tablename__ = "folders"
    __table_args__ = (UniqueConstraint("workspace_id", "parent_id", "name", postgresql_nulls_not_distinct=True),)

    id: Mapped[Id]
    workspace_id: Mapped[UUID] = belongs_to("workspaces")
    parent_id: Mapped[UUID | None] = belongs_to("folders", index=True)
    name: Mapped[str] = mapped_column(String(200))


class Document(Base):
    __tablename__ = "documents"
    __table_args__ = (
        UniqueConstraint("pipeline_id", "key_hash"),
        Index(None, "workspace_id", "created_at", "id"),
        # Partial, so that a lookup by key cannot use it. The planner would, for a pipeline that it takes to be small.
        Index(None, "pipeline_id", "created_at", "id", postgresql_where=text("removed_at IS NULL")),
        Index(None, "folder_id", "created_at", "id"),
        Index(None, "tags", postgresql_using="gin"),
        Index(None, "removed_at", postgresql_where=text("removed_at IS NOT NULL")),
    )

    id: Mapped[Id]
    workspace_id: Mapped[UUID] = belongs_to("workspaces")
    pipeline_id: Mapped[UUID | None] = refers_to("pipelines", index=False)
    folder_id: Mapped[UUID | None] = refers_to("folders", index=False)
    key: Mapped[str]
    key_hash: Mapped[bytes]
    title: Mapped[str]
    # Can be megabytes, so lists leave it behind.
    markdown: Mapped[str] = mapped_column(deferred=True, deferred_raiseload=True)
    tags: Mapped[list[str]]
    # SQLAlchemy reserves the attribute name `metadata`.
    meta: Mapped[Json] = mapped_column("metadata")
    # No foreign key: pruning history never touches what it produced.
    run_id: Mapped[UUID]
    created_by_id: Mapped[UUID | None] = refers_to("users")
    created_at: Mapped[Timestamp]
    updated_at: Mapped[Timestamp]
    removed_at: Mapped[datetime | None]
    # Brought back by a person, so runs leave it alone until its source has it again.
    restored: Mapped[bool] = mapped_column(server_default=false())
