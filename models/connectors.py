from uuid import UUID

from sqlalchemy import String
from sqlalchemy.orm import Mapped, mapped_column

from models.base import Base, Id, Json, Timestamp, belongs_to


class Connector(Base):
    __tablename__ = "connectors"

    id: Mapped[Id]
    workspace_id: Mapped[UUID] = belongs_to("workspaces", index=True)
    name: Mapped[str] = mapped_column(String(200))
    type: Mapped[str] = mapped_column(String(64))
    config: Mapped[Json]
    # Encrypted together with the origins that they may be sent to.
    sealed_secrets: Mapped[bytes | None]
    created_at: Mapped[Timestamp]
