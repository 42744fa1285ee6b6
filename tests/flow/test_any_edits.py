"""Whatever edits come, in whatever order, the flow stays whole and its review stays right."""

import copy
from graphlib import CycleError, TopologicalSorter

from hypothesis import HealthCheck, seed, settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, invariant, rule

from sluiceway.errors import Refusal
from sluiceway.flow.batch import Batch
from sluiceway.flow.edge_edits import AddEdge, DeleteEdge
from sluiceway.flow.node_edits import AddNode, DeleteNode, UpdateNode
from sluiceway.flow.review import Review
from sluiceway.flow.shape import Flow, new_flow, stages
from sluiceway.flow.whole import SaveFlow
from sluiceway.nodes.registry import node_types

NAMES = st.sampled_from([None, None, "A", "B"])
HANDLES = st.sampled_from([None, None, "output_0", "output_1", "output_2"])
KEYWORDS = st.lists(st.sampled_from("abc"), min_size=1, max_size=3, unique=True) | st.sampled_from(
    [[], ["a", "A"], "a"]
)
PARAMS = {
    "Label": st.sampled_from([{}, {"tags": ["x"]}, {"tags": ["y"]}, {"tags": 5}, {"colour": 1}]),
    "Router": st.fixed_dictionaries({"field": st.just("key"), "keywords": KEYWORDS}),
}


def outputs_of(node):
    if node["data"]["type"] != "Router":
        return [] if node["id"] == "end" else ["output"]
    keywords = node["data"]["params"].get("keywords")
    return [f"output_{index}" for index in range(len(keywords))] if isinstance(keywords, list) else []


def has_right_params(node):
    params = node["data"]["params"]
    if node["data"]["type"] != "Router":
        return params.get("tags") != 5
    keywords = params.get("keywords")
    return isinstance(keywords, list) and 0 < len(keywords) == len(set(keywords))


def can_run(flow):
    """The definition of a valid flow, with none of the review's code."""
    nodes, edges = {node["id"]: node for node in flow["nodes"]}, flow["edges"]
    try:
        TopologicalSorter({id: [e["source"] for e in edges if e["target"] == id] for id in nodes}).prepare()
    except CycleError:
        return False
    reached = {"start"}
    for _ in nodes:
        reached |= {edge["target"] for edge in edges if edge["source"] in reached}
    return (
        "end" in reached
        and all(map(has_right_params, nodes.values()))
        and all(edge["sourceHandle"] in outputs_of(nodes[edge["source"]]) for edge in edges)
        and len({(edge["source"], edge["sourceHandle"]) for edge in edges}) == len(edges)
    )


class Editing(RuleBasedStateMachine):
    def __init__(self):
        super().__init__()
        self.flow = new_flow()
        self.history = [self.flow]

    def apply(self, edit):
        before = copy.deepcopy(self.flow)
        working = Flow(self.flow, node_types())
        try:
            edit.apply(working)
        except Refusal:
            return False
        finally:
            assert self.flow == before
        self.flow = working.to_json()
        self.history.append(self.flow)
        return True

    def draw_edit(self, data):
        types = {node["id"]: node["data"]["type"] for node in self.flow["nodes"]}
        nodes = st.sampled_from([*reversed(types), "A"])
        edges = st.sampled_from([*(edge["id"] for edge in self.flow["edges"]), "gone"])
        match data.draw(st.sampled_from(["add", "splice", "update", "wire", "wire", "delete", "cut"])):
            case "add" | "splice" as how:
                type = data.draw(st.sampled_from(list(PARAMS)))
                splice = (data.draw(edges), data.draw(HANDLES)) if how == "splice" else ()
                return AddNode(type, data.draw(NAMES), data.draw(PARAMS[type]), None, *splice)
            case "update":
                id = data.draw(nodes)
                return UpdateNode(id, data.draw(NAMES), data.draw(PARAMS.get(types.get(id), st.just({}))))
            case "wire":
                return AddEdge(data.draw(nodes), data.draw(nodes), data.draw(HANDLES))
            case "delete":
                return DeleteNode(data.draw(nodes))
        return DeleteEdge(data.draw(edges))

    @rule(data=st.data())
    def edit(self, data):
        self.apply(self.draw_edit(data))

    @rule(data=st.data(), size=st.integers(1, 3))
    def edit_in_a_batch(self, data, size):
        self.apply(Batch([self.draw_edit(data) for _ in range(size)]))

    @rule(data=st.data())
    def save_a_recent_flow(self, data):
        old = data.draw(st.sampled_from(self.history[-2:]))
        assert not self.apply(SaveFlow(old | {"nodes": old["nodes"] * 2}))
        assert self.apply(SaveFlow(old))
        assert self.flow == old

    @invariant()
    def ids_names_and_wires_are_unique(self):
        nodes, edges = self.flow["nodes"], self.flow["edges"]
        assert len({node["id"] for node in nodes}) == len({node["data"]["label"] for node in nodes}) == len(nodes)
        wires = {(edge["source"], edge["sourceHandle"], edge["target"]) for edge in edges}
        assert len({edge["id"] for edge in edges}) == len(wires) == len(edges)

    @invariant()
    def no_edge_dangles(self):
        ids = {node["id"] for node in self.flow["nodes"]}
        assert {"start", "end"} <= ids
        assert all({edge["source"], edge["target"]} <= ids for edge in self.flow["edges"])

    @invariant()
    def the_review_agrees_with_the_definition(self):
        assert Review(Flow(self.flow, node_types())).errors((), {}).empty == can_run(self.flow)

    @invariant()
    def each_node_is_one_stage_between_start_and_end(self):
        ids = [id for id, _ in stages(self.flow)]
        assert (ids[0], ids[-1]) == ("start", "end")
        assert sorted(ids) == sorted(node["id"] for node in self.flow["nodes"])


TestEditing = seed(4)(Editing).TestCase
TestEditing.settings = settings(
    max_examples=40, stateful_step_count=40, deadline=None, database=None, suppress_health_check=list(HealthCheck)
)
