from sluiceway.flow.shape import stages
from tests.flow.documents import chain_of, edge, flow, node


def test_stages_follow_the_branches_in_their_order_and_meet_after_them():
    nodes = [node(id) for id in ("spare", "meet", "tenth", "second", "router")]
    edges = [edge("router", "tenth", "output_10"), edge("router", "second", "output_2"), edge("start", "router")]
    edges += [edge("meet", "end"), edge("second", "meet"), edge("tenth", "meet")]
    ids = [id for id, _ in stages(flow(nodes, edges))]
    assert ids == ["start", "router", "second", "tenth", "meet", "spare", "end"]


def test_the_longest_flow_needs_no_deep_stack():
    assert [id for id, _ in stages(chain_of(500))][-3:] == ["n496", "n497", "end"]
