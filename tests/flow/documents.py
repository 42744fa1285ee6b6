"""React Flow documents, as an editor would send them."""

from itertools import pairwise


def node(id, type="Label", **params):
    data = {"id": id, "type": type, "label": id, "params": params}
    return {"id": id, "type": "pipelineNode", "position": {"x": 0, "y": 300}, "data": data}


def edge(source, target, handle=None):
    return {"id": f"{source}>{target}", "source": source, "target": target, "sourceHandle": handle}


def flow(nodes, edges):
    ends = [node(type.lower(), type) | {"type": f"{type.lower()}Node"} for type in ("Start", "End")]
    return {"nodes": [*ends, *nodes], "edges": list(edges)}


def chain(*nodes):
    """Start, these nodes and End in a row."""
    ids = ["start", *(each["id"] for each in nodes), "end"]
    return flow(nodes, [edge(*pair) for pair in pairwise(ids)])


def chain_of(size):
    return chain(*(node(f"n{number}", tags=[f"tag {number}"]) for number in range(size - 2)))
