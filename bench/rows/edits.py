"""addEdge in a flow of 300 nodes, beside one of 3."""

import time
from itertools import pairwise
from statistics import median

from bench.report import figure, target
from bench.setup import Setup
from bench.stack import Stack, open_stack

_SELECTIONS = {
    "the edge": "edge { id }",
    "with its errors": "edge { id } pipeline { editRevision valid errors { nodes { nodeId message } pipeline } }",
}
_DELETE = "mutation($id: ID!, $edge: ID!) { deleteEdge(pipelineId: $id, edgeId: $edge) { edge { id } } }"


async def chain_of(stack: Stack, size: int) -> tuple[str, str]:
    """A pipeline with so many nodes in a row, and the last before End, which is not wired to it."""
    id = await stack.pipeline("http://127.0.0.1/")
    flow = await stack.api("query($id: ID!) { pipeline(id: $id) { edges { id source target } } }", id=id)
    last = next(edge for edge in flow["edges"] if edge["target"] == "end")
    names = [f"Filter {n}" for n in range(size - 3)]
    params = {"field": "title", "operator": "contains"}
    edits = [{"deleteEdge": {"edgeId": last["id"]}}]
    edits += [{"addNode": {"type": "Filter", "name": name, "params": params | {"value": name}}} for name in names]
    edits += [{"addEdge": {"source": a, "target": b}} for a, b in pairwise([last["source"], *names])]
    edited = await stack.api(
        "mutation($id: ID!, $edits: [FlowEdit!]!) { editFlow(pipelineId: $id, edits: $edits) "
        "{ results { node { id } } } }",
        id=id,
        edits=edits,
    )
    return id, edited["results"][len(names)]["node"]["id"] if names else last["source"]


async def measure(setup: Setup) -> None:
    async with open_stack() as stack:
        flows = [await chain_of(stack, size) for size in (3, 300)]
        for name, selection in _SELECTIONS.items():
            rounds = [[await _add_edge(stack, *flow, selection) for flow in flows] for _ in range(150)]
            small, large = map(median, zip(*rounds, strict=True))
            figure(f"{name}, 300 nodes", large, "ms", f"{small:.2f} ms at 3 nodes")
            target("300 nodes to 3", large / small, at_most=3)


async def _add_edge(stack: Stack, id: str, source: str, selection: str) -> float:
    add = f"mutation($id: ID!, $input: AddEdgeInput!) {{ addEdge(pipelineId: $id, input: $input) {{ {selection} }} }}"
    started = time.perf_counter()
    added = await stack.api(add, id=id, input={"source": source, "target": "end"})
    milliseconds = (time.perf_counter() - started) * 1000
    await stack.api(_DELETE, id=id, edge=added["edge"]["id"])
    return milliseconds
