import asyncio
import re

from cli.client import paged
from tests.flow.documents import edge, flow, node
from tests.flow.editor import open_editor
from tests.support.processes import finish, start_command
from tests.support.reports import CANCEL
from tests.support.waiting import PATIENCE

UPDATE = "mutation ($id: ID!, $config: JSON) { updatePipeline(id: $id, input: {config: $config}) { id } }"


async def test_pipelines_are_listed_and_shown(sluiceway, api):
    pipeline = await api.pipeline(name="Handbook", scheduleCron="0 3 1 1 *")
    assert re.search(rf"{pipeline.id} +Handbook +0 3 1 1 \* UTC", (await sluiceway("pipelines", "list")).out)
    assert re.search(r"Start +\w+ +\w+: End", (await sluiceway("pipelines", "show", "Handbook")).out)

    twin = await api.pipeline(name="Handbook")
    ambiguous = await sluiceway("pipelines", "show", "Handbook")
    assert ambiguous.status == 1
    assert twin.id in ambiguous.err


async def test_waiting_fails_unless_the_run_succeeds(sluiceway, api, site):
    hold = site.hold("/")
    pipeline = await api.pipeline(urls=[site.pages(1)])
    run_id = (await sluiceway("runs", "submit", pipeline.id)).out.strip()

    assert run_id in (await sluiceway("runs", "submit", pipeline.id)).err
    assert (await sluiceway("runs", "wait", run_id, "--timeout", 0.05)).status == 124
    assert (await sluiceway("runs", "cancel", run_id, "--json")).json.status == "CANCELLED"
    assert (await sluiceway("runs", "wait", run_id)).status == 1

    hold.release()
    assert (await sluiceway("runs", "submit", pipeline.id, "--wait", "--json")).json.status == "SUCCEEDED"


async def test_without_a_terminal_one_line_says_that_no_worker_has_come(own_stack):
    api = await (await own_stack()).sign_in()
    run = await api.submit((await api.pipeline()).id)
    waiting = await start_command("runs", "wait", run.id, env=api.env)
    try:
        assert await asyncio.wait_for(waiting.stderr.readline(), PATIENCE) == b"Waiting for a worker.\n"
    finally:
        await api(CANCEL, id=run.id)
    assert (await finish(waiting)).err == "Error: The run was cancelled.\n"


async def test_history_is_filtered_shown_compared_and_pruned(sluiceway, api, site):
    pipeline = await api.pipeline(urls=[site.pages(3)], saveToKb=False)
    site.page("/2", status=403)
    first = await api.run(pipeline.id)
    await api(UPDATE, id=pipeline.id, config={"maxDepth": 0, "exclude": ["/never" * 50]})
    second = await api.run(pipeline.id)
    failed = await api.run((await api.pipeline(urls=[site.url("/absent")], name="Broken")).id)

    async def listed(*options):
        return [run.id for run in (await sluiceway("runs", "list", "--json", *options)).json]

    assert await listed("--since", "1h", "--limit", 2) == [failed.id, second.id]
    assert await listed("--status", "FAILED", "--status", "running") == [failed.id]
    assert await listed("--pipeline", "Docs", "--until", first.finishedAt) == [first.id]
    assert re.search(
        rf"{first.id} +Docs +succeeded with warnings +manual .* 2 saved, 1 failed",
        (await sluiceway("runs", "list")).out,
    )

    assert re.search(rf"{site.url('/2')} +.*403", (await sluiceway("runs", "show", first.id)).out)

    compared = (await sluiceway("runs", "compare", first.id, second.id)).out
    assert re.search(r"config\.maxDepth +null +0", compared)
    assert re.search(r"End +-1 ", compared)
    assert max(map(len, compared.splitlines())) <= 120

    assert "would delete 3 runs" in (await sluiceway("runs", "prune", "--older-than-days", 0)).out
    assert "Deleted 3 runs" in (await sluiceway("runs", "prune", "--older-than-days", 0, "--force")).out


async def test_a_forced_prune_never_guesses_the_workspace(sluiceway, api):
    await api('mutation { createWorkspace(name: "Second") { id } }')
    assert "--workspace" in (await sluiceway("runs", "prune", "--force")).err
    assert (await sluiceway("runs", "prune", "--force", "--workspace", "Second", "--json")).json.deleted


async def test_options_that_make_no_sense_are_refused(sluiceway):
    assert (await sluiceway("runs", "prune", "--force", "--dry-run")).status == 2
    assert "--since" in (await sluiceway("runs", "list", "--since", "yesterday")).err


def test_a_limit_reaches_across_pages():
    def read_page(size, after):
        start = int(after or 0)
        end = min(start + size, 500)
        assert size <= 200
        return {"items": list(range(start, end)), "nextCursor": str(end) if end < 500 else None}

    assert list(paged(read_page, 450)) == list(range(450))
    assert list(paged(read_page)) == list(range(500))


async def test_a_faulty_flow_is_shown_with_its_ids_and_reasons(sluiceway, api):
    editor = await open_editor(api)
    edges = [edge("start", "end"), edge("start", "a"), edge("a", "end", "output_7"), edge("a", "start")]
    await editor.save(flow([node("a")], edges))
    shown = (await sluiceway("pipelines", "show", editor.id)).out
    assert re.search(r"^start +\w+ +Start", shown, re.MULTILINE)
    for fault in ("start>a: it shares output", "a>end: .* no output called output_7", "a>start: .* no input"):
        assert re.search(fault, shown)


async def test_a_pipeline_is_deleted_by_its_exact_name_and_its_documents_only_on_request(sluiceway, api, site):
    for name in ("Tutorial", "Guide"):
        await api.run((await api.pipeline(urls=[site.page(f"/{name}"), site.page("/no", status=403)], name=name)).id)
    assert "succeeded with warnings" in (await sluiceway("pipelines", "list")).out
    assert 'Did you mean "Tutorial"?' in (await sluiceway("pipelines", "delete", "tutorial")).err

    await sluiceway("pipelines", "delete", "Tutorial", "--yes")
    await sluiceway("pipelines", "delete", "Guide", "--yes", "--delete-documents")
    assert (await sluiceway("pipelines", "list", "--json")).json == []
    assert [document.key for document in await api.documents()] == [site.url("/Tutorial")]
