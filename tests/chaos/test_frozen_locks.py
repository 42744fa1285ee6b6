import asyncio

from sluiceway.accounts import credit
from sluiceway.infra.database import connect
from tests.support import eventually

_WAITING = "SELECT FROM pg_stat_activity WHERE datname = current_database() AND wait_event_type = 'Lock'"


async def test_a_frozen_workers_transactions_do_not_hold_a_lock_one_after_another(own_stack, site):
    stack = await own_stack(crawl_price_micros=1000)
    api = await stack.sign_in()
    await stack.services.write(credit.top_up, api.email, 1_000_000)
    frozen = await stack.start_worker()
    hold = site.hold("/")
    runs = [await api.submit((await api.pipeline(site.page("/"))).id) for _ in range(10)]
    await hold.reached(10)

    async def all_wait_to_charge():
        return len(await stack.sql(_WAITING)) == 10

    blocker = await connect(stack.settings.database_url)
    await blocker.execute("BEGIN; SET idle_in_transaction_session_timeout = 0; LOCK TABLE balances IN EXCLUSIVE MODE")
    hold.release()
    await eventually(all_wait_to_charge)
    frozen.freeze()
    await blocker.close()

    # Taking turns at the balance, they would hold it for ten idle timeouts, which is longer than this waits.
    stack.launch("worker")
    ended = await asyncio.gather(*(api.wait(run.id) for run in runs))
    assert [(run.status, run.chargedMicros) for run in ended] == [("SUCCEEDED", 1000)] * 10
