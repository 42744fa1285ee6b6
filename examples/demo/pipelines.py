"""The demo's pipelines, made through the public API."""

from cli.client import Client, Json

_CREATE_CONNECTOR = "mutation ($input: CreateConnectorInput!) { createConnector(input: $input) { id } }"
_CREATE_PIPELINE = "mutation ($input: CreatePipelineInput!) { createPipeline(input: $input) { id } }"
_EDIT_FLOW = "mutation ($id: ID!, $edits: [FlowEdit!]!) { editFlow(pipelineId: $id, edits: $edits) { __typename } }"
_RUN = "mutation ($id: ID!) { runPipeline(id: $id) { id } }"


def create_pipelines(client: Client, site: str) -> None:
    workspace_id = client("{ viewer { workspaces { id } } }")["workspaces"][0]["id"]

    def create(name: str, path: str, cron: str, edits: list[Json]) -> None:
        place = {"workspaceId": workspace_id, "name": name}
        connector = client(_CREATE_CONNECTOR, input=place | {"type": "WEB", "config": {"urls": [site + path]}})
        settings = {"connectorId": connector["id"], "scheduleCron": cron, "saveToKb": True}
        pipeline = client(_CREATE_PIPELINE, input=place | settings)
        if edits:
            client(_EDIT_FLOW, id=pipeline["id"], edits=edits)
        client(_RUN, id=pipeline["id"])

    create("River watch", "/river/", "* * * * *", _routing())
    create("Lock keeper's handbook", "/handbook/", "0 * * * *", [])


def _routing() -> list[Json]:
    """Gauges that read high are tagged and saved, notices are saved, and the rest is dropped."""
    return [
        {"deleteEdge": {"edgeId": "reactflow__edge-startoutput-endinput"}},
        _node("Router", "By section", 270, 0, field="key", keywords=["/gauges/", "/notices/"]),
        _node("Filter", "High water", 560, -110, field="markdown", operator="contains", value="above normal"),
        _node("Label", "Flood watch", 830, -110, tags=["flood-watch"]),
        _node("Label", "Notice", 695, 130, tags=["notice"]),
        {"updateNode": {"nodeId": "end", "position": {"x": 1110, "y": 0}}},
        _wire("start", "By section"),
        _wire("By section", "High water", "output_0"),
        _wire("By section", "Notice", "output_1"),
        _wire("High water", "Flood watch"),
        _wire("Flood watch", "end"),
        _wire("Notice", "end"),
    ]


def _node(type: str, name: str, x: int, y: int, **params: object) -> Json:
    return {"addNode": {"type": type, "name": name, "position": {"x": x, "y": y}, "params": params}}


def _wire(source: str, target: str, handle: str | None = None) -> Json:
    return {"addEdge": {"source": source, "sourceHandle": handle, "target": target}}
