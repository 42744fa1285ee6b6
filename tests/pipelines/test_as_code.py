import asyncio
from copy import deepcopy

import pytest

from tests.flow.documents import chain, node
from tests.flow.editor import open_editor
from tests.support.answers import encode, plain

APPLY = """mutation ($in: ID!, $definition: JSON!, $id: ID, $base: String, $dryRun: Boolean! = false) {
    applyPipeline(workspaceId: $in, definition: $definition, pipelineId: $id, base: $base, dryRun: $dryRun) {
        changed before after notes base pipelineId
    }
}"""
EXPORT = "query ($id: ID!) { exportPipeline(id: $id) }"
EDIT = (
    "mutation ($id: ID!, $edits: [FlowEdit!]!) { editFlow(pipelineId: $id, edits: $edits) { results { node { id } } } }"
)
DOCS = {
    "name": "Docs",
    "connector": {"name": "Site", "type": "WEB", "config": {"urls": ["http://127.0.0.1:1/"]}},
    "config": {"maxPages": 5},
    "saveToKb": True,
    "folder": "Docs/Guides",
    "schedule": {"cron": "0 3 1 1 *", "timezone": "Europe/Paris"},
    "services": {"Hook": {"type": "HTTP", "config": {"url": "http://127.0.0.1:1/hook"}}},
    "flow": {
        "Start": {"next": "Sort"},
        "Sort": {
            "type": "Router",
            "params": {"field": "key", "keywords": ["API", "BLOG"]},
            "next": {"API": "Tag", "BLOG": "Post"},
        },
        "Tag": {"type": "Label", "params": {"metadata": {"rank": 1}, "folder": ["Docs", "In/Out"]}, "next": "End"},
        "Post": {"type": "Http", "params": {"connector": "Hook"}, "next": "End"},
    },
}


def changed(**changes):
    """DOCS with other values, at paths that have __ between their keys."""
    definition = deepcopy(DOCS)
    for path, value in changes.items():
        *above, key = path.split("__")
        part = definition
        for step in above:
            part = part[step]
        part[key] = value
    return definition


def apply(api, definition, **options):
    return api(APPLY, definition=definition, **{"in": api.workspace_id} | options)


def refused(api, definition, **options):
    return api.refused(APPLY, definition=definition, **{"in": api.workspace_id} | options)


def everything(api):
    query = """query ($id: ID!) { workspace(id: $id) {
        connectors { id name config secretOrigins } folders { id name }
        pipelines { items { id name config editRevision valid flow nodes { id name position { x y } } } }
    } }"""
    return api(query, id=api.workspace_id)


async def test_applying_twice_changes_nothing_and_the_export_fits_another_workspace(api, stack):
    first = await apply(api, DOCS)
    state = await everything(api)
    exported = await api(EXPORT, id=first.pipelineId)
    assert (first.before, first.after, exported, state.pipelines.items[0].valid) == (None, DOCS, DOCS, True)
    assert not (await apply(api, DOCS)).changed
    assert await everything(api) == state
    assert (await apply(await stack.sign_in(), exported)).after == DOCS


async def test_a_name_and_a_connector_are_enough(api):
    least = {"name": "Docs", "connector": {"type": "WEB", "config": DOCS["connector"]["config"]}, "config": None}
    after = (await apply(api, least)).after
    assert (after.connector.name, after.flow) == ("Docs", {"Start": {"next": "End"}})


async def test_a_dry_run_gives_the_same_answer_and_keeps_nothing(api):
    for definition in (
        DOCS,
        changed(connector__config={"urls": ["http://127.0.0.1:2/"]}, folder="New", flow=None, services=None),
    ):
        state = await everything(api)
        trial = await apply(api, definition, dryRun=True)
        assert await everything(api) == state
        real = await apply(api, definition, base=trial.base)
        assert (real.changed, real.before, real.after, real.notes) == (True, trial.before, trial.after, trial.notes)


async def test_what_changed_after_the_dry_run_is_not_overwritten(api):
    await apply(api, DOCS)
    trial = await apply(api, changed(saveToKb=False), dryRun=True)
    await apply(api, changed(config={"maxPages": 6}))
    assert (await refused(api, changed(saveToKb=False), base=trial.base)).code == "CONFLICT"


async def test_applying_one_new_definition_at_once_makes_one_of_everything(api):
    results = await asyncio.gather(*(apply(api, DOCS) for _ in range(4)))
    state = await everything(api)
    assert (sum(result.changed for result in results), len(state.pipelines.items), len(state.connectors)) == (1, 1, 2)


async def test_nodes_keep_their_ids_and_places_even_when_renamed(api):
    await apply(api, DOCS)
    [was] = (await everything(api)).pipelines.items
    definition = changed(flow__Sort__next={"api": "Mark", "output_1": "Post"}, flow__Sort__params__field="title")
    definition["flow"]["Mark"] = definition["flow"].pop("Tag")
    await apply(api, definition)
    [now] = (await everything(api)).pipelines.items
    assert [(node.id, node.position) for node in now.nodes] == [(node.id, node.position) for node in was.nodes]
    assert ("Mark" in [node.name for node in now.nodes], now.flow.edges) == (True, was.flow.edges)


async def test_an_edge_stored_with_a_null_handle_keeps_its_keyword_when_another_is_added(api):
    editor = await open_editor(api)
    await editor.save(chain(node("Sort", "Router", field="key", keywords=["A"])))
    definition = plain(await api(EXPORT, id=editor.id))
    definition["flow"]["Sort"]["params"]["keywords"].append("B")
    definition["flow"]["Sort"]["next"]["B"] = "end"
    assert (await apply(api, definition)).after == definition
    assert (await editor.read()).valid


async def test_true_in_place_of_one_is_a_change(api):
    await apply(api, DOCS)
    result = await apply(api, changed(flow__Tag__params__metadata={"rank": True}))
    assert result.changed
    assert (await api(EXPORT, id=result.pipelineId)).flow.Tag.params.metadata.rank is True


async def test_an_unfinished_flow_is_exported_as_it_is_and_applies_unchanged(api):
    pipeline = await api.pipeline()
    await api.connector()  # A second that is called Web.
    edits = [
        {"updateNode": {"nodeId": "end", "name": "Done"}},
        {"updateNode": {"nodeId": "start", "name": "End"}},
        {"addNode": {"type": "Router", "name": "Start", "params": {"keywords": ["a", "a", "output_0"]}}},
        {"addNode": {"type": "Label", "name": "v1.2", "params": {"folderId": pipeline.id}}},
        {"addEdge": {"source": "start", "target": "Start"}},
        *({"addEdge": {"source": "Start", "sourceHandle": f"output_{n}", "target": "v1.2"}} for n in range(3)),
        {"addEdge": {"source": "v1.2", "target": "Start"}},
    ]
    await api(EDIT, id=pipeline.id, edits=edits)
    state = await everything(api)
    assert not (await apply(api, await api(EXPORT, id=pipeline.id))).changed
    assert await everything(api) == state


async def test_secrets_are_never_exported_and_outlive_a_change(api):
    secrets = {"headers": {"Authorization": "hunter2"}}
    await api.connector(name="Site", config=DOCS["connector"]["config"], secrets=secrets)
    result = await apply(api, changed(connector__config={"urls": ["http://127.0.0.1:2/"]}))
    assert "hunter2" not in encode([result, await api(EXPORT, id=result.pipelineId)])
    assert "Its config was" in result.notes[0]
    assert "not sent to http://127.0.0.1:2" in result.notes[1]
    assert (await everything(api)).connectors[0].secretOrigins == ["http://127.0.0.1:1"]


async def test_pipelines_of_one_name_are_told_apart_by_id_which_also_renames(api):
    first, second = await api.pipeline(), await api.pipeline()
    definition = plain(await api(EXPORT, id=second.id))
    assert first.id in (await refused(api, definition)).fields.name
    await apply(api, definition | {"name": "Other"}, id=second.id)
    assert {each.id: each.name for each in (await everything(api)).pipelines.items} == {
        first.id: "Docs",
        second.id: "Other",
    }


async def test_a_pipeline_of_another_workspace_is_not_found(api):
    other = await api('mutation { createWorkspace(name: "Other") { id } }')
    pipeline = await api.pipeline(workspaceId=other.id)
    assert (await refused(api, DOCS, id=pipeline.id)).code == "NOT_FOUND"


async def test_the_notes_name_what_is_not_wired(api):
    notes = (await apply(api, changed(flow__Sort__next={"API": "Tag"}))).notes
    assert 'Nothing leads to "Post", so it never runs.' in notes
    assert any('"Sort" by BLOG' in note for note in notes)


FAULTS = [
    ({"saveToKB": True}, "saveToKB", "saveToKb"),
    ({"name": " "}, "name", "empty"),
    ({"connector": "Site"}, "connector", "type, config, name"),
    ({"connector__secrets": {"headers": {}}}, "connector.secrets", "updateConnector"),
    ({"connector__name": "Other"}, "connector.name", "keeps its connector"),
    ({"connector__type": "HTTP"}, "connector.type", "must be WEB"),
    ({"connector__config": {"url": "x"}}, "connector.config.url", "urls"),
    ({"connector__config": {}}, "config.urls", "required"),
    ({"config": {"maxPages": 0}}, "config.maxPages", "1"),
    ({"folder": "a//b"}, "folder", "empty"),
    ({"schedule__cron": "nightly"}, "schedule.cron", "five fields"),
    ({"schedule__zone": "UTC"}, "schedule.zone", "cron, timezone"),
    ({"services__Spare": DOCS["services"]["Hook"]}, "services.Spare", "used by no node"),
    ({"flow": {"Tag": {"type": "Label"}}}, "flow", "exactly one Start"),
    ({"flow__Tag__type": "Labl"}, "flow.Tag.type", "Label"),
    ({"flow__Tag__next": "Ende"}, "flow.Tag.next", "is no node"),
    ({"flow__Tag__next": 5}, "flow.Tag.next", "quote"),
    ({"flow__Tag__next": ["End", "Post"]}, "flow.Tag.next", "Router"),
    ({"flow__Tag__next": "Start"}, "flow.Tag.next", "no input"),
    ({"flow__Tag__next": "Sort"}, "flow", '"Sort" → "Tag"'),
    ({"flow__Tag__params__tag": "x"}, "flow.Tag.params.tag", "tags"),
    ({"flow__Sort__next": "End"}, "flow.Sort.next", "API, BLOG"),
    ({"flow__Sort__next__NEWS": "End"}, "flow.Sort.next.NEWS", "API, BLOG"),
    ({"flow__Start__next": None}, "flow.End", "nothing reaches"),
    ({"flow__Post__params__connector": "Hok"}, "flow.Post.params.connector", "services"),
    ({"flow__Post__params__connector": "Site"}, "flow.Post.params.connector", "HTTP"),
]


async def test_a_refusal_names_the_key_and_leaves_nothing_half_applied(api, subtests):
    await apply(api, DOCS)
    state = await everything(api)
    sound = {"services__Hook__config__url": "http://127.0.0.1:2/", "folder": "New", "config": {"maxPages": 9}}
    for changes, path, words in FAULTS:
        with subtests.test(path):
            fields = (await refused(api, changed(**sound | changes))).fields
            assert list(fields) == [path], fields
            assert words in fields[path]
    assert await everything(api) == state


@pytest.mark.parametrize("lacking", ["CONNECTORS_CREATE", "CONNECTORS_READ", "DOCUMENTS_READ", "DOCUMENTS_WRITE"])
async def test_each_part_needs_the_permission_that_it_would_alone(api, stack, lacking):
    others = {"CONNECTORS_CREATE", "CONNECTORS_READ", "CONNECTORS_UPDATE", "DOCUMENTS_READ", "DOCUMENTS_WRITE"} - {
        lacking
    }
    made = await api(
        f'mutation {{ createToken(input: {{name: "CI", permissions: [{" ".join(others)}]}}) {{ secret }} }}'
    )
    refusal = await refused(stack.client(made.secret), DOCS, **{"in": api.workspace_id})
    assert (refusal.extensions.permission, (await everything(api)).connectors) == (lacking, [])


async def test_the_notes_say_that_a_folder_needs_save_to_kb(api):
    for save_to_kb in (None, True):
        notes = (await apply(api, changed(saveToKb=save_to_kb))).notes
        assert any("without saveToKb" in note for note in notes) == (not save_to_kb)
