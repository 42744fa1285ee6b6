import pytest

from tests.flow import documents
from tests.flow.editor import FIRST_EDGE, open_editor


@pytest.fixture
async def editor(api):
    return await open_editor(api)


async def test_source_and_target_are_enough_and_no_node_moves(editor):
    router = await editor.router("only")
    nodes = editor.pipeline.nodes
    edge = await editor.wire(router.id, "end")
    assert edge == {
        "id": f"reactflow__edge-{router.id}output_0-endinput",
        "source": router.id,
        "sourceHandle": "output_0",
        "target": "end",
        "targetHandle": "input",
    }
    assert editor.pipeline.nodes == nodes
    assert edge in (await editor.read()).edges


async def test_a_wire_that_cannot_be_is_refused_by_field(editor):
    await editor.save(documents.chain(documents.node("old", "Translate")))
    choice, empty = (await editor.router("a", "b")).id, (await editor.router()).id
    handles = "output_0 (A), output_1 (B)"
    for source, target, more, expected in [
        ("nope", "nor", {}, {"source": "no node", "target": "no node"}),
        (choice, "end", {}, {"sourceHandle": handles}),
        (
            choice,
            "end",
            {"sourceHandle": "output", "targetHandle": "in"},
            {"sourceHandle": handles, "targetHandle": ""},
        ),
        ("start", choice, {"sourceHandle": ""}, {"sourceHandle": "offers output"}),
        ("end", "start", {}, {"source": "it is End", "target": "Start"}),
        (empty, "end", {}, {"source": "router with no keywords"}),
        ("old", choice, {}, {"source": "Translate, is no longer installed"}),
    ]:
        refusal = await editor.refused(editor.wire(source, target, **more))
        assert (refusal.code, set(refusal.fields)) == ("INVALID", set(expected))
        assert all(words in refusal.fields[field] for field, words in expected.items())


@pytest.mark.parametrize("key", ["id", "colour"])
async def test_an_unknown_key_is_refused_with_its_name(editor, key):
    refusal = await editor.refused(editor.wire("start", "end", **{key: "mine"}))
    assert refusal.code == "INVALID"
    assert f"'{key}'" in refusal.message


@pytest.mark.parametrize("null_handles", [False, True])
async def test_a_repeated_wire_names_the_edge_that_is_there_before_the_revision_is_checked(editor, null_handles):
    await (editor.save(documents.chain()) if null_handles else editor.add("Label"))
    [edge] = editor.pipeline.edges
    assert (edge.sourceHandle, edge.targetHandle) == ("output", "input")
    for handles in ({}, {"sourceHandle": "output", "targetHandle": "input"}):
        refusal = await editor.refused(editor.wire("start", "end", base=0, **handles))
        assert (refusal.code, refusal.extensions["edgeId"]) == ("CONFLICT", edge.id)


async def test_deleting_an_edge_twice_is_not_found(editor):
    assert (await editor.cut(FIRST_EDGE)).target == "end"
    assert (await editor.refused(editor.cut(FIRST_EDGE))).code == "NOT_FOUND"
