import asyncio
from datetime import datetime
from uuid import UUID, uuid4

import pytest

from models import Run
from sluiceway.accounts import credit
from sluiceway.errors import Invalid

BALANCE = "query ($id: ID!) { workspace(id: $id) { balanceMicros crawlPriceMicros } }"
CHARGES = """query (
    $id: ID!, $period: ChargePeriod! = MONTH, $since: DateTime, $until: DateTime, $pipeline: ID, $offset: Int! = 0
) { workspace(id: $id) {
    charges(period: $period, since: $since, until: $until, pipelineId: $pipeline, offset: $offset) {
        total crawls micros items { periodStart pipelineId pipeline { name } crawls micros }
    }
} }"""


async def charge(stack, api, micros, *, crawls=1, pipeline_id=None, at=None):
    run = Run(id=uuid4(), workspace_id=UUID(api.workspace_id), pipeline_id=pipeline_id or uuid4())
    left = await stack.services.write(credit.charge, payer_id=UUID(api.user_id), run=run, crawls=crawls, micros=micros)
    if at:
        await stack.sql("UPDATE ledger_entries SET at = $1 WHERE run_id = $2", datetime.fromisoformat(at), run.id)
    return left


async def balance(api, workspace_id=None):
    return (await api(BALANCE, id=workspace_id or api.workspace_id)).balanceMicros


async def charges(api, **arguments):
    return (await api(CHARGES, id=api.workspace_id, **arguments)).charges


async def test_metering_is_off_by_default(api):
    assert await api(BALANCE, id=api.workspace_id) == {"balanceMicros": 0, "crawlPriceMicros": 0}
    assert await charges(api) == {"total": 0, "crawls": 0, "micros": 0, "items": []}


async def test_amounts_beyond_32_bits_are_exact(stack, api):
    await stack.services.write(credit.top_up, api.email.upper(), 4_000_000_000)
    assert await stack.services.write(credit.top_up, api.email, 4_000_000_001) == 8_000_000_001
    assert await charge(stack, api, 3_000_000_000) == await balance(api) == 5_000_000_001
    assert (await charges(api)).items[0].micros == 3_000_000_000


async def test_concurrent_charges_stop_at_the_balance_and_match_the_ledger(stack, api):
    await stack.services.write(credit.top_up, api.email, 5500)
    results = await asyncio.gather(*(charge(stack, api, 1000) for _ in range(9)), return_exceptions=True)

    assert sum(isinstance(result, credit.OutOfCredit) for result in results) == 4
    [ledger] = await stack.sql("SELECT sum(micros) FROM ledger_entries WHERE user_id = $1", api.user_id)
    assert ledger["sum"] == await balance(api) == 500


async def test_a_user_who_was_never_topped_up_pays_only_for_what_is_free(stack, api):
    assert await charge(stack, api, 0) == 0
    with pytest.raises(credit.OutOfCredit):
        await charge(stack, api, 1)
    assert (await charges(api)).items == []


async def test_a_bad_top_up_changes_nothing(stack, api):
    await stack.services.write(credit.top_up, api.email, 1)
    for micros in (0, -5, credit.MAX_BALANCE, 2**70):
        with pytest.raises(Invalid, match="micros"):
            await stack.services.write(credit.top_up, api.email, micros)
    with pytest.raises(Invalid, match="no user has the address"):
        await stack.services.write(credit.top_up, "nobody@example.com", 1)
    assert await balance(api) == 1


async def test_the_balance_is_the_owners_and_only_admins_see_it(stack, api, join):
    admin, editor = await join("ADMIN"), await join("EDITOR")
    await stack.services.write(credit.top_up, api.email, 700)
    await stack.services.write(credit.top_up, admin.email, 9)

    assert await balance(admin, api.workspace_id) == 700
    refusal = await editor.refused(BALANCE, id=api.workspace_id)
    assert (refusal.code, refusal.data.workspace) == ("FORBIDDEN", {"balanceMicros": None, "crawlPriceMicros": 0})


async def test_charges_are_summed_by_period_and_pipeline(stack, api):
    docs, news = await api.pipeline(name="Docs"), await api.pipeline(name="News")
    await stack.services.write(credit.top_up, api.email, 100_000)
    for pipeline, crawls, at in [
        (docs, 1, "2026-03-01T00:00Z"),
        (docs, 2, "2026-03-31T23:59Z"),
        (docs, 4, "2026-04-01T00:00Z"),
        (news, 8, "2026-05-02T12:00Z"),
    ]:
        await charge(stack, api, 1000 * crawls, crawls=crawls, pipeline_id=pipeline.id, at=at)

    async def summed(**arguments):
        items = (await charges(api, **arguments)).items
        return [(item.periodStart[:10], item.pipeline.name, item.micros) for item in items]

    assert await summed() == [("2026-05-01", "News", 8000), ("2026-04-01", "Docs", 4000), ("2026-03-01", "Docs", 3000)]
    assert await summed(period="YEAR", pipeline=docs.id) == [("2026-01-01", "Docs", 7000)]
    assert await summed(period="DAY", since="2026-03-31T23:59Z", until="2026-04-01") == [("2026-03-31", "Docs", 2000)]
    assert await charges(api, offset=3) == {"total": 3, "crawls": 15, "micros": 15_000, "items": []}
    refusal = await api.refused(CHARGES, id=api.workspace_id, since="2026-02-01", until="2026-01-01")
    assert list(refusal.fields) == ["until"]


async def test_the_charges_for_a_crawl_outlive_its_pipeline(own_stack, site):
    stack = await own_stack(crawl_price_micros=1000)
    api, _ = await asyncio.gather(stack.sign_in(), stack.start_worker())
    await stack.services.write(credit.top_up, api.email, 10_000)
    pipeline = await api.pipeline(site.pages(3))
    await api.run(pipeline.id)
    await api("mutation ($id: ID!) { deletePipeline(id: $id) }", id=pipeline.id)

    assert await api(BALANCE, id=api.workspace_id) == {"balanceMicros": 7000, "crawlPriceMicros": 1000}
    report = await charges(api, period="YEAR")
    assert (report.crawls, report.micros) == (3, 3000)
    assert (report.items[0].pipelineId, report.items[0].pipeline) == (pipeline.id, None)
