"""Makes a workspace's connectors match those that a definition describes."""

import json
from collections.abc import Iterator
from typing import NamedTuple
from uuid import UUID

from models import Connector
from sluiceway.accounts.context import Context
from sluiceway.connectors.definitions import create_connector, secret_origins, update_connector
from sluiceway.connectors.registry import connector_type
from sluiceway.errors import Invalid
from sluiceway.infra.inputs import KEEP, Faults, refuse
from sluiceway.pipelines.as_code.definition import Definition, ServicePart, same
from sluiceway.pipelines.as_code.names import Names


class AppliedConnectors(NamedTuple):
    source_id: UUID
    source_changed: bool
    notes: list[str]


async def apply_connectors(
    ctx: Context, workspace_id: UUID, definition: Definition, present: Connector | None, names: Names
) -> AppliedConnectors:
    """`present` is the source of a pipeline that is already there. It leaves the connectors in `names.in_use`."""
    source_name = _source_name(definition, present)
    config_before = present and present.config
    parts: dict[str, tuple[str, ServicePart]] = {"connector": (source_name, definition.connector)}
    parts |= {f"services.{name}": (name, part) for name, part in definition.services.items()}
    faults: Faults = {}
    notes: list[str] = []
    for path, (name, part) in parts.items():
        try:
            connector = await _apply(ctx, workspace_id, name, part, names, notes)
        except Invalid as refusal:
            faults |= {f"{path}.{field}": fault for field, fault in refusal.fields.items()}
        else:
            names.in_use[name] = names.connectors[str(connector.id)] = connector
    refuse(faults)
    source = names.in_use[source_name]
    return AppliedConnectors(source.id, not same(config_before, source.config), notes)


def _source_name(definition: Definition, present: Connector | None) -> str:
    name = definition.connector.name or (present.name if present else definition.name)
    if present and present.name != name:
        fault = f'must be "{present.name}": a pipeline keeps its connector. For another, give the pipeline a new name'
        raise Invalid({"connector.name": fault})
    if name in definition.services:
        raise Invalid({f"services.{name}": "has the name of the pipeline's own connector"})
    return name


async def _apply(
    ctx: Context, workspace_id: UUID, name: str, part: ServicePart, names: Names, notes: list[str]
) -> Connector:
    connector = names.connector(name, "name")
    if connector is None:
        connector = await create_connector(ctx, workspace_id, name, part.type, part.config, None)
        await ctx.session.flush()
        notes.append(f'The connector "{name}" is new, and has no secrets.')
    elif connector.type != part.type:
        raise Invalid({"type": f'must be {connector.type}, which "{name}" is; for another type, choose a new name'})
    elif not same(connector.config, part.config):
        was = json.dumps(connector.config, ensure_ascii=False)
        # The difference shows only what this pipeline had.
        history = "" if name in names.in_use else f" Its config was {was}."
        notes.append(f'The connector "{name}" changes for every pipeline that uses it.{history}')
        await update_connector(ctx, connector.id, KEEP, part.config, KEEP)
        notes += _unbound_secrets(ctx, connector)
    return connector


def _unbound_secrets(ctx: Context, connector: Connector) -> Iterator[str]:
    bound = secret_origins(ctx.services.vault, connector)
    kind = connector_type(ctx.services.settings, connector.type).implementation
    if bound and (others := [origin for origin in kind.origins(connector.config) if origin not in bound]):
        yield f'The secrets of "{connector.name}" are not sent to {", ".join(others)} until they are set again.'
