from datetime import datetime
from enum import StrEnum, auto
from uuid import UUID

from sqlalchemy import ForeignKey, String
from sqlalchemy.orm import Mapped, mapped_column

from models.base import Base, Id, Timestamp, belongs_to, native_enum


class Role(StrEnum):
    ADMIN = auto()
    EDITOR = auto()
    VIEWER = auto()


class User(Base):
    __tablename__ = "users"

    id: Mapped[Id]
    email: Mapped[str] = mapped_column(String(254), unique=True)
    created_at: Mapped[Timestamp]


class Workspace(Base):
    __tablename__ = "workspaces"

    id: Mapped[Id]
    name: Mapped[str] = mapped_column(String(200))
    owner_id: Mapped[UUID] = mapped_column(ForeignKey("users.id"), index=True)
    created_at: Mapped[Timestamp]


class Member(Base):
    __tablename__ = "members"

    workspace_id: Mapped[UUID] = belongs_to("workspaces", primary_key=True)
    user_id: Mapped[UUID] = belongs_to("users", primary_key=True, index=True)
    role: Mapped[Role] = mapped_column(native_enum(Role, "member_role"))
    created_at: Mapped[Timestamp]


class Token(Base):
    """A null workspace, permission list or expiry means that the token is not narrowed in that way."""

    __tablename__ = "tokens"

    id: Mapped[Id]
    user_id: Mapped[UUID] = belongs_to("users", index=True)
    name: Mapped[str] = mapped_column(String(200))
    secret_hash: Mapped[bytes] = mapped_column(unique=True)
    workspace_id: Mapped[UUID | None] = belongs_to("workspaces", index=True)
    permissions: Mapped[list[str] | None]
    expires_at: Mapped[datetime | None]
    created_at: Mapped[Timestamp]
