"""The folders that a source's own folders become."""

from collections.abc import Collection
from uuid import UUID

from sqlalchemy import select

from models import Folder, Workspace
from sluiceway.infra.inputs import MAX_NAME_LENGTH, storable
from sluiceway.infra.services import Transaction
from sluiceway.knowledge import folders

Path = tuple[str, ...]


async def hold_tree(tx: Transaction, workspace_id: UUID) -> None:
    """The lock that every edit of the folders holds. It comes first in the lock order."""
    await tx.session.execute(select(Workspace.id).where(Workspace.id == workspace_id).with_for_update(key_share=True))


async def make(
    tx: Transaction, workspace_id: UUID, top_id: UUID | None, paths: Collection[Path]
) -> dict[Path, UUID | None]:
    """The folder at each path below the top, made where it is missing. Hold the tree."""
    if top_id and not await folders.existing(tx, workspace_id, [top_id]):
        top_id = None
    ids: dict[Path, UUID | None] = {(): top_id}
    for depth in range(1, max(map(len, paths), default=0) + 1):
        places = {
            path[:depth]: (ids[path[: depth - 1]], _name(path[depth - 1])) for path in paths if len(path) >= depth
        }
        named = Folder.name.in_({name for _, name in places.values()})
        there = await tx.session.scalars(select(Folder).where(Folder.workspace_id == workspace_id, named))
        found = {(folder.parent_id, folder.name): folder for folder in there}
        for parent_id, name in set(places.values()) - found.keys():
            found[parent_id, name] = Folder(workspace_id=workspace_id, parent_id=parent_id, name=name)
            tx.session.add(found[parent_id, name])
        await tx.session.flush()
        ids |= {path: found[place].id for path, place in places.items()}
    return ids


def _name(at_source: str) -> str:
    return storable(at_source).strip()[:MAX_NAME_LENGTH] or "_"
