"""The one argument that every rule takes first."""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import Enum
from typing import TypeVar
from uuid import UUID

from sqlalchemy import select

from models import Connector, Document, Folder, Pipeline, Run, Webhook, Workspace
from sluiceway.accounts.permissions import Permission, Principal
from sluiceway.errors import NotFound
from sluiceway.infra.services import Transaction

Owned = TypeVar("Owned", Connector, Document, Folder, Pipeline, Run, Webhook)


class Lock(Enum):
    """Row locks, by purpose. They are taken in one order: workspace, connector, pipeline, run, folder, documents."""

    KEEP = {"read": True, "key_share": True}  # noqa: RUF012
    EDIT = {"key_share": True}  # noqa: RUF012
    DELETE = {"key_share": False}  # noqa: RUF012


@dataclass(kw_only=True)
class Context(Transaction):
    principal: Principal

    @classmethod
    def of(cls, tx: Transaction, principal: Principal) -> "Context":
        return cls(tx.services, tx.session, tx.outbox, tx.after_commit, principal=principal)

    async def find(self, model: type[Owned], id: UUID, permission: Permission, lock: Lock | None = None) -> Owned:
        """The row, if it lies in a workspace where the caller has the permission."""
        kind = model.__name__.lower()
        query = select(model).where(model.id == id)
        if lock:
            # A stranger must not get to hold the lock.
            query = query.where(model.workspace_id.in_(self.principal.grants))
            query = query.with_for_update(read=lock is Lock.KEEP, key_share=lock is not Lock.DELETE)
        row = await self.session.scalar(query.execution_options(populate_existing=True))
        if row is None:
            raise NotFound(kind)
        self.principal.require(row.workspace_id, permission, kind)
        return row

    async def find_all(
        self, model: type[Owned], workspace_id: UUID, ids: Sequence[UUID], permission: Permission
    ) -> dict[UUID, Owned]:
        self.principal.require(workspace_id, permission)
        rows = await self.session.scalars(select(model).where(model.id.in_(ids), model.workspace_id == workspace_id))
        return {row.id: row for row in rows}

    async def workspace(self, id: UUID, permission: Permission | None, lock: Lock | None = None) -> Workspace:
        self.principal.require(id, permission)
        workspace = await self.session.get(Workspace, id, with_for_update=lock.value if lock else None)
        if workspace is None:
            raise NotFound("workspace")
        return workspace
