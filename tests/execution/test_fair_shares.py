"""One heavy workspace, or one bad item, hurts no other."""

import asyncio
import gzip
import time
from uuid import uuid4

import psutil
import pytest
from aiohttp import web

from sluiceway.errors import ItemFailure
from sluiceway.execution.engine import BODY_BUDGET
from sluiceway.execution.turns import PLACES
from sluiceway.infra.fairness import LARGE_BODY
from sluiceway.infra.messaging.queue import Lane
from sluiceway.infra.net.hosts import Hosts
from tests.support.reports import counts, crawl, items
from tests.support.site import html
from tests.support.waiting import eventually


async def test_a_workspaces_run_goes_ahead_of_anothers_backlog(own_stack):
    stack = await own_stack(serve=False)
    heavy, light, run = uuid4(), uuid4(), uuid4()
    for _ in range(3):
        await stack.services.queue.send(Lane.NEW, [(uuid4(), heavy) for _ in range(PLACES)])
    await stack.services.queue.send(Lane.NEW, [(run, light)])
    assert str(run).encode() in (await stack.redis.zrange(f"sluiceway:queue:{Lane.NEW}", 0, -1))[1]


async def test_large_bodies_are_read_within_a_budget_and_their_wait_is_no_timeout(stack, api, site, new_site):
    size, paths, gate, started = BODY_BUDGET // 2, ["/a", "/b", "/c", "/d"], asyncio.Event(), []

    async def answer(request):
        response = web.StreamResponse(headers={"Content-Type": "text/plain", "Content-Length": str(size)})
        await response.prepare(request)
        await response.write(b" " * (size - 4))
        started.append(request.path)
        await gate.wait()
        await response.write(b"Text")
        return response

    run = await api.submit((await api.pipeline([site.handle(path, answer) for path in paths])).id)
    await eventually(lambda: len(started) == 2)
    other = await stack.sign_in()
    large = (await new_site()).serve("/", b"Other" + b" " * (2 << 20), content_type="text/plain")
    assert ((await crawl(other, large)).resultsSummary.saved, len(started)) == (1, 2)
    gate.set()
    assert (await api.wait(run.id)).resultsSummary.saved == 4


@pytest.mark.parametrize(("start", "outcome"), [(b"%PDF-1.7\n", "failed"), (b"\0\1\2", "skipped")])
async def test_files_that_cannot_be_read_do_not_stay_in_memory(own_stack, site, start, outcome):
    stack, size = await own_stack(), 10 << 20
    worker = psutil.Process((await stack.start_worker()).pid)
    before = worker.memory_info().rss
    body = start + b"\0" * size
    urls = [site.serve(f"/{number}", body, content_type="application/octet-stream") for number in range(20)]
    assert counts(await crawl(await stack.sign_in(), urls)) == {outcome: 20}
    assert worker.memory_info().rss - before < 10 * size


async def test_large_pages_that_need_a_second_request_do_not_wait_for_each_other(api, site):
    async def answer(request):
        page = html(request.path).replace("<head>", f'<head><link rel="canonical" href="/latest{request.path}">')
        body = gzip.compress(page.encode() + b" " * 2 * LARGE_BODY)
        return web.Response(body=body, content_type="text/html", headers={"Content-Encoding": "gzip"})

    run = await crawl(api, [site.handle(f"/{number}", answer) for number in range(8)])
    assert run.resultsSummary.saved == 8


async def test_concurrency_holds_across_runs_and_workers(own_stack, site):
    stack = await own_stack()
    await stack.start_worker()
    await stack.start_worker()
    api, open_now, most = await stack.sign_in(), set(), []

    async def answer(request):
        open_now.add(request.path)
        most.append(len(open_now))
        await asyncio.sleep(0.05)
        open_now.remove(request.path)
        return web.Response(text=html(request.path), content_type="text/html")

    pipelines = [
        await api.pipeline([site.handle(f"/{number}/{page}", answer) for page in "abc"], config={"concurrency": 2})
        for number in range(6)
    ]
    runs = await asyncio.gather(*(api.run(pipeline.id) for pipeline in pipelines))
    assert ([run.resultsSummary.saved for run in runs], max(most)) == ([3] * 6, 2)


async def test_a_crawl_delay_holds_across_runs(api, site):
    site.serve("/robots.txt", "User-agent: *\nCrawl-delay: 0.4", content_type="text/plain")
    pipelines = [await api.pipeline(site.page(f"/{number}/")) for number in range(4)]
    submitted = time.time()
    await asyncio.gather(*(api.run(pipeline.id) for pipeline in pipelines))
    assert (len(site.paths), time.time() - submitted >= 1.2) == (4, True)


async def test_a_long_rest_outlasts_the_run_that_was_asked_for_it(api, site):
    url = site.serve("/", status=429, headers={"Retry-After": "3600"})
    await crawl(api, url)
    site.requests.clear()
    assert ("asks for a wait" in (await crawl(api, url)).error.message, site.requests) == (True, [])


async def test_a_rest_holds_for_a_request_that_follows_at_once(stack):
    hosts = Hosts(stack.services.queue.redis)
    async with hosts.permit("resting.test", 2, 0, lambda: 3600), hosts.permit("resting.test", 2, 0, lambda: 0):
        pass
    await eventually(lambda: stack.redis.exists("sluiceway:host:rest:resting.test"))
    with pytest.raises(ItemFailure, match="asks for a wait"):
        async with hosts.permit("resting.test", 2, 0, lambda: 0):
            pass
    await hosts.aclose()


async def test_a_crawl_delay_of_years_bars_a_host_for_a_day_at_most(stack, api, site):
    site.serve("/robots.txt", "User-agent: *\nCrawl-delay: 999999999", content_type="text/plain")
    await crawl(api, site.page("/"))
    assert 0 < await stack.redis.ttl(f"sluiceway:host:rest:{site.origin.removeprefix('http://')}") <= 24 * 3600


async def test_an_item_whose_transaction_is_always_cut_off_fails_alone(own_stack, site):
    stack = await own_stack()
    await stack.sql("""
        CREATE FUNCTION cut_off() RETURNS trigger LANGUAGE plpgsql
        AS 'BEGIN PERFORM pg_terminate_backend(pg_backend_pid()); RETURN NEW; END'
    """)
    await stack.sql("""
        CREATE TRIGGER cut_off BEFORE INSERT ON documents FOR EACH ROW WHEN (NEW.key LIKE '%/2')
        EXECUTE FUNCTION cut_off()
    """)
    stack.launch("worker")
    api = await stack.sign_in()
    run = await crawl(api, site.pages(5))
    assert counts(run) == {"saved": 4, "added": 4, "failed": 1}
    assert "cut off each time" in (await items(api, site, run))["/2"].reason
