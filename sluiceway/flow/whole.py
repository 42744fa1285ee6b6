"""Takes a whole React Flow document, from an editor or from an old run.

It is refused only where it is not a flow at all. A node of a type that is not installed, or with a parameter that its
type does not know, lands and is reported: an editor must be able to save a flow that already holds one.
"""

from collections.abc import Hashable, Iterable, Iterator
from dataclasses import dataclass
from typing import Annotated, Any

from pydantic import BaseModel, Field, StrictFloat

from models import Json
from sluiceway.flow.defaults import free_edge_id, free_name, free_position
from sluiceway.flow.edge_edits import NO_SUCH_NODE
from sluiceway.flow.limits import check_counts, check_size
from sluiceway.flow.shape import FIXED_TYPES, Flow, Node, Position, canvas_type, rest_of
from sluiceway.infra.inputs import MAX_NAME_LENGTH, Faults, model_faults, name_faults, refuse

_Word = Annotated[str, Field(min_length=1, max_length=MAX_NAME_LENGTH)]


class _Position(BaseModel):
    x: StrictFloat
    y: StrictFloat


class _Data(BaseModel):
    type: _Word | None = None
    label: str | None = None
    params: dict[str, Any] | None = None


class _Node(BaseModel):
    id: _Word
    type: str | None = None
    position: _Position | None = None
    data: _Data | None = None


class _Edge(BaseModel):
    id: Annotated[str, Field(min_length=1, max_length=1000)] | None = None
    source: str
    target: str
    source_handle: str | None = Field(default=None, alias="sourceHandle", max_length=MAX_NAME_LENGTH)
    target_handle: str | None = Field(default=None, alias="targetHandle", max_length=MAX_NAME_LENGTH)


class _Document(BaseModel):
    nodes: list[_Node]
    edges: list[_Edge]


@dataclass(frozen=True)
class SaveFlow:
    document: Any

    def apply(self, flow: Flow) -> None:
        # Pydantic's wording for a value that is no object names our own classes.
        faults = model_faults("flow", _Document, self.document)
        refuse({field: "must be a JSON object" if "dictionary" in fault else fault for field, fault in faults.items()})
        nodes, edges = self.document["nodes"], self.document["edges"]
        check_counts(len(nodes), len(edges))
        check_size(self.document)
        refuse(_node_faults(nodes))
        flow.rest = rest_of(self.document)
        flow.nodes = {node.id: node for node in _completed_nodes(flow, nodes)}
        read = [flow.read_edge(edge) for edge in _with_ids(flow, edges)]
        faults = _repeats("flow.edges.{}.id", (edge.id for edge in read), "id")
        faults |= _repeats("flow.edges.{}", (edge.wire for edge in read), "wire")
        for index, edge in enumerate(edges):
            dangling = [end for end in ("source", "target") if edge[end] not in flow.nodes]
            faults |= {f"flow.edges.{index}.{end}": NO_SUCH_NODE for end in dangling}
        refuse(faults)
        flow.edges = {edge.id: edge for edge in read}


def _data(node: Json, key: str) -> Any:
    return (node.get("data") or {}).get(key)


def _node_faults(nodes: list[Json]) -> Faults:
    ids = [node["id"] for node in nodes]
    faults = _repeats("flow.nodes.{}.id", ids, "id")
    faults |= _repeats("flow.nodes.{}.data.label", (_data(node, "label") for node in nodes), "name")
    if missing := [f"{type} with the id {id}" for id, type in FIXED_TYPES.items() if id not in ids]:
        faults["flow.nodes"] = f"must include {' and '.join(missing)}"
    for index, node in enumerate(nodes):
        faults |= {f"flow.nodes.{index}.{field}": fault for field, fault in _own_faults(node)}
    return faults


def _own_faults(node: Json) -> Iterator[tuple[str, str]]:
    id, type = node["id"], _data(node, "type")
    if id in FIXED_TYPES:
        if type not in (None, FIXED_TYPES[id]):
            yield "data.type", f"must be {FIXED_TYPES[id]} for the node with the id {id}"
        if _data(node, "params"):
            yield "data.params", f"must be empty: {FIXED_TYPES[id]} takes none"
    elif type in FIXED_TYPES.values():
        yield "data.type", f"cannot be added: every flow has exactly one {type}, with the id {type.lower()}"
    elif type is None:
        yield "data.type", "is required"
    if node.get("type") not in (None, canvas_type(id)):
        yield "type", f"must be {canvas_type(id)} for the node with the id {id}"
    if (label := _data(node, "label")) is not None:
        yield from name_faults("data.label", label).items()


def _repeats(field: str, values: Iterable[Hashable], what: str) -> Faults:
    first: dict[Hashable, int] = {}
    return {
        field.format(index): f"repeats the {what} of {field.format(first[value])}"
        for index, value in enumerate(values)
        if value is not None and first.setdefault(value, index) != index
    }


def _completed_nodes(flow: Flow, nodes: list[Json]) -> Iterator[Node]:
    names = {_data(node, "label") for node in nodes}
    positions = {node["id"]: Position(at["x"], at["y"]) for node in nodes if (at := node.get("position"))}
    for node in nodes:
        id, params = node["id"], _data(node, "params") or {}
        type = FIXED_TYPES.get(id) or _data(node, "type")
        names.add(name := _data(node, "label") or free_name(names, type))
        if id not in positions:
            positions[id] = free_position(positions.values())
        if type in flow.kinds:
            params = flow.kinds[type].revise(params, {}).params
        yield Node.build(id, type, name, params, positions[id], node)


def _with_ids(flow: Flow, edges: list[Json]) -> Iterator[Json]:
    taken = {edge["id"] for edge in edges if edge.get("id")}
    for edge in edges:
        id = edge.get("id") or free_edge_id(taken, flow.read_edge(edge | {"id": ""}).wire)
        taken.add(id)
        yield edge | {"id": id}
