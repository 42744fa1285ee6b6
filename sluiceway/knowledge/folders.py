"""A workspace's tree of folders. Edits hold the workspace's lock, so each sees the tree as the last one left it."""

from collections.abc import Collection, Sequence
from itertools import count
from uuid import UUID

from sqlalchemy import Select, delete, func, select, update

from models import Folder, Pipeline
from sluiceway.accounts.context import Context, Lock, folders_below
from sluiceway.accounts.permissions import Permission
from sluiceway.errors import Conflict, Forbidden, NotFound
from sluiceway.infra.inputs import MAX_NAME_LENGTH, name_faults, refuse
from sluiceway.infra.services import Transaction
from sluiceway.knowledge import orphans


async def read_folders(ctx: Context, ids: Sequence[UUID], workspace_id: UUID) -> dict[UUID, Folder]:
    return await ctx.find_all(Folder, workspace_id, ids, Permission.DOCUMENTS_READ)


async def list_folders(ctx: Context, workspace_id: UUID) -> Sequence[Folder]:
    visible = ctx.visible(Folder, workspace_id, Permission.DOCUMENTS_READ)
    query = select(Folder).where(Folder.workspace_id == workspace_id, *visible)
    return (await ctx.session.scalars(query.order_by(func.lower(Folder.name), Folder.id))).all()


async def existing(tx: Transaction, workspace_id: UUID, ids: Collection[UUID], *, keep: bool = False) -> set[UUID]:
    """Those of the ids that are folders of the workspace. With `keep`, they stay so until the commit."""
    if not ids:
        return set()
    query = select(Folder.id).where(Folder.workspace_id == workspace_id, Folder.id.in_(ids))
    if keep:
        query = query.order_by(Folder.id).with_for_update(read=True, key_share=True)
    return set(await tx.session.scalars(query))


async def require_folder(ctx: Context, workspace_id: UUID, id: UUID | None, *, keep: bool = False) -> None:
    """Refuse one that the caller does not reach. None is the root. With `keep`, it stays until the commit."""
    if id is None:
        if ctx.in_folders(Folder):
            raise Forbidden("Your token is kept to some folders. Name one of them, or a folder inside.")
    elif (await ctx.find(Folder, id, None, Lock.KEEP if keep else None)).workspace_id != workspace_id:
        raise NotFound("folder")


async def subtree(tx: Transaction, id: UUID) -> set[UUID]:
    return set(await tx.session.scalars(folders_below([id])))


async def create_folder(ctx: Context, workspace_id: UUID, name: str, parent_id: UUID | None) -> Folder:
    ctx.principal.require_somewhere(workspace_id, Permission.DOCUMENTS_WRITE)
    await ctx.workspace(workspace_id, None, Lock.EDIT)
    refuse(name_faults("name", name))
    await require_folder(ctx, workspace_id, parent_id)
    folder = Folder(workspace_id=workspace_id)
    await _place(ctx, folder, parent_id, name.strip())
    ctx.session.add(folder)
    await ctx.session.flush()
    return folder


async def rename_folder(ctx: Context, id: UUID, name: str) -> Folder:
    folder = await _find_to_edit(ctx, id)
    refuse(name_faults("name", name))
    await _place(ctx, folder, folder.parent_id, name.strip())
    return folder


async def move_folder(ctx: Context, id: UUID, parent_id: UUID | None) -> Folder:
    folder = await _find_to_edit(ctx, id)
    await require_folder(ctx, folder.workspace_id, parent_id)
    if parent_id in await subtree(ctx, id):
        refuse({"parentId": "is the folder itself or lies inside it"})
    await _place(ctx, folder, parent_id, folder.name)
    return folder


async def delete_folder(ctx: Context, id: UUID) -> UUID:
    """Its folders and documents move to its parent. Pipelines that saved to it save to the root."""
    folder = await _find_to_edit(ctx, id)
    saves_here = Pipeline.destination_folder_id == id
    pipelines = select(Pipeline.id).where(saves_here).order_by(Pipeline.id)
    await ctx.session.execute(pipelines.with_for_update(key_share=True))
    await ctx.find(Folder, id, Permission.DOCUMENTS_WRITE, Lock.DELETE)

    unset = update(Pipeline).where(saves_here).returning(Pipeline.id)
    for pipeline_id in await ctx.session.scalars(
        unset.values(destination_folder_id=None, edit_revision=Pipeline.edit_revision + 1, updated_at=func.now())
    ):
        ctx.outbox.pipeline_changed(folder.workspace_id, pipeline_id)
    await _move_children_up(ctx, folder)
    await orphans.of_folder(ctx, folder.workspace_id, id, move_to=folder.parent_id)
    await ctx.session.execute(delete(Folder).where(Folder.id == id))
    return id


async def _find_to_edit(ctx: Context, id: UUID) -> Folder:
    folder = await ctx.find(Folder, id, Permission.DOCUMENTS_WRITE)
    await ctx.workspace(folder.workspace_id, None, Lock.EDIT)
    # It may have changed while this waited. This lock comes ahead of a pipeline's, but no run waits for it.
    folder = await ctx.find(Folder, id, Permission.DOCUMENTS_WRITE, Lock.EDIT)
    # An edit of the topmost folder would tell of its siblings, or move documents out of the caller's reach.
    if (visible := ctx.in_folders(Folder)) and not await ctx.session.scalar(
        select(Folder.id).where(Folder.id == folder.parent_id, *visible)
    ):
        raise Forbidden("Your token is kept to this folder. It can change what is inside, but not the folder itself.")
    return folder


def _children(workspace_id: UUID, parent_id: UUID | None) -> Select[Folder]:
    return select(Folder).where(Folder.workspace_id == workspace_id, Folder.parent_id == parent_id)


async def _place(ctx: Context, folder: Folder, parent_id: UUID | None, name: str) -> None:
    namesake = await ctx.session.scalar(_children(folder.workspace_id, parent_id).where(Folder.name == name))
    if namesake is not None and namesake is not folder:
        raise Conflict(f"A folder named {name!r} is already there. Choose another name.", folderId=str(namesake.id))
    folder.parent_id, folder.name = parent_id, name


async def _move_children_up(ctx: Context, folder: Folder) -> None:
    # A child may have the name of the folder that it replaces.
    folder.name = str(folder.id)
    await ctx.session.flush()
    siblings = {sibling.name for sibling in await ctx.session.scalars(_children(folder.workspace_id, folder.parent_id))}
    children = (await ctx.session.scalars(_children(folder.workspace_id, folder.id).order_by(Folder.name))).all()
    taken = siblings | {child.name for child in children}
    for child in children:
        if child.name in siblings:
            child.name = _free_name(child.name, taken)
            taken.add(child.name)
        child.parent_id = folder.parent_id
    await ctx.session.flush()


def _free_name(name: str, taken: Collection[str]) -> str:
    suffixes = (f" ({number})" for number in count(2))
    names = (name[: MAX_NAME_LENGTH - len(suffix)] + suffix for suffix in suffixes)
    return next(name for name in names if name not in taken)
