"""Several edits as one."""

import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

from sluiceway.errors import Conflict, Invalid, Limit, Refusal
from sluiceway.flow.edge_edits import AddEdge, DeleteEdge
from sluiceway.flow.limits import MAX_BATCH_SECONDS
from sluiceway.flow.node_edits import AddNode, DeleteNode, UpdateNode
from sluiceway.flow.shape import Edge, Flow, Node

SingleEdit = AddNode | UpdateNode | DeleteNode | AddEdge | DeleteEdge


@dataclass(frozen=True)
class Batch:
    edits: Sequence[SingleEdit]

    def apply(self, flow: Flow) -> list[Node | Edge]:
        """What each edit wrote or removed, in their order. After a refusal the working copy is of no use."""
        if not self.edits:
            raise Invalid({"edits": "cannot be empty"})
        saved = {*flow.nodes, *flow.edges}
        added: dict[str, str] = {}
        written: list[Node | Edge] = []
        deadline = time.thread_time() + MAX_BATCH_SECONDS
        for index, edit in enumerate(self.edits):
            if time.thread_time() > deadline:
                raise Limit(
                    f"These edits take more than {MAX_BATCH_SECONDS} s to apply. Send fewer, or use saveFlow.",
                    limit="flowEdits",
                )
            try:
                result = _with_ids(edit, flow, added).apply(flow)
            except Refusal as refusal:
                raise _located(refusal, index, edit, saved) from None
            if isinstance(result, Node) and result.id not in saved:
                added[result.name] = result.id
            written.append(result)
        return written


def _with_ids(edit: SingleEdit, flow: Flow, added: Mapping[str, str]) -> SingleEdit:
    """The caller cannot know the id of a node that an earlier edit adds, so its name stands for it."""

    def id_of(reference: str) -> str:
        return reference if reference in flow.nodes else added.get(reference, reference)

    if isinstance(edit, AddEdge):
        return replace(edit, source=id_of(edit.source), target=id_of(edit.target))
    if isinstance(edit, UpdateNode | DeleteNode):
        return replace(edit, node_id=id_of(edit.node_id))
    return edit


def _located(refusal: Refusal, index: int, edit: SingleEdit, saved: set[str]) -> Refusal:
    operation = type(edit).__name__
    path = f"edits.{index}.{operation[0].lower()}{operation[1:]}"
    if isinstance(refusal, Invalid):
        return Invalid({f"{path}.{field}": fault for field, fault in refusal.fields.items()}, editIndex=index)
    if isinstance(refusal, Conflict) and saved.isdisjoint(refusal.extensions.values()):
        # A conflict tells a retry that its work is done, and names an id. This one's was never saved.
        return Invalid({path: "repeats a name or a wire that an earlier edit of this list adds"}, editIndex=index)
    refusal.args = (f"{path}: {refusal}",)
    refusal.extensions["editIndex"] = index
    return refusal
