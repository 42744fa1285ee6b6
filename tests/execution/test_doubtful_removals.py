"""Faults of real sites that look like pages going away."""

import pytest

from tests.support.reports import UPDATE, saved, serve_feed, serve_sitemap, warnings
from tests.support.site import html


async def synced(api, urls):
    pipeline = await api.pipeline(urls)
    await api.run(pipeline.id)
    return pipeline


async def test_a_login_page_in_place_of_the_site_removes_nothing_until_confirmed(api, site):
    pipeline = await synced(api, site.pages(3))
    site.redirect("/", site.page("/login"))
    for _ in range(2):
        assert warnings(await api.run(pipeline.id)) == ["REMOVALS_HELD"]
    assert await saved(api, site) == ["/", "/1", "/2", "/login"]
    await api.run(pipeline.id, confirmRemovals=True)
    assert await saved(api, site) == ["/login"]


BROKEN_CHILD = {
    "redirects to a page": lambda site: site.redirect("/b.xml", site.page("/login")),
    "redirects to nothing": lambda site: site.redirect("/b.xml", "/nothing"),
    "is renamed to nothing": lambda site: serve_sitemap(site, ["/a.xml", "/c.xml"], index=True),
    "is a page": lambda site: site.serve("/b.xml", html("Sorry")),
    "is an image": lambda site: site.serve("/b.xml", b"GIF89a", content_type="image/gif"),
    "is barred": lambda site: site.serve("/robots.txt", "User-agent: *\nDisallow: /b.xml", content_type="text/plain"),
}


@pytest.mark.parametrize("fault", BROKEN_CHILD)
async def test_a_broken_sitemap_of_an_index_keeps_its_pages(api, site, fault):
    site.pages(4)
    serve_sitemap(site, ["/1", "/2"], "/a.xml")
    serve_sitemap(site, ["/3"], "/b.xml")
    pipeline = await synced(api, serve_sitemap(site, ["/a.xml", "/b.xml"], index=True))
    BROKEN_CHILD[fault](site)
    await api(UPDATE, id=pipeline.id, input={"config": {"concurrency": 2}})
    for _ in range(2):
        assert "ITEMS_FAILED" in warnings(await api.run(pipeline.id))
        assert await saved(api, site) == ["/1", "/2", "/3"]


async def test_a_feed_that_moves_keeps_its_old_entries(api, site):
    site.pages(4)
    site.redirect("/rss", serve_feed(site, ["/1", "/2"]))
    pipeline = await synced(api, site.url("/rss"))
    serve_feed(site, ["/2", "/3"])
    await api.run(pipeline.id)
    site.redirect("/feed.xml", serve_feed(site, ["/2", "/3"], at="/atom"))
    await api.run(pipeline.id)
    assert await saved(api, site) == ["/1", "/2", "/3"]


async def test_a_feed_among_the_urls_is_read_even_if_a_link_reaches_it_first(api, site):
    site.page("/post")
    site.redirect("/rss", serve_feed(site, ["/post"]))
    hold = site.hold("/rss")
    run = await api.submit((await api.pipeline([site.page("/", links=["/feed.xml"]), site.url("/rss")])).id)
    await api.wait(run.id, until=lambda run: run.resultsSummary.skipped == 1)
    hold.release()
    await api.wait(run.id)
    assert await saved(api, site) == ["/", "/post"]


@pytest.mark.parametrize("fault", ["blank", "moved to a linked failure", "misspelt", "behind a new failure"])
async def test_a_hub_and_the_page_behind_it_stay(api, site, fault):
    site.page("/hub/", links=["/spoke"])
    site.page("/spoke")
    pipeline = await synced(api, site.page("/", links=["/hub/"]))
    site.serve("/new", status=403)
    match fault:
        case "blank":
            site.serve("/hub/", "<html></html>")
        case "moved to a linked failure":
            site.page("/", links=["/new", "/hub/"])
            site.redirect("/hub/", "/new")
        case "misspelt":
            site.page("/", links=["/hub/index.html", "/hub/"])
        case "behind a new failure":
            site.page("/", links=["/new"])
    await api.run(pipeline.id)
    assert await saved(api, site) == ["/", "/hub/", "/spoke"]


async def test_a_file_that_is_suddenly_empty_stays_until_confirmed(api, site):
    site.serve("/prices.csv", "item,price\ntea,3\n", content_type="text/csv")
    pipeline = await synced(api, site.page("/", links=["/prices.csv"]))
    site.serve("/prices.csv", "", content_type="text/csv")
    assert (warnings(await api.run(pipeline.id)), await saved(api, site)) == (["ITEMS_FAILED"], ["/", "/prices.csv"])
    await api.run(pipeline.id, confirmRemovals=True)
    assert await saved(api, site) == ["/"]


async def test_a_link_that_was_always_broken_holds_no_removal_back(api, site):
    site.serve("/broken", status=403)
    site.page("/1")
    pipeline = await synced(api, site.page("/", links=["/broken", "/1"]))
    site.page("/", links=["/broken"])
    await api.run(pipeline.id)
    assert await saved(api, site) == ["/"]
