import asyncio
import gzip

from aiohttp import web

from tests.support.processes import free_port
from tests.support.reports import counts, crawl, items, saved, warnings
from tests.support.site import html


async def test_a_closed_port_fails_the_run_with_the_url_and_the_cause(api):
    url = f"http://127.0.0.1:{free_port()}/docs/"
    run = await crawl(api, url)
    assert (run.status, run.error.code) == ("FAILED", "SOURCE_UNREADABLE")
    assert url in run.error.message
    assert "connection refused" in run.error.message


async def test_a_missing_start_page_fails_the_run_with_the_url_and_the_cause(api, site):
    run = await crawl(api, site.redirect("/start", "/nowhere"))
    assert run.status == "FAILED"
    assert f"{site.url('/nowhere')} (redirected from {site.url('/start')}): HTTP 404" in run.error.message


async def test_loopback_is_refused_unless_listed_by_number_by_name_and_after_a_redirect(own_stack, site):
    stack = await own_stack(allowed_networks="127.0.0.2/32")
    await stack.start_worker()
    api = await stack.sign_in()

    async def onwards(request):
        return web.Response(status=404 if request.path == "/robots.txt" else 302, headers={"Location": site.page("/")})

    runner = web.ServerRunner(web.Server(onwards))
    await runner.setup()
    await web.TCPSite(runner, "127.0.0.2", 0).start()
    try:
        allowed = f"http://127.0.0.2:{runner.addresses[0][1]}/"
        for url in (site.page("/"), site.url().replace("127.0.0.1", "localhost"), allowed):
            run = await crawl(api, url)
            assert run.status == "FAILED"
            assert all(part in run.error.message for part in (url, "loopback", "SLUICEWAY_ALLOWED_NETWORKS"))
    finally:
        await runner.cleanup()
    assert site.requests == []


async def test_one_bad_page_is_a_failed_item_and_the_run_warns(api, site):
    home = site.pages(4)
    site.serve("/2", status=403)
    run = await crawl(api, home)
    assert (run.status, warnings(run), counts(run)) == (
        "SUCCEEDED",
        ["ITEMS_FAILED"],
        {"saved": 3, "added": 3, "failed": 1},
    )
    assert (run.crawlsAttempted, run.crawlsSucceeded, run.stageSummary[0].failed) == (4, 3, 1)
    assert (await items(api, site, run))["/2"].reason == "HTTP 403 Forbidden"


async def test_a_passing_fault_is_tried_again(api, site):
    async def flaky(request):
        if len(site.paths) == 1:
            return web.Response(status=502)
        return web.Response(text=html("Home"), content_type="text/html")

    run = await crawl(api, site.handle("/", flaky))
    assert (counts(run), run.crawlsAttempted) == ({"saved": 1, "added": 1}, 1)


async def test_a_page_that_drips_for_ever_times_out_and_the_rest_are_saved(api, site):
    async def drip(request):
        response = web.StreamResponse(headers={"Content-Type": "text/html"})
        await response.prepare(request)
        while True:
            await response.write(b" ")
            await asyncio.sleep(0.2)

    home = site.pages(3)
    site.handle("/1", drip)
    run = await crawl(api, home, timeoutSeconds=2)
    assert (await items(api, site, run))["/1"].reason == "timed out after 2 s"
    assert await saved(api, site) == ["/", "/2"]


async def test_redirects_and_decompressed_size_are_bounded(api, site):
    site.redirect("/ping", "/pong")
    site.redirect("/pong", "/ping")
    site.redirect("/self", "/self")
    site.redirect("/ftp", "ftp://127.0.0.1/file")
    for number in range(20):
        site.redirect(f"/hop{number}", f"/hop{number + 1}")
    site.serve("/bomb", gzip.compress(b" " * 60_000_000, 1), headers={"Content-Encoding": "gzip"})
    run = await crawl(api, site.page("/", links=["/ping", "/self", "/ftp", "/hop0", "/bomb"]))
    assert {
        path: item.reason for path, item in dict.items(await items(api, site, run)) if item.outcome == "FAILED"
    } == {
        "/pong": "redirects in a loop",
        "/self": "redirects in a loop",
        "/ftp": "redirects to an address that must be a URL that starts with http:// or https://",
        "/hop10": "redirects more than 10 times",
        "/bomb": "is larger than 50 MiB",
    }


async def test_a_document_that_the_database_refuses_fails_alone(own_stack, site):
    stack = await own_stack()
    await stack.sql("ALTER TABLE documents ADD CONSTRAINT picky CHECK (key NOT LIKE '%/2')")
    await stack.start_worker()
    api = await stack.sign_in()
    run = await crawl(api, site.pages(5))
    assert counts(run) == {"saved": 4, "added": 4, "failed": 1}
    assert [(stage.passed, stage.failed) for stage in run.stageSummary] == [(5, 0), (4, 1)]
    assert "the database refused it" in (await items(api, site, run))["/2"].reason
