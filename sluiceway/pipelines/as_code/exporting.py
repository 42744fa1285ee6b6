"""A pipeline's definition. Equal pipelines give equal values in the same order, so that two can be compared as text."""

from collections.abc import Iterable
from typing import Any
from uuid import UUID

from models import Connector, Json, Pipeline
from sluiceway.accounts.context import Context
from sluiceway.connectors.registry import connector_type
from sluiceway.errors import Invalid
from sluiceway.flow.kinds import OUTPUT
from sluiceway.flow.shape import END, FIXED_TYPES, Flow, Node, stages
from sluiceway.nodes.registry import node_types
from sluiceway.pipelines.as_code.names import Names, connector_keys, find_output, folder_keys
from sluiceway.pipelines.definitions import DEFAULT_TIME_LIMIT_SECONDS, read_pipeline


async def export_pipeline(ctx: Context, id: UUID) -> Json:
    pipeline = await read_pipeline(ctx, id)
    return await definition_of(ctx, pipeline, await Names.read(ctx, pipeline.workspace_id))


async def definition_of(ctx: Context, pipeline: Pipeline, names: Names) -> Json:
    """It leaves the pipeline's connectors in `names.in_use`."""
    source = names.connectors.get(str(pipeline.connector_id))
    if source is None:
        raise Invalid({"id": "is a pipeline without a connector, such as Uploads, and no file can define one"})
    names.in_use = {source.name: source}
    flow = await _flow(pipeline.flow, names)
    timezone = pipeline.schedule_timezone
    schedule = {"cron": pipeline.schedule_cron, "timezone": None if timezone == "UTC" else timezone}
    time_limit = pipeline.time_limit_seconds
    return _filled(
        {
            "name": pipeline.name,
            "connector": {"name": source.name} | _connector(ctx, source),
            "config": _config(ctx, source, pipeline.config),
            "saveToKb": pipeline.save_to_kb,
            "folder": pipeline.destination_folder_id and await names.written_folder(pipeline.destination_folder_id),
            "schedule": _filled(schedule),
            "enabled": None if pipeline.enabled else False,
            "timeLimitSeconds": None if time_limit == DEFAULT_TIME_LIMIT_SECONDS else time_limit,
            "services": {name: _connector(ctx, used) for name, used in names.in_use.items() if used is not source},
            "flow": flow,
        }
    )


def _connector(ctx: Context, connector: Connector) -> Json:
    return _filled({"type": connector.type, "config": _config(ctx, connector, connector.config)})


def _config(ctx: Context, connector: Connector, config: Json) -> Json:
    fields = connector_type(ctx.services.settings, connector.type).implementation.Config.model_fields
    ordered: Json = _ordered(config, (field.alias or name for name, field in fields.items()))
    return ordered


async def _flow(stored: Json, names: Names) -> Json:
    flow = Flow(stored, node_types())
    written = {}
    for id, name in stages(stored):
        node = flow.nodes[id]
        is_obvious = FIXED_TYPES.get(id) == name
        part = {
            "type": None if is_obvious else node.type,
            "params": await _params(node, names),
            "next": _next(flow, node),
        }
        if _filled(part) or id != END:
            written[name] = _filled(part)
    return written


async def _params(node: Node, names: Names) -> Json:
    """An id that no name can stand for stays as it is."""
    kind = node_types().get(node.type)
    folders, connectors = folder_keys(node.type), connector_keys(node.type)
    params: Json = {}
    for param, value in _ordered(node.params, kind.param_names if kind else ()).items():
        connector = names.connectors.get(str(value)) if param in connectors else None
        if connector and names.in_use.setdefault(connector.name, connector) is connector:
            params[connectors[param]] = connector.name
        elif param in folders and value and (path := await names.written_folder(value)):
            params[folders[param]] = path
        else:
            params[param] = value
    return params


def _next(flow: Flow, node: Node) -> object:
    outputs = flow.outputs(node)
    targets: dict[str, list[str]] = {name: [] for name, _ in outputs}
    leaving = (edge for edge in flow.edges.values() if edge.source == node.id)
    for handle, target in sorted((edge.source_handle, flow.nodes[edge.target].name) for edge in leaving):
        targets.setdefault(handle, []).append(target)
    labels = {name: label for name, label in outputs if label and find_output(outputs, label) == name}
    wires = {labels.get(handle, handle): to[0] if len(to) == 1 else to for handle, to in targets.items() if to}
    return wires.get(OUTPUT) if list(targets) == [OUTPUT] and not labels else wires


def _filled(part: Json) -> Json:
    return {key: value for key, value in part.items() if value is not None and value != {}}


def _ordered(value: Any, first: Iterable[str] = ()) -> Any:
    """Postgres does not keep the order of keys."""
    if isinstance(value, dict):
        return {key: _ordered(value[key]) for key in [*first, *sorted(value)] if key in value}
    return [_ordered(member) for member in value] if isinstance(value, list) else value
