import pytest

from tests.flow.editor import open_editor
from tests.nodes import plugin

NODE_TYPES = "{ nodeTypes { name description paramsSchema hasEffects } }"


@pytest.fixture
def shouting(tmp_path, monkeypatch):
    with plugin.installed(tmp_path, monkeypatch):
        yield


async def test_each_type_publishes_its_described_params(api):
    types = await api(NODE_TYPES)
    assert {type.name: list(type.paramsSchema.properties) for type in types} == {
        "Filter": ["field", "operator", "value", "negate"],
        "Router": ["field", "keywords", "defaultKeywordIndex"],
        "Replace": ["pattern", "replacement"],
        "Label": ["tags", "metadata", "folderId"],
        "Llm": ["connectorId", "prompt", "system", "into", "schema", "maxFieldLength", "options"],
        "Http": ["connectorId", "body", "take"],
    }
    assert all(param["description"] for type in types for param in type.paramsSchema.properties.values())


async def test_plug_ins_are_found_by_entry_point_and_bad_ones_are_left_out(api, shouting):
    types = {type.name: type for type in await api(NODE_TYPES)}
    assert set(types) == {"Filter", "Router", "Replace", "Label", "Llm", "Http", "Shout", "Post", "Ask"}
    assert (types["Shout"].description, types["Post"].hasEffects) == ("Upper-cases the title.", True)
    assert "operator" in types["Filter"].paramsSchema.properties


async def test_a_plug_in_that_trips_over_its_params_leaves_the_node_editable(api, shouting):
    editor = await open_editor(api)
    node = await editor.add("Ask", params={"marks": "many"})
    assert "TypeError" in editor.node_errors[node.id, "root"]
    assert len((await editor.update(node.id, params={"marks": 3})).outputHandles) == 3


async def test_a_worker_runs_a_plug_in_and_its_failure_fails_one_document(own_stack, site, shouting):
    stack = await own_stack()
    stack.launch("worker")
    api = await stack.sign_in()
    editor = await open_editor(api, [site.page("/a", title="Hello"), site.page("/b", title="Crash")])
    await editor.append("Shout", {"marks": 2})
    run = await api.run(editor.id)
    assert run.status == "SUCCEEDED"
    assert [(stage.passed, stage.failed) for stage in run.stageSummary] == [(2, 0), (1, 1), (1, 0)]
    assert [document.title for document in await api.documents()] == ["HELLO!!"]
