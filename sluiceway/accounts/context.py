"""The one argument that every rule takes first."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from enum import Enum, auto
from functools import cache, lru_cache
from typing import Any, TypeVar
from uuid import UUID

from sqlalchemy import ARRAY, ColumnElement, Select, Uuid, any_, bindparam, select
from sqlalchemy.orm import InstrumentedAttribute

from models import Connector, Document, Folder, Invitation, Pipeline, Run, Webhook, Workspace
from sluiceway.accounts.permissions import Permission, Principal
from sluiceway.errors import NotFound
from sluiceway.infra.db.sql import Built, Query, Values, columns_of
from sluiceway.infra.services import Transaction

Owned = TypeVar("Owned", Connector, Document, Folder, Invitation, Pipeline, Run, Webhook)

_FOLDER_OF: dict[type, InstrumentedAttribute[Any]] = {Document: Document.folder_id, Folder: Folder.id}


class Lock(Enum):
    """Row locks, by purpose. They are taken in one order: workspace, connector, pipeline, run, folder, documents."""

    KEEP = auto()
    EDIT = auto()
    DELETE = auto()


@dataclass(kw_only=True)
class Context(Transaction):
    principal: Principal

    @classmethod
    def of(cls, tx: Transaction, principal: Principal) -> "Context":
        return cls(tx.services, tx.db, tx.outbox, tx.after_commit, principal=principal)

    async def find(
        self, model: type[Owned], id: UUID, permission: Permission | None, lock: Lock | None = None
    ) -> Owned:
        """The row, if it lies in a workspace where the caller has the permission, and in the caller's folders.

        Only with the lock EDIT or DELETE is it the session's. Otherwise it is read-only, and shows no later change.
        """
        kind, folder_ids = model.__name__.lower(), self.principal.credential.folder_ids
        values = {"id": id, "workspaces": list(self.principal.grants)}
        if lock in (Lock.EDIT, Lock.DELETE):
            row: Owned | None = await self.session.scalar(_to_change(model, lock, folder_ids), values)
        else:
            row = next(iter(await self._read(model, _to_read(model, lock, folder_ids), values)), None)
        if row is None:
            raise NotFound(kind)
        self._require(model, row.workspace_id, permission, kind)
        return row

    async def find_all(
        self, model: type[Owned], workspace_id: UUID, ids: Sequence[UUID], permission: Permission
    ) -> dict[UUID, Owned]:
        """The rows are read-only."""
        self._require(model, workspace_id, permission, "workspace")
        query = _by_ids(model, self.principal.credential.folder_ids)
        return {row.id: row for row in await self._read(model, query, {"ids": list(ids), "workspace": workspace_id})}

    async def _read(self, model: type[Owned], query: Built, values: Values) -> list[Owned]:
        return list(map(columns_of(model).read, await self.db.rows(query, values)))

    def visible(self, model: type[Owned], workspace_id: UUID, permission: Permission) -> list[ColumnElement[bool]]:
        """Check the permission, and return the conditions that keep a query to the caller's folders, if any."""
        self._require(model, workspace_id, permission, "workspace")
        return self.in_folders(model)

    def in_folders(self, model: type[Owned]) -> list[ColumnElement[bool]]:
        return _in_folders(model, self.principal.credential.folder_ids)

    def _require(self, model: type[Owned], workspace_id: UUID, permission: Permission | None, kind: str) -> None:
        # What lies in no folder belongs to the whole workspace.
        check = self.principal.require_somewhere if model in _FOLDER_OF else self.principal.require
        check(workspace_id, permission, kind)

    async def workspace(self, id: UUID, permission: Permission | None, lock: Lock | None = None) -> Workspace:
        self.principal.require(id, permission)
        workspace: Workspace | None = await self.session.scalar(_workspace(lock), {"id": id})
        if workspace is None:
            raise NotFound("workspace")
        return workspace


def folders_below(ids: Collection[UUID]) -> Select[UUID]:
    """The ids of these folders and of all below them."""
    tree = select(Folder.id).where(Folder.id.in_(ids)).cte(recursive=True, nesting=True)
    return select(tree.union(select(Folder.id).join(tree, Folder.parent_id == tree.c.id)).c.id)


def _in_folders(model: type[Owned], folder_ids: frozenset[UUID] | None) -> list[ColumnElement[bool]]:
    if folder_ids is None or model not in _FOLDER_OF:
        return []
    return [_FOLDER_OF[model].in_(folders_below(folder_ids))]


# Nearly every operation sends one of these, and building a query takes longer than running it.
@lru_cache(maxsize=256)
def _to_change(model: type[Owned], lock: Lock, folder_ids: frozenset[UUID] | None) -> Query:
    return _by_id(select(model), model, lock, folder_ids).execution_options(populate_existing=True)


@lru_cache(maxsize=256)
def _to_read(model: type[Owned], lock: Lock | None, folder_ids: frozenset[UUID] | None) -> Built:
    return Built(_by_id(columns_of(model).select(), model, lock, folder_ids))


def _by_id(query: Query, model: type[Owned], lock: Lock | None, folder_ids: frozenset[UUID] | None) -> Query:
    query = query.where(model.id == bindparam("id"), *_in_folders(model, folder_ids))
    if lock:
        # A stranger must not get to hold the lock.
        return _locking(query.where(model.workspace_id == any_(bindparam("workspaces", type_=ARRAY(Uuid)))), lock)
    return query


@lru_cache(maxsize=256)
def _by_ids(model: type[Owned], folder_ids: frozenset[UUID] | None) -> Built:
    wanted = model.id == any_(bindparam("ids", type_=ARRAY(Uuid))), model.workspace_id == bindparam("workspace")
    return Built(columns_of(model).select().where(*wanted, *_in_folders(model, folder_ids)))


@cache
def _workspace(lock: Lock | None) -> Query:
    query = select(Workspace).where(Workspace.id == bindparam("id"))
    return _locking(query, lock) if lock else query


def _locking(query: Query, lock: Lock) -> Query:
    return query.with_for_update(read=lock is Lock.KEEP, key_share=lock is not Lock.DELETE)
