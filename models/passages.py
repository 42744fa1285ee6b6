from uuid import UUID

from sqlalchemy import Index, SmallInteger
from sqlalchemy.dialects.postgresql import TSVECTOR
from sqlalchemy.orm import Mapped, mapped_column

from models.base import Base, belongs_to


class Passage(Base):
    """What a search hit shows."""

    __tablename__ = "passages"

    document_id: Mapped[UUID] = belongs_to("documents", primary_key=True)
    number: Mapped[int] = mapped_column(primary_key=True)
    heading: Mapped[str]
    text: Mapped[str]


class Segment(Base):
    """What the text index holds: consecutive passages, few enough for one tsvector. Most documents are one segment."""

    __tablename__ = "segments"
    __table_args__ = (
        # Every scan reads the whole pending list, and a search makes dozens of scans. The default is 4 MB.
        Index(None, "vector", postgresql_using="gin", postgresql_with={"gin_pending_list_limit": "512"}),
        Index(None, "workspace_id", "sample_level", postgresql_include=["length"]),
    )

    document_id: Mapped[UUID] = belongs_to("documents", primary_key=True)
    first_passage: Mapped[int] = mapped_column(primary_key=True)
    workspace_id: Mapped[UUID]
    # In words.
    length: Mapped[int]
    # The smallest sample of its workspace that it belongs to.
    sample_level: Mapped[int] = mapped_column(SmallInteger)
    vector: Mapped[str] = mapped_column(TSVECTOR)
