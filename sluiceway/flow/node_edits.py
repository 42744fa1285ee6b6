"""Edits to a flow's nodes. Each changes the working copy and returns the node that it wrote or removed."""

from dataclasses import dataclass

from models import Json
from sluiceway.errors import Conflict, Invalid, NotFound
from sluiceway.flow.defaults import free_name, free_node_id, free_position
from sluiceway.flow.edge_edits import connect, move_edges, name_for_id, output_faults
from sluiceway.flow.kinds import Revision, merge_params
from sluiceway.flow.limits import check_counts
from sluiceway.flow.shape import FIXED_TYPES, Edge, Flow, Node, Position, Wire
from sluiceway.infra.inputs import KEEP, Faults, Keep, name_faults, refuse, storable, storage_faults


@dataclass(frozen=True)
class AddNode:
    type: str
    name: str | None = None
    params: object = None
    position: Position | None = None
    splice_into: str | None = None
    splice_handle: str | None = None

    def apply(self, flow: Flow) -> Node:
        others = list(flow.nodes.values())
        # First, because a retry must learn the node's id even though the edge that it spliced into is gone.
        _claim_name(others, self.name)
        refuse(self._faults(flow))
        check_counts(len(flow.nodes) + 1, len(flow.edges))
        params = flow.kinds[self.type].revise({}, _as_json(self.params)).params
        name, position = _name(others, self.name, self.type), _position(others, self.position)
        node = Node.build(free_node_id(flow, self.type), self.type, name, params, position)
        flow.nodes[node.id] = node
        if self.splice_into is not None:
            self._splice(flow, node, flow.edges.pop(self.splice_into))
        return node

    def _faults(self, flow: Flow) -> Faults:
        faults = _look_faults(self.name, self.position)
        if self.type in flow.kinds:
            faults |= _params_faults(flow, self.type, self.params, {})
        elif self.type in FIXED_TYPES.values():
            faults["type"] = f"cannot be added: every flow has exactly one {self.type}"
        else:
            faults["type"] = f"is not a node type; the types are {', '.join(flow.kinds)}"
        if self.splice_into is None and self.splice_handle is not None:
            faults["spliceHandle"] = "has no meaning without spliceInto"
        if self.splice_into is not None and self.splice_into not in flow.edges:
            faults["spliceInto"] = "is no edge of this pipeline"
        return faults

    def _splice(self, flow: Flow, node: Node, edge: Edge) -> None:
        refuse(output_faults(flow, node, self.splice_handle, "spliceInto", "spliceHandle"))
        output = self.splice_handle or flow.outputs(node)[0].name
        connect(flow, Wire(edge.source, edge.source_handle, node.id))
        connect(flow, Wire(node.id, output, edge.target, edge.target_handle))


@dataclass(frozen=True)
class UpdateNode:
    """None clears a field, which leaves it as in a node that was added without it."""

    node_id: str
    name: str | Keep | None = KEEP
    params: object = KEEP
    position: Position | Keep | None = KEEP

    def apply(self, flow: Flow) -> Node:
        was = _find(flow, self.node_id)
        others = [node for node in flow.nodes.values() if node is not was]
        name = was.name if self.name is KEEP else self.name
        position = was.position if self.position is KEEP else self.position
        changes = {} if self.params is KEEP else dict.fromkeys(was.params) if self.params is None else self.params
        refuse(_look_faults(name, position) | _params_faults(flow, was.type, changes, was.params))
        _claim_name(others, name)
        params, moves = _revise(flow, was, _as_json(changes))
        name, position = _name(others, name, was.type), _position(others, position)
        node = flow.nodes[was.id] = Node.build(was.id, was.type, name, params, position, was.stored)
        if params != was.params and flow.outputs(was) != flow.outputs(node):
            move_edges(flow, node.id, moves)
        return node


@dataclass(frozen=True)
class DeleteNode:
    node_id: str

    def apply(self, flow: Flow) -> Node:
        node = _find(flow, self.node_id)
        if node.id in FIXED_TYPES:
            raise Invalid({"nodeId": f"cannot be deleted: every flow has exactly one {node.type}"})
        del flow.nodes[node.id]
        flow.edges = {id: edge for id, edge in flow.edges.items() if node.id not in (edge.source, edge.target)}
        return node


def _find(flow: Flow, id: str) -> Node:
    if id not in flow.nodes:
        refusal = NotFound("node")
        if fault := name_for_id(flow, id):
            refusal.args = (f"{fault}.",)
        raise refusal
    return flow.nodes[id]


def _claim_name(others: list[Node], name: str | None) -> None:
    for node in others:
        if node.name == name:
            raise Conflict(f"The name is taken by {node.mention}. Use that node, or another name.", nodeId=node.id)


def _name(others: list[Node], given: str | None, type: str) -> str:
    return given or free_name({node.name for node in others}, type)


def _position(others: list[Node], given: Position | None) -> Position:
    return given or free_position(node.position for node in others)


def _look_faults(name: str | None, position: Position | None) -> Faults:
    faults = {} if name is None else name_faults("name", name)
    return faults | storage_faults("position", position and position._asdict())


def _params_faults(flow: Flow, type: str, changes: object, stored: Json) -> Faults:
    """Only what cannot be stored or has no meaning. Wrong values land, and the review reports them."""
    if changes is None:
        return {}
    if not isinstance(changes, dict):
        return {"params": "must be a JSON object"}
    known = flow.kinds[type].param_names if type in flow.kinds else ()
    offer = f"its parameters are {', '.join(known)}" if known else "it takes none"
    if type not in flow.kinds and type not in FIXED_TYPES.values():
        offer = "that type is no longer installed"
    # Checked at the depth where they will lie, so that `saveFlow` takes back whatever lands here.
    unstorable = storage_faults("flow", {"nodes": [{"data": {"params": changes}}]})
    return {path.removeprefix("flow.nodes.0.data."): fault for path, fault in unstorable.items()} | {
        f"params.{storable(key)}": f"is not a parameter of {type}; {offer}"
        for key, value in changes.items()
        # A key that the type has dropped since can still be taken away.
        if key not in known and not (value is None and key in stored)
    }


def _as_json(params: object) -> Json:
    return params if isinstance(params, dict) else {}


def _revise(flow: Flow, node: Node, changes: Json) -> Revision:
    if changes and node.type in flow.kinds:
        return flow.kinds[node.type].revise(node.params, changes)
    return Revision(merge_params(node.params, changes))
