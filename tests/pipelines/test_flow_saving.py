from itertools import islice, permutations

import pytest

from tests.flow.documents import chain, chain_of, edge, flow, node
from tests.flow.editor import mutation, open_editor
from tests.support.answers import Refused


@pytest.fixture
async def editor(api):
    return await open_editor(api)


async def test_an_editors_ids_and_keys_survive_the_save_and_later_edits(editor):
    document = chain(node("mine") | {"measured": {"width": 150}}) | {"viewport": {"x": 1, "y": 2, "zoom": 0.5}}
    document["nodes"][2]["data"]["colour"] = "red"
    document["edges"][0]["animated"] = True
    assert (await editor.save(document)).flow == document
    await editor.update("mine", name="Renamed")
    document["nodes"][2]["data"]["label"] = "Renamed"
    assert (await editor.read()).flow == document


async def test_what_an_editor_leaves_out_is_made_up(editor):
    router = {"id": "r", "data": {"type": "Router", "params": {"field": "key", "keywords": ["a"]}}}
    edges = [{"source": "start", "target": "r"}, {"source": "r", "target": "end"}]
    pipeline = await editor.save({"nodes": [{"id": "start"}, router, {"id": "end"}], "edges": edges})
    assert [node.name for node in pipeline.nodes] == ["Start", "Router", "End"]
    assert (pipeline.edges[1].id, pipeline.nodes[1].params.keywords) == ("reactflow__edge-routput_0-endinput", ["A"])
    assert pipeline.valid


@pytest.mark.parametrize(
    ("document", "fields"),
    [
        ([], ["flow"]),
        ({}, ["flow.nodes", "flow.edges"]),
        ({"nodes": [], "edges": []}, ["flow.nodes"]),
        (flow([7], [{"source": 1, "target": "end"}]), ["flow.nodes.2", "flow.edges.0.source"]),
        (flow([node("a") | {"position": {"x": "1", "y": 2}}], []), ["flow.nodes.2.position.x"]),
        (flow([node("a"), node("a")], []), ["flow.nodes.3.id", "flow.nodes.3.data.label"]),
        (flow([node("second", "Start")], []), ["flow.nodes.2.data.type"]),
        (flow([node("a") | {"type": "endNode"}, {"id": "b"}], []), ["flow.nodes.2.type", "flow.nodes.3.data.type"]),
        (flow([], [edge("gone", "end"), edge("start", "lost")]), ["flow.edges.0.source", "flow.edges.1.target"]),
        (flow([], [edge("start", "end"), edge("start", "end", "output") | {"id": "again"}]), ["flow.edges.1"]),
        (flow([node("a")], [edge("start", "a"), edge("a", "end") | {"id": "start>a"}]), ["flow.edges.1.id"]),
        (chain() | {"note": "a\0b"}, ["flow.note"]),
    ],
)
async def test_a_document_that_is_no_flow_is_refused_by_field(editor, document, fields):
    refusal = await editor.refused(editor.save(document))
    assert (refusal.code, list(refusal.fields)) == ("INVALID", fields)
    assert "_Node" not in refusal.message


async def test_a_type_or_a_parameter_that_is_gone_is_reported_and_can_be_removed(editor):
    await editor.save(chain(node("old", "Translate", to="fr"), node("tag", colour="red")))
    assert "not installed" in editor.node_errors["old", "root"]
    assert ("tag", "colour") in editor.node_errors
    assert (await editor.update("old", name="Moved")).params == {"to": "fr"}
    await editor.update("tag", params={"colour": None})
    await editor.delete("old")
    await editor.wire("start", "tag")
    assert editor.pipeline.valid


async def test_params_can_be_nested_only_as_deep_as_a_save_takes_back(editor):
    def nested(depth):
        return {"metadata": nested(depth - 1)} if depth else 1

    assert (await editor.refused(editor.add("Label", params=nested(29)))).code == "INVALID"
    await editor.add("Label", params=nested(28))
    assert (await editor.save(editor.pipeline.flow)).valid


async def test_the_flow_of_an_old_run_is_the_way_back(api, site):
    editor = await open_editor(api, site.page("/"))
    label = await editor.append("Label", {"tags": ["old"]})
    then = editor.pipeline.flow
    run = await api.run(editor.id)
    await editor.delete(label.id)
    inputs = (await api("query ($id: ID!) { run(id: $id) { inputs } }", id=run.id)).inputs
    assert (await editor.save(inputs.flow)).flow == then


async def test_the_limits_on_nodes_edges_and_size_hold_for_every_way_in(api, editor):
    async def is_over_a_limit(edit):
        with pytest.raises(Refused) as refusal:
            await edit
        return refusal.value.code == "LIMIT"

    full = chain_of(500)
    ids = [f"n{number}" for number in range(50)]
    full["edges"] = [edge(*pair) for pair in islice(permutations(ids, 2), 2000)]
    save = mutation("saveFlow", "editRevision valid", flow="JSON!", baseRevision="Int!")
    await api(save, pipelineId=editor.id, flow=full, baseRevision=0)
    assert await is_over_a_limit(editor.add("Label"))
    assert await is_over_a_limit(editor.wire("start", "end"))
    assert await is_over_a_limit(editor.update("n0", params={"metadata": {"note": "x" * 900_000}}))
    assert await is_over_a_limit(editor.save(chain_of(501), base=1))
    assert await is_over_a_limit(editor.save(full | {"edges": [*full["edges"], edge("start", "end")]}, base=1))
    assert await is_over_a_limit(editor.save(chain() | {"note": "x" * 1_000_000}, base=1))
