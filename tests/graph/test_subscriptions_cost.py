"""What subscribers cost while they wait, for each event, and after they have gone."""

import asyncio
import gc

import pytest

from tests.support import eventually
from tests.support.following import DELETE_PIPELINE, EVENTS, STATUS, log_events, on_each_transport, subscribed
from tests.support.stack import open_stack


@pytest.fixture(scope="module")
async def stack(servers):
    async with open_stack(servers) as stack:
        yield stack


@on_each_transport
@pytest.mark.parametrize("busy", [False, True], ids=["idle", "in mid-stream"])
async def test_fifty_subscribers_that_vanish_leave_nothing_behind(stack, api, transport, busy, caplog):
    run = await api.submit((await api.pipeline()).id)
    hub, pool = stack.watchers.hub, stack.api_services.pool
    tasks = asyncio.all_tasks()
    async with (
        subscribed([api] * 25, EVENTS, [transport], id=api.workspace_id) as events,
        subscribed([api] * 25, STATUS, [transport], id=run.id) as states,
    ):
        for each in events + states:
            await each.next()
        assert (hub.followers, stack.watchers.count) == (50, 50)
        await eventually(lambda: pool.in_use == 0)
        if busy:
            await log_events(stack, api, run, 200)
            await events[0].next()
        for each in events + states:
            each.reset()

    await eventually(lambda: (hub.followers, stack.watchers.count, pool.in_use) == (0, 0, 0))
    await eventually(lambda: not asyncio.all_tasks() - tasks)
    assert (
        len(await stack.sql("SELECT FROM pg_stat_activity WHERE datname = current_database() AND query ~ '^LISTEN'"))
        == 1
    )
    # A task that failed says so only when it is collected.
    gc.collect()
    assert not [record for record in caplog.records if record.levelname == "ERROR"]


@pytest.mark.parametrize("subject", ["runEvents", "runStatus"])
async def test_the_statements_for_an_event_do_not_grow_with_the_subscribers(stack, api, subject):
    async def cost_with(clients):
        pipeline = await api.pipeline()
        cursor = (await api("query ($id: ID!) { workspace(id: $id) { eventCursor } }", id=api.workspace_id)).eventCursor
        run = await api.submit(pipeline.id)
        query, variables = (STATUS, {"id": run.id})
        if subject == "runEvents":
            query, variables = EVENTS, {"id": api.workspace_id, "after": cursor}
        async with subscribed(clients, query, **variables) as subscriptions:
            for each in subscriptions:
                await each.next()
            with stack.statements() as sent:
                await api(DELETE_PIPELINE, id=pipeline.id)
                assert {(await each.next()).status for each in subscriptions} == {"CANCELLED"}
        # Access is checked by the clock, for all subscribers in one statement.
        return len([statement for statement in sent if "FROM tokens" not in statement])

    # A late wake-up for an earlier event may add a read to either. A statement for each subscriber would add nine.
    assert await cost_with([await stack.sign_in(api.email) for _ in range(10)]) <= await cost_with([api]) + 2
