import asyncio
import time

import pytest
from aiohttp import web

from sluiceway.runs.watching import PROGRESS_INTERVAL_SECONDS
from tests.support.following import (
    DELETE_PIPELINE,
    DELETE_WORKSPACE,
    EVENTS,
    STATUS,
    on_each_transport,
    subscribed,
    take,
)
from tests.support.reports import CANCEL, UPDATE
from tests.support.site import html


async def under_way(api, site):
    """A run that has saved one page, and waits for another."""
    site.hold("/1")
    pipeline = await api.pipeline(site.pages(2))
    run = await api.submit(pipeline.id)
    return pipeline, await api.wait(run.id, until=lambda run: run.documentsIndexed)


@on_each_transport
async def test_a_run_that_ended_before_the_subscription_is_sent_once(api, site, transport):
    run = await api.run((await api.pipeline(site.page("/"))).id)
    async with api.subscribe(STATUS, transport, id=run.id) as states:
        assert [(state.status, state.finishedAt) for state in await states.rest()] == [("SUCCEEDED", run.finishedAt)]


async def test_progress_never_goes_backwards_and_comes_at_most_four_times_a_second(api, site):
    async def link_to_the_next(request):
        number = int(request.query["page"])
        await asyncio.sleep(0.02)
        links = [f"/?page={number + 1}"] if number < 30 else []
        return web.Response(text=html(f"Page {number}", links=links), content_type="text/html")

    hold = site.hold("/")
    pipeline = await api.pipeline(site.handle("/", link_to_the_next) + "?page=1", config={"maxDepth": 30})
    run = await api.submit(pipeline.id)
    await hold.reached()
    began = time.monotonic()
    async with api.subscribe(STATUS, id=run.id) as subscription:
        first = await subscription.next()
        hold.release()
        *progress, last = await subscription.rest()

    assert 0 < len(progress) <= (time.monotonic() - began) / PROGRESS_INTERVAL_SECONDS
    saved = [state.documentsIndexed for state in [first, *progress]]
    assert saved == sorted(set(saved))
    assert {state.status for state in [first, *progress]} == {"RUNNING"}
    assert (last.status, last.documentsIndexed) == ("SUCCEEDED", 30)


async def test_nested_fields_are_read_again_for_each_state(api, site):
    pipeline, run = await under_way(api, site)
    async with subscribed([api], STATUS, id=run.id) as subscriptions:
        assert [(await each.next()).pipeline.name for each in subscriptions] == ["Docs"] * 3
        await api(UPDATE, id=pipeline.id, input={"name": "Renamed"})
        await api(CANCEL, id=run.id)
        for each in subscriptions:
            assert [(state.status, state.pipeline.name) for state in await each.rest()] == [("CANCELLED", "Renamed")]


@pytest.mark.parametrize("deleted", ["pipeline", "workspace"])
async def test_those_who_watch_a_run_hear_its_end_when_it_is_deleted(api, site, deleted):
    pipeline, run = await under_way(api, site)
    async with (
        subscribed([api], STATUS, id=run.id) as statuses,
        subscribed([api], EVENTS, id=api.workspace_id) as logs,
    ):
        for states, events in zip(statuses, logs, strict=True):
            await states.next()
            await take(events, 2)
        if deleted == "pipeline":
            await api(DELETE_PIPELINE, id=pipeline.id)
        await api(DELETE_WORKSPACE, id=api.workspace_id)

        for states, events in zip(statuses, logs, strict=True):
            [last] = await states.rest()
            assert (last.status, last.documentsIndexed, last.pipeline.name) == ("CANCELLED", 1, "Docs")
            assert last.finishedAt
            assert await events.next() == {"cursor": "3", "runId": run.id, "status": "CANCELLED", "run": None}
            assert (await events.refused()).code == "NOT_FOUND"


async def test_a_deleted_runs_last_state_answers_for_its_other_fields(api, site):
    pipeline, run = await under_way(api, site)
    query = """subscription ($id: ID!) { runStatus(runId: $id) {
        totalDurationMs resultUrl inputs items { total }
        pipeline { valid runs { total } lastRun { id } connector { name } workspace { id } nodes { id } }
    } }"""
    async with api.subscribe(query, id=run.id) as states:
        await states.next()
        await api(DELETE_PIPELINE, id=pipeline.id)
        [last] = await states.rest()
    assert last.totalDurationMs > 0
    assert (last.resultUrl, last.items.total, last.pipeline.runs.total, last.pipeline.lastRun) == (None, 0, 0, None)


async def test_deleting_while_runs_commit_ends_each_once(stack, api, site):
    site.hold("/150")
    pipelines = [await api.pipeline(site.pages(200)) for _ in range(3)]
    runs = [await api.submit(pipeline.id) for pipeline in pipelines]
    async with api.subscribe(EVENTS, id=api.workspace_id) as subscription:
        await take(subscription, 6)
        await api.wait(runs[0].id, until=lambda run: run.documentsIndexed)
        await api(DELETE_PIPELINE, id=pipelines[0].id)
        await api(DELETE_WORKSPACE, id=api.workspace_id)
        ends = [(event.runId, event.status) for event in await take(subscription, 3)]
    assert sorted(ends) == sorted((run.id, "CANCELLED") for run in runs)
    assert not await stack.sql("SELECT FROM documents WHERE workspace_id = $1", api.workspace_id)
