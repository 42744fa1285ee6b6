from sqlalchemy.orm import Mapped, mapped_column

from models.base import Base, Timestamp


class InstallationFact(Base):
    """Something that all processes on this database must agree on, recorded by the first to start."""

    __tablename__ = "installation_facts"

    name: Mapped[str] = mapped_column(primary_key=True)
    value: Mapped[str]


class DiscardedBlobs(Base):
    """A prefix in the blob store whose owner is deleted. The row stays until the files have surely gone."""

    __tablename__ = "discarded_blobs"

    prefix: Mapped[str] = mapped_column(primary_key=True)
    discarded_at: Mapped[Timestamp] = mapped_column(index=True)
