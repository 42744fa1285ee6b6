import pytest

from tests.flow.editor import FIRST_EDGE, PIPELINE, open_editor
from tests.support.subscriptions import TRANSPORTS

CHANGED = f"subscription ($id: ID!) {{ pipelineChanged(id: $id) {{ {PIPELINE} }} }}"
LIST_CHANGED = "subscription ($id: ID!) { pipelinesChanged(workspaceId: $id) { pipelineId kind } }"
DELETE = "mutation ($id: ID!) { deletePipeline(id: $id) }"


@pytest.mark.parametrize("transport", TRANSPORTS)
async def test_an_open_editor_gets_the_pipeline_then_each_edit_until_it_is_deleted(api, transport):
    editor = await open_editor(api)
    async with api.subscribe(CHANGED, transport, id=editor.id) as pushed:
        assert await pushed.next() == editor.pipeline
        await editor.add("Filter")
        assert await pushed.next() == editor.pipeline
        await editor.refused(editor.add("Sieve"))
        await editor.cut(FIRST_EDGE)
        assert await pushed.next() == editor.pipeline
        await api(DELETE, id=editor.id)
        assert await pushed.rest() == []


async def test_a_list_learns_which_pipeline_was_created_changed_or_deleted(stack, api):
    await open_editor(api)
    async with api.subscribe(LIST_CHANGED, id=api.workspace_id) as changes:
        assert await changes.next() == {"pipelineId": None, "kind": "READY"}
        await open_editor(await stack.sign_in())
        editor = await open_editor(api)
        assert await changes.next() == {"pipelineId": editor.id, "kind": "CREATED"}
        await editor.add("Label")
        assert await changes.next() == {"pipelineId": editor.id, "kind": "CHANGED"}
        await api(DELETE, id=editor.id)
        assert await changes.next() == {"pipelineId": editor.id, "kind": "DELETED"}


async def test_a_stranger_can_follow_neither(stack, api):
    editor, stranger = await open_editor(api), await stack.sign_in()
    for query, id in [(CHANGED, editor.id), (LIST_CHANGED, api.workspace_id)]:
        async with stranger.subscribe(query, id=id) as pushed:
            assert (await pushed.refused()).code == "NOT_FOUND"
