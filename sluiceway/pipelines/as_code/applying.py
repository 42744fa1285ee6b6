"""Makes a workspace match a definition, through the rules that single edits use, in one transaction."""

import hashlib
import json
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from typing import Any
from uuid import UUID

from sqlalchemy import select

from models import Connector, Json, Pipeline
from sluiceway.accounts.context import Context, Lock
from sluiceway.accounts.permissions import Permission
from sluiceway.connectors.definitions import create_connector, secret_origins, update_connector
from sluiceway.connectors.registry import connector_type
from sluiceway.errors import Conflict, Invalid, NotFound
from sluiceway.flow.kinds import INPUT, ROOT
from sluiceway.flow.shape import new_flow
from sluiceway.flow.whole import SaveFlow
from sluiceway.infra.inputs import KEEP, Faults, name_faults, refuse
from sluiceway.pipelines.as_code.definition import Definition, ServicePart, read_definition, same
from sluiceway.pipelines.as_code.exporting import definition_of
from sluiceway.pipelines.as_code.flows import Draft, draft_flow
from sluiceway.pipelines.as_code.names import Names, connector_keys, folder_keys
from sluiceway.pipelines.definitions import (
    DEFAULT_TIME_LIMIT_SECONDS,
    Changes,
    create_pipeline,
    read_pipeline,
    update_pipeline,
)
from sluiceway.pipelines.flow_checks import require_valid, review_of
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
    pipeline = await read_pipeline(ctx, pipeline_id) if pipeline_id else None
    if pipeline and pipeline.workspace_id != workspace_id:
        raise NotFound("pipeline")
    definition = read_definition(written)
    refuse(name_faults("name", definition.name))
    names = await Names.read(ctx, workspace_id)
    pipeline = pipeline or await _named(ctx, workspace_id, definition.name)
    before = await definition_of(ctx, pipeline, names) if pipeline else None
    if base is not None and base != _digest(before):
        raise Conflict("The pipeline has changed since the difference was shown. Apply again to see the new one.")
    if not dry_run:
        return await _Application(ctx, workspace_id, definition, names).run(pipeline, before)
    # Only doing it meets every check. Nothing of it is kept or announced.
    trial = Context(ctx.services, ctx.session, principal=ctx.principal)
    savepoint = await ctx.session.begin_nested()
    applied = await _Application(trial, workspace_id, definition, names).run(pipeline, before)
    await savepoint.rollback()
    return applied if before else replace(applied, pipeline_id=None)


def _digest(definition: Json | None) -> str:
    return hashlib.sha256(json.dumps(definition).encode()).hexdigest()[:16]


async def _named(ctx: Context, workspace_id: UUID, name: str) -> Pipeline | None:
    query = select(Pipeline).where(
        Pipeline.workspace_id == workspace_id, Pipeline.name == name, Pipeline.connector_id.is_not(None)
    )
    found = (await ctx.session.scalars(query.order_by(Pipeline.created_at).limit(10))).all()
    if len(found) > 1:
        ids = ", ".join(str(pipeline.id) for pipeline in found)
        raise Invalid({"name": f"is that of several pipelines; say which is meant by its id: {ids}"})
    return found[0] if found else None


@dataclass
class _Application:
    ctx: Context
    workspace_id: UUID
    definition: Definition
    names: Names
    notes: list[str] = field(default_factory=list)
    faults: Faults = field(default_factory=dict)

    async def run(self, pipeline: Pipeline | None, before: Json | None) -> Applied:
        # What was read is the base of each edit, so none overwrites another's unseen.
        revision = pipeline.edit_revision if pipeline else None
        source, source_changed = await self._connectors(pipeline)
        draft = await draft_flow(self.definition.flow, pipeline.flow if pipeline else new_flow(), self.names)
        if draft.differs:
            self.faults |= draft.faults | await self._flow_faults(draft)
        with self._gathering(paths=_PATHS):
            settings = await self._settings()
            if pipeline is None:
                pipeline = await create_pipeline(self.ctx, self.workspace_id, source.id, Changes(**settings))
            elif source_changed or not same(settings, {column: getattr(pipeline, column) for column in settings}):
                # With a new config in the connector, this checks that the two still make a whole one.
                await update_pipeline(self.ctx, pipeline.id, Changes(**settings), revision)
        refuse(self.faults)
        assert pipeline is not None
        if draft.differs:
            await edit_flow(self.ctx, pipeline.id, SaveFlow(draft.flow.to_json()), pipeline.edit_revision)

        after = await definition_of(self.ctx, pipeline, self.names)
        unused = self.definition.services.keys() - after.get("services", {}).keys()
        refuse({f"services.{name}": "is used by no node; name it as a node's `connector`" for name in sorted(unused)})
        return Applied(before, after, pipeline.id, [*self.notes, *self._last_notes(pipeline)])

    async def _connectors(self, pipeline: Pipeline | None) -> tuple[Connector, bool]:
        """Gives the source, and whether its config changed."""
        present = self.names.connectors[str(pipeline.connector_id)] if pipeline else None
        name = self.definition.connector.name or (present.name if present else self.definition.name)
        if present and present.name != name:
            fault = (
                f'must be "{present.name}": a pipeline keeps its connector. For another, give the pipeline a new name'
            )
            raise Invalid({"connector.name": fault})
        if name in self.definition.services:
            raise Invalid({f"services.{name}": "has the name of the pipeline's own connector"})
        config = present and present.config
        parts: dict[str, tuple[str, ServicePart]] = {"connector": (name, self.definition.connector)}
        parts |= {f"services.{name}": (name, part) for name, part in self.definition.services.items()}
        for path, (its_name, part) in parts.items():
            with self._gathering(within=path):
                connector = self.names.in_use[its_name] = await self._connector(its_name, part)
                self.names.connectors[str(connector.id)] = connector
        refuse(self.faults)
        return self.names.in_use[name], not same(config, self.names.in_use[name].config)

    async def _connector(self, name: str, part: ServicePart) -> Connector:
        connector = self.names.connector(name, "name")
        if connector is None:
            connector = await create_connector(self.ctx, self.workspace_id, name, part.type, part.config, None)
            await self.ctx.session.flush()
            self.notes.append(f'The connector "{name}" is new, and has no secrets.')
        elif connector.type != part.type:
            raise Invalid({"type": f'must be {connector.type}, which "{name}" is; for another type, choose a new name'})
        elif not same(connector.config, part.config):
            was = json.dumps(connector.config, ensure_ascii=False)
            # The difference shows only what this pipeline had.
            history = "" if name in self.names.in_use else f" Its config was {was}."
            self.notes.append(f'The connector "{name}" changes for every pipeline that uses it.{history}')
            await update_connector(self.ctx, connector.id, KEEP, part.config, KEEP)
            self.notes += self._unbound_secrets(connector)
        return connector

    def _unbound_secrets(self, connector: Connector) -> Iterator[str]:
        bound = secret_origins(self.ctx.services.vault, connector)
        kind = connector_type(self.ctx.services.settings, connector.type).implementation
        if bound and (others := [origin for origin in kind.origins(connector.config) if origin not in bound]):
            yield f'The secrets of "{connector.name}" are not sent to {", ".join(others)} until they are set again.'

    async def _settings(self) -> dict[str, Any]:
        definition, limit = self.definition, self.definition.time_limit_seconds
        return {
            "name": definition.name,
            "config": definition.config,
            "save_to_kb": definition.save_to_kb,
            "destination_folder_id": await self.names.folder_id(definition.folder) if definition.folder else None,
            "schedule_cron": definition.schedule.cron,
            "schedule_timezone": definition.schedule.timezone,
            "enabled": definition.enabled,
            "time_limit_seconds": DEFAULT_TIME_LIMIT_SECONDS if limit is None else limit,
        }

    async def _flow_faults(self, draft: Draft) -> Faults:
        """A single edit may leave a flow unfinished, but a file is the finished thing."""
        try:
            await require_valid(self.ctx, self.workspace_id, draft.flow.to_json())
        except Invalid as refusal:
            return dict(_located(draft, refusal.extensions["errors"]))
        return {}

    def _last_notes(self, pipeline: Pipeline) -> Iterator[str]:
        yield from (f'The folder "{"/".join(path)}" is new.' for path in self.names.new_folders)
        review = review_of(pipeline.flow)
        if not self.definition.save_to_kb and (self.definition.folder or review.folder_ids):
            yield "A folder has no effect without saveToKb: true. Documents go to each run's result file."
        for node_id, handle, label in review.unwired_handles():
            name = review.flow.nodes[node_id].name
            if handle == INPUT:
                yield f'Nothing leads to "{name}", so it never runs.'
            else:
                yield f'What leaves "{name}" by {label or handle} leads nowhere, and counts as filtered.'

    @contextmanager
    def _gathering(self, within: str = "", paths: Mapping[str, str] | None = None) -> Iterator[None]:
        """Keeps a rule's faults, under their paths in the definition, so that one refusal names many."""
        try:
            yield
        except Invalid as refusal:
            for name, fault in refusal.fields.items():
                self.faults[f"{within}.{name}" if within else (paths or {}).get(name, name)] = fault


def _located(draft: Draft, errors: Any) -> Iterator[tuple[str, str]]:
    """The draft's own faults already cover wrong edges and types, and what follows from them."""
    for error in errors["nodes"]:
        node, param = draft.flow.nodes[error["nodeId"]], error["field"]
        if param != ROOT:
            key = {**folder_keys(node.type), **connector_keys(node.type)}.get(param, param)
            yield f"flow.{node.name}.params.{key}", error["message"]
        elif not draft.faults:
            yield f"flow.{node.name}", error["message"]
    for message in errors["pipeline"]:
        for node in draft.flow.nodes.values():
            message = message.replace(node.mention, f'"{node.name}"')
        yield "flow", message
