from uuid import UUID

from sqlalchemy import Index
from sqlalchemy.dialects.postgresql import TSVECTOR
from sqlalchemy.orm import Mapped, mapped_column

from models.base import Base, belongs_to


class Passage(Base):
    __tablename__ = "passages"
    __table_args__ = (Index(None, "vector", postgresql_using="gin"),)

    document_id: Mapped[UUID] = belongs_to("documents", primary_key=True)
    number: Mapped[int] = mapped_column(primary_key=True)
    workspace_id: Mapped[UUID]
    heading: Mapped[str]
    text: Mapped[str]
    vector: Mapped[str] = mapped_column(TSVECTOR)
