import asyncio

import pytest

from tests.flow.editor import FIRST_EDGE, LONG_PAGES, open_editor
from tests.nodes import plugin


@pytest.fixture
async def editor(api, site):
    return await open_editor(api, site.url("/"))


async def test_a_pasted_text_is_shown_after_each_node(editor):
    folder_id = await editor.folder("Notes")
    redact = await editor.append("Replace", {"pattern": r"\d+", "replacement": "#"})
    label = await editor.append("Label", {"tags": ["seen"], "folderId": folder_id})
    preview = await editor.preview(title="Room 12", text="Call 555")
    assert [(step.nodeId, step.verdict, *step.document.values()) for step in preview.steps] == [
        ("start", "PASSED", "Room 12", "Call 555", []),
        (redact.id, "PASSED", "Room #", "Call #", []),
        (label.id, "PASSED", "Room #", "Call #", ["seen"]),
        ("end", "PASSED", "Room #", "Call #", ["seen"]),
    ]
    assert (preview.document.folderId, preview.reason) == (folder_id, None)


async def test_a_dropped_text_says_where_and_why(editor):
    await editor.append("Filter", LONG_PAGES, name="Long pages")
    preview = await editor.preview(text="Too short")
    assert ([step.verdict for step in preview.steps], preview.document) == (["PASSED", "FILTERED"], None)
    assert preview.reason == "Long pages: `wordCount greaterThan 3` is false"


async def test_a_url_is_fetched_alone_with_no_connection_held_and_nothing_is_saved(stack, api, site, editor):
    url = site.page("/guide", title="The guide", links=["/other"])
    hold = site.hold("/guide")
    previewing = asyncio.ensure_future(editor.preview(url=url))
    await hold.reached()
    assert stack.api_services.pool.in_use == 0
    hold.release()
    document = (await previewing).document
    assert (document.key, document.title, site.paths) == (url, "The guide", ["/guide"])
    assert await api.documents() == []
    assert (await api("query ($id: ID!) { pipeline(id: $id) { lastRun { id } } }", id=editor.id)).lastRun is None


async def test_what_cannot_be_previewed_is_refused_with_the_cause(site, editor):
    assert "404" in (await editor.refused(editor.preview(url=site.url("/missing")))).fields["url"]
    for arguments, fields in [
        ({}, {"url", "text"}),
        ({"url": site.url(), "text": "Both"}, {"url", "text"}),
        ({"url": site.url(), "title": "Mine"}, {"title"}),
        ({"url": "not an address"}, {"url"}),
        ({"text": "x" * 1_000_001}, {"text"}),
    ]:
        assert set((await editor.refused(editor.preview(**arguments))).fields) == fields
    await editor.cut(FIRST_EDGE)
    assert (await editor.refused(editor.preview(text="Hello"))).extensions.errors == editor.pipeline.errors


async def test_a_viewer_can_preview_a_text_but_fetch_nothing(stack, api, site, editor):
    editor.api = await stack.sign_in()
    invite = (
        "mutation ($id: ID!, $email: String!) { setMember(workspaceId: $id, email: $email, role: VIEWER) { role } }"
    )
    await api(invite, id=api.workspace_id, email=editor.api.email)
    assert (await editor.preview(text="Hello")).document.markdown == "Hello"
    assert ((await editor.refused(editor.preview(url=site.page("/")))).code, site.paths) == ("FORBIDDEN", [])


async def test_a_node_with_effects_is_not_called(editor, tmp_path, monkeypatch):
    with plugin.installed(tmp_path, monkeypatch):
        await editor.append("Post")
        passed_over = await editor.preview(title="quiet", text="")
        await editor.append("Ask", spliceHandle="answer_0")
        undecided = await editor.preview(title="quiet", text="")
    assert ([step.called for step in passed_over.steps], passed_over.document.title) == ([True, False, True], "quiet")
    assert (undecided.document, undecided.steps[-1].called) == (None, False)
    assert "was not called" in undecided.reason


async def test_a_page_that_a_run_would_skip_is_no_document(site, editor):
    url = site.page("/private", headers={"X-Robots-Tag": "noindex"})
    assert "noindex" in (await editor.refused(editor.preview(url=site.redirect("/old", url)))).fields["url"]
