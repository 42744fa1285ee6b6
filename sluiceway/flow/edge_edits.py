"""Edits to a flow's edges. Each changes the working copy and returns the edge that it wrote or removed."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from sluiceway.errors import Conflict, NotFound
from sluiceway.flow.defaults import free_edge_id
from sluiceway.flow.kinds import INPUT, Handle
from sluiceway.flow.limits import check_counts
from sluiceway.flow.shape import END, START, Edge, Flow, Node, Wire
from sluiceway.infra.inputs import Faults, refuse

NO_SUCH_NODE = "is no node of this pipeline"


@dataclass(frozen=True)
class AddEdge:
    source: str
    target: str
    source_handle: str | None = None
    target_handle: str | None = None

    def apply(self, flow: Flow) -> Edge:
        source = flow.nodes.get(self.source)
        faults = output_faults(flow, source, self.source_handle) if source else _unknown(flow, "source", self.source)
        refuse(faults | self._target_faults(flow))
        wire = Wire(self.source, self.source_handle or flow.outputs(flow.nodes[self.source])[0].name, self.target)
        for edge in flow.edges.values():
            if edge.source == wire.source and edge.wire == wire:
                raise Conflict(f"This wire is already there, as the edge {edge.id}. Nothing changed.", edgeId=edge.id)
        return connect(flow, wire)

    def _target_faults(self, flow: Flow) -> Faults:
        if self.target not in flow.nodes:
            return _unknown(flow, "target", self.target)
        if self.target == START:
            return {"target": "is Start, which has no input"}
        if self.target_handle not in (None, INPUT):
            return {"targetHandle": f"is not the target's input, which is called {INPUT}"}
        return {}


@dataclass(frozen=True)
class DeleteEdge:
    edge_id: str

    def apply(self, flow: Flow) -> Edge:
        if self.edge_id not in flow.edges:
            raise NotFound("edge")
        return flow.edges.pop(self.edge_id)


def name_for_id(flow: Flow, given: str) -> str | None:
    """The fault, where a node's name was given in place of its id."""
    named = next((node for node in flow.nodes.values() if node.name == given), None)
    return f'"{given}" is a node\'s name; give its id, {named.id}' if named else None


def _unknown(flow: Flow, field: str, given: str) -> Faults:
    return {field: name_for_id(flow, given) or NO_SUCH_NODE}


def connect(flow: Flow, wire: Wire) -> Edge:
    check_counts(len(flow.nodes), len(flow.edges) + 1)
    edge = Edge.build(free_edge_id(flow.edges, wire), wire)
    flow.edges[edge.id] = edge
    return edge


def output_faults(
    flow: Flow, node: Node, handle: str | None, node_field: str = "source", handle_field: str = "sourceHandle"
) -> Faults:
    """Why no edge can leave the node by this handle. None stands for its only one."""
    outputs = flow.outputs(node)
    if not outputs:
        return {node_field: f"{node.mention} has no outputs, because {_why_no_outputs(flow, node)}"}
    if handle is None and len(outputs) > 1:
        return {handle_field: f"is needed, because {node.mention} offers a choice: {_listed(outputs)}"}
    if handle is not None and all(handle != output.name for output in outputs):
        return {handle_field: f"is no output of {node.mention}, which offers {_listed(outputs)}"}
    return {}


def _why_no_outputs(flow: Flow, node: Node) -> str:
    if node.id == END:
        return "it is End"
    if node.type not in flow.kinds:
        return f"its type, {node.type}, is no longer installed"
    return flow.kinds[node.type].why_no_outputs


def _listed(outputs: Sequence[Handle]) -> str:
    return ", ".join(f"{name} ({label})" if label else name for name, label in outputs)


def move_edges(flow: Flow, node_id: str, moves: Mapping[str, str | None]) -> None:
    """Carry the edges that leave a node to its new outputs. They keep their ids."""
    kept: set[Wire] = set()
    for edge in [edge for edge in flow.edges.values() if edge.source == node_id]:
        handle = moves.get(edge.source_handle, edge.source_handle)
        # An edge that was left on a missing handle can meet its double here.
        if handle is None or (wire := edge.wire._replace(source_handle=handle)) in kept:
            del flow.edges[edge.id]
        else:
            kept.add(wire)
            flow.edges[edge.id] = Edge.build(edge.id, wire, edge.stored)
