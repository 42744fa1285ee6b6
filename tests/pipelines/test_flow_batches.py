import pytest

from sluiceway.flow.limits import MAX_EDITS
from tests.flow.editor import FIRST_EDGE, open_editor

ADD_TAG = {"addNode": {"type": "Label", "name": "Tag"}}


@pytest.fixture
async def editor(api):
    return await open_editor(api)


async def test_a_list_of_edits_is_one_revision_and_later_ones_name_the_nodes_of_earlier_ones(editor):
    results = await editor.batch(
        {"deleteEdge": {"edgeId": FIRST_EDGE}},
        ADD_TAG,
        {"addNode": {"type": "Filter", "name": "Spare"}},
        {"addEdge": {"source": "start", "target": "Tag"}},
        {"addEdge": {"source": "Tag", "target": "end"}},
        {"updateNode": {"nodeId": "Tag", "params": {"tags": ["docs"]}}},
        {"deleteNode": {"nodeId": "Spare"}},
    )
    tag = results[5].node
    assert (results[0].node, results[0].edge.id, results[1].node.id) == (None, FIRST_EDGE, tag.id)
    assert (editor.pipeline.nodes[2:], tag.name, tag.params) == ([tag], "Tag", {"tags": ["docs"]})
    assert editor.wires == {("start", "output", tag.id), (tag.id, "output", "end")}
    assert (editor.pipeline.editRevision, editor.pipeline.valid) == (1, True)


async def test_one_refused_edit_undoes_the_list_and_is_pointed_out(editor):
    invalid = await editor.refused(editor.batch(ADD_TAG, {"addEdge": {"source": "Tag", "target": "Typo"}}))
    assert (list(invalid.fields), invalid.extensions.editIndex) == (["edits.1.addEdge.target"], 1)
    missing = await editor.refused(editor.batch(ADD_TAG, {"deleteEdge": {"edgeId": "none"}}))
    assert (missing.code, missing.extensions.editIndex) == ("NOT_FOUND", 1)
    repeated = await editor.refused(editor.batch({"addEdge": {"source": "start", "target": "end"}}))
    assert (repeated.code, repeated.extensions.edgeId) == ("CONFLICT", FIRST_EDGE)


async def test_a_name_given_twice_in_one_list_is_invalid_and_names_no_node_that_was_never_saved(editor):
    refusal = await editor.refused(editor.batch(ADD_TAG, ADD_TAG))
    assert (refusal.code, list(refusal.fields)) == ("INVALID", ["edits.1.addNode"])


async def test_each_edit_does_exactly_one_thing(editor):
    for edit in ({}, ADD_TAG | {"deleteEdge": {"edgeId": FIRST_EDGE}}):
        assert list((await editor.refused(editor.batch(ADD_TAG, edit))).fields) == ["edits.1"]
    assert list((await editor.refused(editor.batch())).fields) == ["edits"]


async def test_a_list_that_would_hold_the_lock_too_long_is_over_a_limit(editor, monkeypatch):
    monkeypatch.setattr("sluiceway.flow.batch.MAX_BATCH_SECONDS", 0)
    assert (await editor.refused(editor.batch(*[{"addNode": {"type": "Label"}}] * 100))).code == "LIMIT"


async def test_the_name_of_a_saved_node_is_answered_with_its_id(editor):
    label = await editor.add("Label", name="Tag")
    for edit in (editor.update("Tag", name="Other"), editor.wire("Tag", "end"), editor.wire("start", "Tag")):
        assert f'"Tag" is a node\'s name; give its id, {label.id}' in (await editor.refused(edit)).message


async def test_a_name_that_the_server_chose_also_stands_for_a_new_nodes_id(editor):
    added, wired = await editor.batch({"addNode": {"type": "Label"}}, {"addEdge": {"source": "Label", "target": "end"}})
    assert wired.edge.source == added.node.id


async def test_a_new_node_that_is_renamed_goes_by_its_new_name(editor):
    rename = {"updateNode": {"nodeId": "Tag", "name": "Mark"}}
    added, _, wired = await editor.batch(ADD_TAG, rename, {"addEdge": {"source": "Mark", "target": "end"}})
    assert wired.edge.source == added.node.id


async def test_a_list_that_is_too_long_is_not_read_past_the_limit(editor):
    refusal = await editor.refused(editor.batch(*[{"deleteEdge": {"edgeId": FIRST_EDGE}}] * MAX_EDITS, {}))
    assert refusal.extensions == {"code": "LIMIT", "limit": "flowEdits"}
