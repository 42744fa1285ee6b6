import pytest
from prometheus_client.parser import text_string_to_metric_families

from tests.support import eventually
from tests.support.following import STATUS

TOKEN = "the token of the metrics"


async def scrape(stack):
    response = await stack.client(TOKEN).get("/metrics")
    assert response.status == 200
    return {
        " ".join([sample.name.removeprefix("sluiceway_"), *sample.labels.values()]): sample.value
        for family in text_string_to_metric_families(await response.text())
        for sample in family.samples
    }


async def test_they_are_off_until_a_token_is_set(api):
    response = await api.get("/metrics")
    assert (response.status, "SLUICEWAY_METRICS_TOKEN" in await response.text()) == (404, True)


async def test_only_their_own_token_reads_them(own_stack):
    stack = await own_stack(metrics_token=TOKEN)
    for client in (stack.client(), stack.client("nöt the token"), await stack.sign_in()):
        assert (await client.get("/metrics")).status == 401
    assert (await stack.client(TOKEN).refused("{ viewer { id } }")).code == "UNAUTHENTICATED"


async def test_they_show_a_backlog_and_its_end(own_stack, site):
    stack = await own_stack(metrics_token=TOKEN)
    api = await stack.sign_in()
    pipeline = await api.pipeline(site.pages(3), scheduleCron="0 0 1 1 *")
    run = await api.submit(pipeline.id)
    await stack.sql("UPDATE run_leases SET queued_at = now() - interval '10 minutes'")
    await stack.sql("UPDATE pipelines SET next_scheduled_at = now() - interval '1 hour'")

    async with api.subscribe(STATUS, id=run.id) as statuses:
        await statuses.next()
        figures = await scrape(stack)
    assert [figures[name] for name in ("queue_depth", "runs pending", "subscribers", "workers")] == [1, 1, 1, 0]
    assert figures["queue_age_seconds"] == pytest.approx(650, abs=50)
    assert figures["scheduler_lag_seconds"] == pytest.approx(3650, abs=50)

    await stack.sql("UPDATE pipelines SET next_scheduled_at = now() + interval '1 hour'")
    await stack.start_worker()
    await api.wait(run.id)
    await eventually(lambda: stack.watchers.count == 0)
    figures = await scrape(stack)
    idle = ("queue_depth", "queue_age_seconds", "scheduler_lag_seconds", "runs pending", "subscribers")
    assert [figures[name] for name in idle] == [0] * len(idle)
    assert [figures[name] for name in ("runs succeeded", "workers", "stage_documents End")] == [1, 1, 3]
    assert figures["stage_seconds Start"] > 0


async def test_without_the_database_the_rest_is_still_given(own_stack, servers):
    stack = await own_stack(metrics_token=TOKEN)
    [[name]] = await stack.sql("SELECT current_database()")
    await servers.sql(f"ALTER DATABASE {name} ALLOW_CONNECTIONS false")
    await servers.sql("SELECT pg_terminate_backend(pid, 5000) FROM pg_stat_activity WHERE datname = $1", name)
    assert await scrape(stack) == {"service_up database": 0, "service_up redis": 1, "subscribers": 0, "workers": 0}
