import re
from itertools import combinations

import pytest

from sluiceway.flow.defaults import HEIGHT, WIDTH
from tests.flow.editor import FIRST_EDGE, LONG_PAGES, open_editor


@pytest.fixture
async def editor(api):
    return await open_editor(api)


async def test_a_new_pipeline_is_a_valid_flow_from_start_to_end(editor):
    pipeline = editor.pipeline
    assert [(node.id, node.type) for node in pipeline.flow.nodes] == [("start", "startNode"), ("end", "endNode")]
    assert [(edge.id, edge.targetHandle) for edge in pipeline.edges] == [(FIRST_EDGE, "input")]
    assert (pipeline.valid, pipeline.unwiredHandles) == (True, [])


async def test_start_and_end_can_be_moved_but_neither_added_nor_deleted(editor):
    for type in ("Start", "End"):
        assert "exactly one" in (await editor.refused(editor.add(type))).fields["type"]
        assert "exactly one" in (await editor.refused(editor.delete(type.lower()))).fields["nodeId"]
    assert (await editor.update("end", position={"x": 5, "y": 6.5})).position == {"x": 5, "y": 6.5}
    assert list((await editor.refused(editor.update("end", params={"saveToKb": True}))).fields) == ["params.saveToKb"]


async def test_the_server_makes_up_ids_and_names_and_stores_nodes_for_react_flow(editor):
    first, second = await editor.add("Filter", params=LONG_PAGES), await editor.add("Filter")
    assert re.fullmatch("Filter-[0-9a-f]{5}", first.id)
    assert (first.name, second.name) == ("Filter", "Filter 2")
    assert editor.pipeline.flow.nodes[2] == {
        "id": first.id,
        "type": "pipelineNode",
        "position": first.position,
        "data": {"id": first.id, "type": "Filter", "label": "Filter", "params": LONG_PAGES},
    }


async def test_a_node_without_a_position_covers_no_other(editor):
    await editor.add("Label", position={"x": 130.5, "y": 290})
    await editor.add("Label", position={"x": -1e300, "y": 1e300})
    await editor.batch(*[{"addNode": {"type": "Label"}}] * 9)
    for one, other in combinations((node.position for node in editor.pipeline.nodes), 2):
        assert abs(one.x - other.x) >= WIDTH or abs(one.y - other.y) >= HEIGHT


async def test_a_taken_name_names_the_node_that_has_it_even_on_a_stale_retry(editor):
    node = await editor.add("Label", name="Tag", spliceInto=FIRST_EDGE, base=0)
    other = await editor.add("Label")
    for edit in (editor.add("Label", name="Tag", spliceInto=FIRST_EDGE, base=0), editor.update(other.id, name="Tag")):
        refusal = await editor.refused(edit)
        assert (refusal.code, refusal.extensions["nodeId"]) == ("CONFLICT", node.id)
    assert (await editor.update(node.id, name="Tag")).name == "Tag"


async def test_what_has_no_meaning_or_cannot_be_stored_is_refused_all_at_once(editor):
    assert "Filter, Router, Replace, Label" in (await editor.refused(editor.add("Sieve"))).fields["type"]
    refusal = await editor.refused(editor.add("Filter", name=" ", params={"colour": 1, "value": "a\0", "feld": None}))
    assert (refusal.code, set(refusal.fields)) == ("INVALID", {"name", "params.colour", "params.feld", "params.value"})
    assert "field, operator, value, negate" in refusal.fields["params.colour"]
    assert list((await editor.refused(editor.add("Filter", params=[1]))).fields) == ["params"]
    assert list((await editor.refused(editor.add("Filter", name="n" * 201))).fields) == ["name"]


async def test_missing_and_wrong_values_land_and_are_reported_until_they_are_mended(editor):
    node = await editor.add("Filter", params={"field": "colour", "negate": "yes"})
    assert node.params == {"field": "colour", "negate": "yes"}
    assert set(editor.node_errors) == {(node.id, param) for param in ("field", "operator", "value", "negate")}
    assert not editor.pipeline.valid
    await editor.update(node.id, params={"field": "title", "negate": None})
    updated = await editor.update(node.id, params={"operator": "equals", "value": "Home"})
    assert updated.params == {"field": "title", "operator": "equals", "value": "Home"}
    assert editor.pipeline.valid


async def test_an_update_keeps_what_is_left_out_and_clears_what_is_null(editor):
    node = await editor.add("Label", name="Tag", params={"tags": ["a"]}, position={"x": 0, "y": 0})
    assert await editor.update(node.id) == node
    cleared = await editor.update(node.id, name=None, params=None, position=None)
    assert (cleared.name, cleared.params, cleared.position) == ("Label", {}, {"x": 0, "y": HEIGHT})


async def test_deleting_a_node_deletes_its_edges(editor):
    node = await editor.append("Label")
    assert await editor.delete(node.id) == node
    assert editor.pipeline.edges == []
    for edit in (editor.delete(node.id), editor.update(node.id, name="Gone")):
        assert (await editor.refused(edit)).code == "NOT_FOUND"


async def test_a_node_is_spliced_into_an_edge_in_one_revision(editor):
    node = await editor.add("Filter", params=LONG_PAGES, spliceInto=FIRST_EDGE)
    assert editor.wires == {("start", "output", node.id), (node.id, "output", "end")}
    assert (editor.pipeline.valid, editor.pipeline.editRevision) == (True, 1)
    assert list((await editor.refused(editor.add("Label", spliceInto=FIRST_EDGE))).fields) == ["spliceInto"]
    assert list((await editor.refused(editor.add("Label", spliceHandle="output"))).fields) == ["spliceHandle"]


async def test_a_spliced_router_must_say_which_branch_carries_on(editor):
    params = {"field": "title", "keywords": ["a", "b"]}
    assert "output_1 (B)" in (await editor.refused(editor.append("Router", params))).fields["spliceHandle"]
    assert "no keywords" in (await editor.refused(editor.append("Router"))).fields["spliceInto"]
    router = await editor.append("Router", params, spliceHandle="output_1")
    assert editor.wires == {("start", "output", router.id), (router.id, "output_1", "end")}


async def test_a_viewer_may_not_edit_and_a_stranger_finds_nothing(stack, api, editor):
    viewer = await stack.sign_in()
    editor.api = viewer
    with pytest.raises(AssertionError, match="NOT_FOUND"):
        await editor.add("Label")
    invite = (
        "mutation ($id: ID!, $email: String!) { setMember(workspaceId: $id, email: $email, role: VIEWER) { role } }"
    )
    await api(invite, id=api.workspace_id, email=viewer.email)
    assert (await editor.refused(editor.add("Label"))).code == "FORBIDDEN"
