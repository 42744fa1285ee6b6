import pytest

from sluiceway.extract.read import read

SENTENCE = "A sluice gate holds the water back until somebody raises it, and then the channel fills."
BODY = f"<p>{SENTENCE}</p>" * 15
LINKS = "".join(f'<li><a href="/{n}">Marker {n}</a></li>' for n in range(4))


def markdown(html, url="https://example.com/page"):
    return read(html.encode(), name=url, media_type="text/html").markdown


def test_a_short_article_has_each_paragraph_once_and_nothing_around_it():
    html = """<header><a href="/">Example</a></header><nav><a href="/a">About</a></nav>
        <article><h1>Weirs</h1><p>First.</p><p>Second.</p></article><footer>© Example</footer>"""
    assert markdown(html) == "# Weirs\n\nFirst.\n\nSecond."


def test_a_short_page_is_not_outweighed_by_its_legal_notice():
    assert markdown(f'<div role="main"><h1>Weirs</h1><p>Soon.</div><div class="footer">{SENTENCE * 3}</div>') == (
        "# Weirs\n\nSoon."
    )


@pytest.mark.parametrize(
    "furniture",
    [
        f"<nav><ul>{LINKS}</ul></nav>",
        f"<div><ul>{LINKS}</ul></div>",
        f"<aside><p>Marker {SENTENCE}</p></aside>",
        '<div class="cookieBanner">Marker</div>',
        '<div id="comments"><p>Marker</p><pre>code</pre></div>',
        '<ol class="comment-list"><li>Marker</ol>',
        "<form><label>Marker</label><input></form>",
        '<div role="dialog">Marker</div>',
        "<div><h3>You may also like</h3><p>Marker</p></div>",
        '<div style="display: none">Marker</div>',
        "<noscript>Marker</noscript>",
    ],
)
def test_furniture_is_left_out(furniture):
    half = f'<div class="part">{BODY}</div>'
    text = markdown(f"{half}{furniture}{half}")
    assert (text.count(SENTENCE), "Marker" in text) == (30, False)


@pytest.mark.parametrize(
    "content",
    [
        '<section id="cookie-objects"><h2>Marker</h2></section>',
        '<aside class="tip"><p class="sidebar-title">Marker</p></aside>',
        '<aside><aside role="note"><a href="#1">[1]</a> <a href="/source">Marker</a></aside></aside>',
        f"<div><ul>{LINKS}</ul></div>",
        '<ul><li>Open the <span class="menu">Marker</span> menu.</ul>',
        '<table><tr><th>Name<th>Remark<tr><td>a<td class="comments">Marker</table>',
        '<div class="signature">Marker(x)</div>',
        '<div class="tsd-comment">Marker</div>',
        '<div class="modal-example"><pre>Marker</pre></div>',
        '<div role="tabpanel" hidden>Marker</div>',
        '<div class="hidden md:block">Marker</div>',
        '<button aria-expanded="false">Marker?</button>',
        "<blockquote><p>Quoted.</p><footer>Marker</footer></blockquote>",
    ],
)
def test_content_that_resembles_furniture_is_kept(content):
    assert "Marker" in markdown(f"<main><h1>Weirs</h1>{BODY}{content}</main>")


@pytest.mark.parametrize(
    "wrapper", ['<div class="sidebar-layout">', "<form>", '<div class="has-sidebar">', "<noscript>"]
)
def test_a_misleading_wrapper_does_not_take_the_content_with_it(wrapper):
    assert markdown(f"<body>{wrapper}{BODY}").count(SENTENCE) == 15


def test_a_page_made_of_what_elsewhere_is_furniture_keeps_it():
    assert markdown("<h1>Reviews</h1>" + f'<div class="reviews-item">{SENTENCE}</div>' * 30).count(SENTENCE) == 30


def test_a_long_section_does_not_push_out_a_short_one():
    text = markdown(f"<section><h2>Short</h2><p>Brief.</p></section><section><h2>Long</h2>{BODY}</section>")
    assert text.startswith("## Short\n\nBrief.\n\n## Long")


def test_the_title_and_introduction_are_kept_when_they_stand_outside_the_body():
    introduction = "This introduces the subject. " * 12
    text = markdown(f"<div><h1>Weirs</h1><span>3 min</span></div><div>{introduction}</div><div>{BODY}</div>")
    assert text.startswith(f"# Weirs\n\n{introduction.strip()}\n\n{SENTENCE}")


def test_the_links_of_an_index_are_its_content():
    assert markdown(f"<main><h1>Contents</h1><div><div><ul>{LINKS}</ul></div></div></main>").count("Marker") == 4


def test_comments_are_the_content_of_a_discussion():
    html = f'<div>{BODY}<div class="comments"><p>Try oiling it.</p><div class="signature">Marker</div></div></div>'
    assert markdown(html, "https://example.com/forum/stuck-gate").endswith("Try oiling it.")


def test_a_copy_for_small_screens_is_left_out_but_a_repeated_note_is_not():
    note = f"<div><p>{'Mind the current. ' * 8}</p></div>"
    text = f'<div class="part">{BODY}</div>'
    assert markdown(f'{text}{note}<div class="mobile-only">{note}</div>{text}').count("Mind the current.") == 8
    assert markdown(f"{text}{note}{text}{note}").count("Mind the current.") == 16


@pytest.mark.parametrize("opening", ["<div>", "<b>", "<ul><li>", "<table><tr><td>", "<blockquote>"])
def test_a_page_nested_thousands_deep_is_read(opening):
    assert SENTENCE in markdown(opening * 5000 + SENTENCE)
