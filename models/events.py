"""The event log. It has no foreign keys: the last event of a run is read after its pipeline or workspace has gone."""

from uuid import UUID

from sqlalchemy import BigInteger
from sqlalchemy.orm import Mapped, mapped_column

from models.base import Base, Timestamp
from models.runs import RUN_STATUS, RunStatus


class EventLog(Base):
    """A workspace's events are numbered from floor + 1 to head, without gaps."""

    __tablename__ = "event_logs"

    workspace_id: Mapped[UUID] = mapped_column(primary_key=True)
    head: Mapped[int] = mapped_column(BigInteger)
    floor: Mapped[int] = mapped_column(BigInteger, server_default="0")


class Event(Base):
    __tablename__ = "events"

    workspace_id: Mapped[UUID] = mapped_column(primary_key=True)
    number: Mapped[int] = mapped_column(BigInteger, primary_key=True)
    at: Mapped[Timestamp] = mapped_column(index=True)
    run_id: Mapped[UUID]
    pipeline_id: Mapped[UUID]
    status: Mapped[RunStatus] = mapped_column(RUN_STATUS)
