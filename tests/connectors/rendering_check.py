"""Pages that scripts draw, in a real Chromium. `make test-ui` runs this file, and installs docsify and Vue for it."""

import json
from pathlib import Path

import psutil
import pytest
from aiohttp import web

from sluiceway.accounts import credit
from tests.support import eventually
from tests.support.company import private_ca, tinyproxy
from tests.support.reports import counts, crawl, items, saved, serve_sitemap
from tests.support.servers import reachable_folder
from tests.support.stack import open_stack

PACKAGES = Path(__file__).parents[2] / "ui/tests/node_modules"
PRICE = 1000
DRAW = "const draw = (text) => { root.innerHTML = `<h1>Drawn</h1><p>${text}</p>` };"
VUE_APP = """
customElements.define("price-tag", class extends HTMLElement {
  connectedCallback() { this.attachShadow({mode: "closed"}).innerHTML = "<p>It costs <slot></slot> a month.</p>" }
});
Vue.createApp({
  data: () => ({page: null}),
  mounted() {
    setTimeout(async () => {
      this.page = await (await fetch(`/data${location.pathname}.json`)).json();
      document.title = this.page.title;
    }, 300);
  },
  template: `<header>The shop of fine things</header><main v-if="page"><h1>{{page.title}}</h1><p>{{page.text}}</p>
    <price-tag>{{page.price}}</price-tag><a v-for="link in page.links" :href="link">more</a></main>`,
  compilerOptions: {isCustomElement: (tag) => tag === "price-tag"},
}).mount("#root");
"""


@pytest.fixture(scope="module")
def authority():
    with reachable_folder() as folder:
        yield folder / "ca.pem", private_ca(folder / "ca.pem")


@pytest.fixture(scope="module")
async def stack(servers, authority):
    settings = {"allowed_networks": "127.0.0.1/32", "ca_file": authority[0], "crawl_price_micros": PRICE}
    async with open_stack(servers, lease_seconds=15, **settings) as stack:
        stack.worker = await stack.start_worker()
        yield stack


@pytest.fixture
async def api(stack):
    api = await stack.sign_in()
    await stack.services.write(credit.top_up, api.email, 1_000_000)
    return api


def shell(site, path, script, head=""):
    body = f'<!doctype html><head>{head}</head><div id="root"></div><script type="module">{DRAW}{script}</script>'
    return site.serve(path, body)


def package(site, path, file):
    site.serve(path, (PACKAGES / file).read_bytes(), content_type="text/javascript")
    return f'<script src="{path}"></script>'


async def texts(api, site):
    return {each.key.removeprefix(site.origin): each.markdown for each in await api.documents()}


def browsers(stack):
    """Each with its `info`, read at once, since a tab's process may end at any moment."""
    own = psutil.Process(stack.worker.pid).children(recursive=True)
    found = psutil.process_iter(["name", "status", "cmdline", "uids"])
    return [each for each in found if each in own and "chrom" in each.info["name"]]


def command_of(process):
    return " ".join(process.info["cmdline"] or ())


async def test_the_browser_starts_with_the_first_shell_sandboxed_and_unprivileged(stack, api, site):
    await crawl(api, site.pages(2))
    await crawl(api, shell(site, "/app", "draw('Words')"), render="never")
    assert browsers(stack) == []
    await crawl(api, site.url("/app"))
    assert "Words" in (await texts(api, site))["/app"]
    assert all(each.info["uids"].real and "--no-sandbox" not in command_of(each) for each in browsers(stack))


async def test_docsify_gives_a_document_for_each_route_and_stays_in_step(api, site):
    script = package(site, "/docsify.js", "docsify/dist/docsify.min.js")
    site.serve(
        "/docs/", f'<!doctype html><div id="app"></div><script>$docsify = {{loadSidebar: true}}</script>{script}'
    )
    site.serve("/docs/_sidebar.md", "- [Home](README.md)\n- [Guide](guide.md)\n- [Pumps](parts/pumps.md)")
    site.serve("/docs/README.md", "# Welcome\n\nStart with [the first step](guide?id=first-step).")
    site.serve("/docs/guide.md", "# Guide\n\nRead on.\n\n## First step\n\nOpen the sluice slowly.")
    site.serve("/docs/parts/pumps.md", "# Pumps\n\nA pump lifts water.")
    pipeline = await api.pipeline(site.redirect("/docs", "/docs/") + "#/guide?id=first-step")
    await api.run(pipeline.id)
    found = await texts(api, site)
    assert list(found) == ["/docs/", "/docs/#/guide", "/docs/#/parts/pumps"]
    assert found["/docs/#/guide"] == "# Guide\n\nRead on.\n\n## First step\n\nOpen the sluice slowly."
    query = 'query ($id: ID!) { workspace(id: $id) { searchPassages(query: "sluice") { passage { url } } } }'
    [hit] = (await api(query, id=api.workspace_id)).searchPassages
    assert hit.passage.url.startswith(site.url("/docs/#/guide?id="))

    site.remove("/docs/parts/pumps.md")
    assert counts(await api.run(pipeline.id)) == {"unchanged": 2, "removed": 1, "skipped": 1}


async def test_a_vue_site_is_read_with_late_data_shadow_trees_and_drawn_links_and_charged_once(api, site):
    def data(path, price, links=()):
        page = {"title": f"Title of {path}", "text": "A fine thing, made with care.", "price": price, "links": links}
        site.serve(f"/data{path}.json", json.dumps(page), content_type="application/json")

    site.etags = True
    for path in ("/shop", "/boats"):
        shell(site, path, VUE_APP, package(site, "/vue.js", "vue/dist/vue.global.prod.js"))
    data("/shop", "5 euros", ["/boats"])
    data("/boats", "9 euros")
    pipeline = await api.pipeline(site.url("/shop"))
    first = await api.run(pipeline.id)
    assert (first.crawlsSucceeded, int(first.chargedMicros)) == (2, 2 * PRICE)
    boats, _ = await api.documents()
    assert boats.title == "Title of /boats"
    assert "It costs 9 euros a month." in boats.markdown

    data("/boats", "12 euros")
    assert counts(await api.run(pipeline.id)) == {"saved": 1, "unchanged": 1}

    site.serve("/data/boats.json", status=403)
    assert "/data/boats.json answers HTTP 403" in (await items(api, site, await api.run(pipeline.id)))["/boats"].reason
    assert "12 euros" in (await texts(api, site))["/boats"]


async def test_always_draws_a_page_that_has_text_and_waits_for_the_selector(api, site):
    late = "setTimeout(() => document.body.insertAdjacentHTML('beforeend', '<p id=late>Came late.</p>'), 3100)"
    url = site.serve("/", f"<h1>Report</h1><p>{'Words that are there at once. ' * 20}</p><script>{late}</script>")
    await crawl(api, url, render="always", waitFor="#late", selector="#late")
    assert await texts(api, site) == {"/": "Came late."}


async def test_a_page_may_cut_an_emoji_in_half_and_have_a_variable_named_url(api, site):
    script = "const URL = '/api'; root.innerHTML = `<p>Launch ${'🚀'.slice(0, 1)} day, at ${URL}.</p>`"
    await crawl(api, site.serve("/", f'<div id="root"></div><script>{script}</script>'))
    assert await texts(api, site) == {"/": "Launch \ufffd day, at /api."}


async def test_a_script_that_moves_on_is_a_redirect_and_stays_within_the_crawl(api, site):
    shell(site, "/docs/a", "location.href = '/docs/b'")
    shell(site, "/docs/out", "location.replace('/elsewhere')")
    shell(site, "/docs/b", "draw('Arrived')")
    await crawl(api, site.page("/docs/", links=["a", "out"]))
    assert await saved(api, site) == ["/docs/", "/docs/b"]
    assert "/elsewhere" not in site.paths


async def test_a_slow_page_is_waited_for_though_another_of_its_scripts_is_missing(api, site):
    site.serve("/app.js", DRAW + "setTimeout(() => draw('At last'), 3100)", content_type="text/javascript")
    counter = '<script src="/counter.js"></script>'
    site.serve("/file", f'<div id="root"></div>{counter}<script src="/app.js"></script>')
    shell(site, "/inline", "setTimeout(() => draw('Late'), 3100)", head=counter)
    await crawl(api, serve_sitemap(site, ["/file", "/inline"]))
    assert await saved(api, site) == ["/file", "/inline"]


async def test_a_shell_is_drawn_again_for_another_sites_script_unless_all_its_own_are_missing(api, site, new_site):
    other = await new_site()
    scripts = [other.url("/library.js"), "/counter.js", "/app.js"]
    site.serve("/app.js", DRAW + "if (window.isLoaded) draw('Words')", content_type="text/javascript")
    other.serve("/library.js", "isLoaded = true", content_type="text/javascript")
    page = '<div id="root"></div>' + "".join(f'<script src="{script}"></script>' for script in scripts)
    pipeline = await api.pipeline(site.serve("/", page))
    await api.run(pipeline.id)

    other.serve("/library.js", status=503)
    assert "/library.js answers HTTP 503" in (await items(api, site, await api.run(pipeline.id)))["/"].reason
    assert other.paths.count("/library.js") == 1 + 3

    site.remove("/app.js")
    assert "/counter.js answers HTTP 404" in (await items(api, site, await api.run(pipeline.id)))["/"].reason
    assert other.paths.count("/library.js") == 1 + 3 + 1
    assert "Words" in (await texts(api, site))["/"]


async def test_a_page_that_misbehaves_fails_alone(stack, api, site):
    scripts = {
        "/loops": "for (;;);",
        "/eats": "const all = []; for (;;) all.push(new Array(1e7).fill(1.5));",
        "/eats-buffers": "const all = []; for (;;) all.push(new ArrayBuffer(2e8));",
        "/opens": "for (let n = 0; n < 50; n++) open('/popup'); alert(1); confirm(2); onbeforeunload = () => true;"
        "Object.assign(document.createElement('a'), {href: '/popup', target: '_blank'}).click(); draw('Opened')",
        "/never-leaves": "onpagehide = () => { for (;;); }; draw('Stays')",
        **{f"/good{number}": f"draw('Number {number}')" for number in range(4)},
    }
    for path, script in scripts.items():
        shell(site, path, script)
    run = await crawl(api, serve_sitemap(site, scripts), timeoutSeconds=6)
    found = await items(api, site, run)
    assert {path for path in scripts if found[path].outcome != "SAVED"} == {"/loops", "/eats", "/eats-buffers"}
    assert found["/loops"].reason == "was not drawn within 6 s"
    assert "/popup" not in site.paths
    await eventually(lambda: not any(each.info["status"] == psutil.STATUS_RUNNING for each in browsers(stack)))


async def test_a_page_that_crashes_the_browser_fails_alone(stack, api, site):
    async def crash(request):
        for each in browsers(stack):
            if "--headless" in command_of(each) and "--type=" not in command_of(each):
                each.kill()
        return web.Response()

    site.handle("/crash", crash)
    shell(site, "/bad", "await fetch('/crash')")
    good = [f"/good{number}" for number in range(3)]
    for path in good:
        shell(site, path, f"setTimeout(() => draw('{path}'), 500)")
    run = await crawl(api, serve_sitemap(site, ["/bad", *good]))
    assert await saved(api, site) == good
    assert "the browser crashed" in (await items(api, site, run))["/bad"].reason


async def test_no_way_of_asking_reaches_an_address_that_is_not_allowed(api, site, new_site):
    attempts = """
    const settled = (target) => new Promise((done) => { target.onload = target.onerror = target.onmessage = done });
    const worker = new Worker(URL.createObjectURL(new Blob([`fetch("OTHER/worker").finally(() => postMessage(1))`])));
    const frame = Object.assign(document.createElement("iframe"), {src: "OTHER/frame"});
    await Promise.allSettled([
      fetch("OTHER/fetch"), fetch("/onwards"), settled(worker), settled(document.body.appendChild(frame)),
      settled(new WebSocket("OTHER/socket".replace("http", "ws"))),
    ]);
    draw(`Tried them all. ${typeof RTCPeerConnection}`);
    """
    allowed, forbidden = await new_site(), await new_site(host="127.0.0.2")
    for other in (allowed, forbidden):
        site.redirect("/onwards", other.url("/redirect"))
        assert counts(await crawl(api, shell(site, "/", attempts.replace("OTHER", other.origin))))["saved"] == 1
    assert set(allowed.paths) == {"/fetch", "/redirect", "/worker", "/frame", "/socket"}
    assert forbidden.requests == []
    assert "Tried them all. undefined" in (await texts(api, site))["/"]

    run = await crawl(
        api, shell(site, "/", "", f'<script src="{forbidden.url("/app.js")}"></script>'), timeoutSeconds=3
    )
    assert "SLUICEWAY_ALLOWED_NETWORKS" in run.error.message


async def test_images_fonts_and_media_are_not_loaded(api, site):
    head = "<style>@font-face { font-family: f; src: url(/font) } p { font-family: f; background: url(/back) }</style>"
    await crawl(api, shell(site, "/", "draw('Words <img src=/image> <video src=/film autoplay></video>')", head))
    assert (await saved(api, site), set(site.paths)) == (["/"], {"/"})


async def test_pipelines_share_no_cookies_or_storage(api, site):
    url = shell(
        site, "/", "draw(`Found (${document.cookie}${localStorage.a ?? ''})`); document.cookie = localStorage.a = 1"
    )
    for _ in range(2):
        await crawl(api, url)
    assert ["Found ()" in each.markdown for each in await api.documents()] == [True, True]


async def test_secret_headers_reach_their_own_origin_only_over_a_private_ca_and_a_proxy(api, new_site, authority):
    site, other = await new_site(tls=authority[1]), await new_site(tls=authority[1])
    site.redirect("/onwards", other.url("/redirect"))
    site.serve("/worker.js", "fetch('/from-worker').then(() => postMessage(1))", content_type="text/javascript")
    site.serve("/data", "Private words")
    script = f"""document.cookie = "theme=dark";
    await new Promise((done) => new Worker("/worker.js").onmessage = done);
    await Promise.allSettled([fetch("/onwards"), fetch("{other.url("/other")}"), fetch("/logout")]);
    draw(await (await fetch("/data")).text())"""
    with tinyproxy() as proxy:
        connector = await api.connector(
            config={"urls": [shell(site, "/", script)], "proxy": proxy.url("staff")},
            secrets={"headers": {"Authorization": "Bearer t", "Cookie": "session=s"}, "proxyPassword": "s3cret"},
        )
        await api.run((await api.pipeline(connectorId=connector.id)).id)
        assert f"CONNECT {other.origin.removeprefix('https://')}" in proxy.requests
    assert "Private words" in (await texts(api, site))["/"]
    assert "/logout" not in site.paths
    assert site.requests[-1].headers["Cookie"] == "theme=dark; session=s"
    assert "/from-worker" in site.paths
    for visit in site.requests:
        assert (visit.headers["Authorization"], "session=s" in visit.headers["Cookie"]) == ("Bearer t", True)
    assert set(other.paths) == {"/redirect", "/other"}
    for visit in other.requests:
        assert "Authorization" not in visit.headers
        assert "session" not in visit.headers.get("Cookie", "")
