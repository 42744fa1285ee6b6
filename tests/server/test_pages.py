import pytest

from server import pages

HTML = {"Accept": "text/html"}


@pytest.fixture
def bundle(monkeypatch, tmp_path):
    monkeypatch.setattr(pages, "BUNDLE", tmp_path / "static")
    return pages.BUNDLE


async def get(stack, path):
    async with stack.http.get(stack.url + path, headers=HTML) as response:
        return response, await response.text()


async def test_the_pages_come_with_a_policy_that_allows_no_other_origin(bundle, own_stack):
    (bundle / "assets").mkdir(parents=True)
    for name in ("index.html", "graphiql.html", "assets/index-abc.js"):
        (bundle / name).write_text(name)
    stack = await own_stack()

    for path, name in {"/": "index.html", "/graphql": "graphiql.html"}.items():
        response, text = await get(stack, path)
        assert text == name
        assert "default-src 'none'; script-src 'self';" in response.headers["Content-Security-Policy"]
        assert response.headers["Referrer-Policy"] == "no-referrer"
    assert "immutable" in (await get(stack, "/assets/index-abc.js"))[0].headers["Cache-Control"]
    assert (await get(stack, "/assets/absent.js"))[0].status == 404


async def test_without_the_bundle_the_home_page_says_what_is_missing(bundle, own_stack):
    stack = await own_stack()
    assert "npm" in (await get(stack, "/"))[1]
    assert "Strawberry GraphiQL" in (await get(stack, "/graphql"))[1]
    assert (await get(stack, "/assets/index-abc.js"))[0].status == 404
