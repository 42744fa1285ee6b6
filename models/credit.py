from uuid import UUID

from sqlalchemy import BigInteger, CheckConstraint, Identity, Index
from sqlalchemy.orm import Mapped, mapped_column

from models.base import Base, Timestamp, belongs_to


class Balance(Base):
    __tablename__ = "balances"
    __table_args__ = (CheckConstraint("micros >= 0", name="never_negative"),)

    user_id: Mapped[UUID] = belongs_to("users", primary_key=True)
    micros: Mapped[int] = mapped_column(BigInteger)


class LedgerEntry(Base):
    """A top-up or a batch's charge. Its other ids are plain values, so it outlives what it paid for."""

    __tablename__ = "ledger_entries"
    __table_args__ = (Index(None, "workspace_id", "at"),)

    id: Mapped[int] = mapped_column(BigInteger, Identity(), primary_key=True)
    at: Mapped[Timestamp]
    user_id: Mapped[UUID] = belongs_to("users", index=True)
    # The change to the balance: negative for a charge.
    micros: Mapped[int] = mapped_column(BigInteger)
    crawls: Mapped[int] = mapped_column(server_default="0")
    workspace_id: Mapped[UUID | None]
    pipeline_id: Mapped[UUID | None]
    run_id: Mapped[UUID | None]
