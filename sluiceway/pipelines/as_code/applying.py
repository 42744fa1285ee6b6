"""Makes a workspace match a definition, through the rules that single edits use, in one transaction."""

import hashlib
import json
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any
from uuid import UUID

from sqlalchemy import select

from models import Json, Pipeline
from sluiceway.accounts.context import Context, Lock
from sluiceway.accounts.permissions import Permission
from sluiceway.errors import Conflict, Invalid, NotFound
from sluiceway.flow.kinds import INPUT
from sluiceway.flow.shape import new_flow
from sluiceway.flow.whole import SaveFlow
from sluiceway.infra.inputs import name_faults, refuse
from sluiceway.pipelines.as_code.connectors import apply_connectors
from sluiceway.pipelines.as_code.definition import Definition, read_definition, same
from sluiceway.pipelines.as_code.exporting import definition_of
from sluiceway.pipelines.as_code.flows import draft_flow
from sluiceway.pipelines.as_code.names import Names
from sluiceway.pipelines.definitions import (
    DEFAULT_TIME_LIMIT_SECONDS,
    Changes,
    create_pipeline,
    read_pipeline,
    update_pipeline,
)
from sluiceway.pipelines.flow_checks import review_of
from sluiceway.pipelines.flow_edits import edit_flow

# Where a definition has the API's fields.
_PATHS = {"scheduleCron": "schedule.cron", "scheduleTimezone": "schedule.timezone", "connectorId": "connector.type"}


@dataclass(frozen=True)
class Applied:
    # None where the pipeline is new.
    before: Json | None
    after: Json
    # None where it is new and this was a dry run.
    pipeline_id: UUID | None
    notes: list[str]

    @property
    def changed(self) -> bool:
        return not same(self.before, self.after)

    @property
    def base(self) -> str:
        return _digest(self.before)


async def apply_pipeline(
    ctx: Context, workspace_id: UUID, written: object, pipeline_id: UUID | None, base: str | None, dry_run: bool
) -> Applied:
    # Names are not unique in the database. Under this lock, two that apply one new file make one pipeline.
    await ctx.workspace(workspace_id, Permission.CONNECTORS_UPDATE, Lock.EDIT)
    pipeline = await _with_id(ctx, workspace_id, pipeline_id) if pipeline_id else None
    definition = read_definition(written)
    refuse(name_faults("name", definition.name))
    names = await Names.read(ctx, workspace_id)
    pipeline = pipeline or await _named(ctx, workspace_id, definition.name)
    before = await definition_of(ctx, pipeline, names) if pipeline else None
    if base is not None and base != _digest(before):
        raise Conflict("The pipeline has changed since the difference was shown. Apply again to see the new one.")
    if not dry_run:
        return await _apply(ctx, workspace_id, definition, names, pipeline, before)
    # Only doing it meets every check. Nothing of it is kept or announced.
    trial = Context(ctx.services, ctx.db, principal=ctx.principal)
    savepoint = await ctx.session.begin_nested()
    applied = await _apply(trial, workspace_id, definition, names, pipeline, before)
    await savepoint.rollback()
    return applied if before else replace(applied, pipeline_id=None)


def _digest(definition: Json | None) -> str:
    return hashlib.sha256(json.dumps(definition).encode()).hexdigest()[:16]


async def _with_id(ctx: Context, workspace_id: UUID, id: UUID) -> Pipeline:
    """The session's own object, which shows each edit that follows."""
    is_here = (await read_pipeline(ctx, id)).workspace_id == workspace_id
    if not (is_here and (pipeline := await ctx.session.get(Pipeline, id))):
        raise NotFound("pipeline")
    return pipeline


async def _named(ctx: Context, workspace_id: UUID, name: str) -> Pipeline | None:
    query = select(Pipeline).where(Pipeline.workspace_id == workspace_id, Pipeline.name == name, ~Pipeline.is_uploads)
    found = (await ctx.session.scalars(query.order_by(Pipeline.created_at).limit(10))).all()
    if len(found) > 1:
        ids = ", ".join(str(pipeline.id) for pipeline in found)
        raise Invalid({"name": f"is that of several pipelines; say which is meant by its id: {ids}"})
    return found[0] if found else None


async def _apply(
    ctx: Context,
    workspace_id: UUID,
    definition: Definition,
    names: Names,
    pipeline: Pipeline | None,
    before: Json | None,
) -> Applied:
    # What was read is the base of each edit, so none overwrites another's unseen.
    revision = pipeline.edit_revision if pipeline else None
    present = names.connectors[str(pipeline.connector_id)] if pipeline else None
    source_id, source_changed, notes = await apply_connectors(ctx, workspace_id, definition, present, names)
    draft = await draft_flow(definition.flow, pipeline.flow if pipeline else new_flow(), names)
    # A single edit may leave a flow unfinished, but a file is the finished thing.
    faults = await draft.all_faults(ctx, workspace_id) if draft.differs else {}
    try:
        settings = await _settings(definition, names)
        if pipeline is None:
            pipeline = await create_pipeline(ctx, workspace_id, source_id, Changes(**settings))
        elif source_changed or not same(settings, {column: getattr(pipeline, column) for column in settings}):
            # With a new config in the connector, this checks that the two still make a whole one.
            await update_pipeline(ctx, pipeline.id, Changes(**settings), revision)
    except Invalid as refusal:
        raise Invalid(faults | {_PATHS.get(field, field): fault for field, fault in refusal.fields.items()}) from None
    refuse(faults)
    if draft.differs:
        await edit_flow(ctx, pipeline.id, SaveFlow(draft.flow.to_json()), pipeline.edit_revision)

    after = await definition_of(ctx, pipeline, names)
    unused = definition.services.keys() - after.get("services", {}).keys()
    refuse({f"services.{name}": "is used by no node; name it as a node's `connector`" for name in sorted(unused)})
    return Applied(before, after, pipeline.id, [*notes, *_notes(pipeline, names)])


async def _settings(definition: Definition, names: Names) -> dict[str, Any]:
    limit = definition.time_limit_seconds
    return {
        "name": definition.name,
        "config": definition.config,
        "save_to_kb": definition.save_to_kb,
        "destination_folder_id": await names.folder_id(definition.folder) if definition.folder else None,
        "schedule_cron": definition.schedule.cron,
        "schedule_timezone": definition.schedule.timezone,
        "enabled": definition.enabled,
        "time_limit_seconds": DEFAULT_TIME_LIMIT_SECONDS if limit is None else limit,
    }


def _notes(pipeline: Pipeline, names: Names) -> Iterator[str]:
    yield from (f'The folder "{"/".join(path)}" is new.' for path in names.new_folders)
    review = review_of(pipeline.flow)
    if not pipeline.save_to_kb and (pipeline.destination_folder_id or review.folder_ids):
        yield "A folder has no effect without saveToKb: true. Documents go to each run's result file."
    for node_id, handle, label in review.unwired_handles():
        name = review.flow.nodes[node_id].name
        if handle == INPUT:
            yield f'Nothing leads to "{name}", so it never runs.'
        else:
            yield f'What leaves "{name}" by {label or handle} leads nowhere, and counts as filtered.'
