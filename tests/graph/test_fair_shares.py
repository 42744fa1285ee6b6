"""One caller's load on the API is bounded, and leaves room for the others."""

import asyncio
import multiprocessing
from contextlib import AsyncExitStack

import graphql

from graph import internals
from graph.quotas import CONNECTIONS_PER_TOKEN
from sluiceway.infra.db.database import POOL_SIZE, connect
from tests.support.waiting import eventually

VIEWER = "{ viewer { id } }"


async def test_a_tokens_slow_queries_leave_connections_for_others(stack, api):
    other, same_user = await stack.sign_in(), await stack.sign_in(api.email)
    query = "query ($id: ID!) { workspace(id: $id) { folders { id } } }"
    blocked = "SELECT FROM pg_stat_activity WHERE wait_event_type = 'Lock' AND query LIKE '%FROM folders%'"
    locker = await connect(stack.settings.database_url)
    try:
        await locker.execute("SET idle_in_transaction_session_timeout = 0; BEGIN; LOCK folders")
        slow = asyncio.gather(*(api(query, id=api.workspace_id) for _ in range(60)))

        async def is_full():
            return len(await stack.sql(blocked)) >= CONNECTIONS_PER_TOKEN

        await eventually(is_full)
        assert (await other(VIEWER)).id == other.user_id
        assert await other.connector()
        assert (await (await other.get("/readyz")).json())["database"]
        assert len(await stack.sql(blocked)) == CONNECTIONS_PER_TOKEN
        assert (await same_user(VIEWER)).id == api.user_id
    finally:
        await locker.close()
    assert len(await slow) == 60


async def test_a_busy_pool_is_not_taken_for_an_outage(stack):
    async with AsyncExitStack() as held:
        for _ in range(POOL_SIZE):
            held.push_async_callback(stack.api_services.pool.give_back, await stack.api_services.pool.take())
        assert (await (await stack.client().get("/readyz")).json())["database"]


async def test_previews_share_their_parsers(api, site):
    url = site.page("/", "The gates open at dawn, and close when the last boat has passed the lock.")
    pipeline = await api.pipeline(url)
    aliases = " ".join(f"p{n}: previewPipeline(id: $id, url: $url) {{ document {{ markdown }} }}" for n in range(20))
    before, seen = set(multiprocessing.active_children()), set()
    asking = asyncio.ensure_future(api(f"query ($id: ID!, $url: String) {{ {aliases} }}", id=pipeline.id, url=url))
    while not (await asyncio.wait([asking], timeout=0.1))[0]:
        seen |= set(multiprocessing.active_children())
    assert ["dawn" in each["document"]["markdown"] for each in asking.result().values()] == [True] * 20
    assert len(seen - before) <= 1


async def test_introspection_is_executed_once(stack, monkeypatch):
    built, build = [], internals.Executor.build
    monkeypatch.setattr(internals.Executor, "build", lambda *args, **kwargs: built.append(1) or build(*args, **kwargs))
    query = f"{graphql.get_introspection_query()} # once"
    first, *others = await asyncio.gather(*(stack.client().raw(query) for _ in range(5)))
    assert (len(built), others) == (1, [first] * 4)
    assert graphql.build_client_schema(first["data"]).query_type


async def test_an_answer_with_more_than_introspection_is_not_kept(stack, api):
    query = "{ __typename viewer { id } }"
    await api(query)
    assert (await stack.client().refused(query)).code == "UNAUTHENTICATED"


async def test_requests_without_a_token_are_limited_by_address(own_stack):
    stack = await own_stack(anonymous_requests_per_minute=2)
    api = await stack.sign_in()

    def client_at(forwarded_for, secret=None):
        client = stack.client(secret)
        client.headers["X-Forwarded-For"] = forwarded_for
        return client

    await client_at("2001:db8::1")("{ __typename }")
    assert (await client_at("2001:db8::2", "wrong").refused(VIEWER)).code == "UNAUTHENTICATED"
    # Only the last address is the proxy's own word.
    refusal = await client_at("192.0.2.7, 2001:db8::3").refused("{ __typename }")
    assert (refusal.extensions.limit, refusal.extensions.retryAfterSeconds > 0) == ("anonymousRate", True)
    assert await client_at("2001:db8::1", api.secret)(VIEWER)
    assert await client_at("192.0.2.7")("{ __typename }")
    answers = [await client_at("2001:db8::1").get("/auth/methods") for _ in range(3)]
    assert [answer.status for answer in answers] == [200, 200, 429]
    assert int(answers[-1].headers["Retry-After"]) > 0
