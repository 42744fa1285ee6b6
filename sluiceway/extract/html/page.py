"""An HTML page: its content, what it says about itself, and where it leads."""

import re

from turbohtml import Document, Element, parse

from sluiceway.extract import media_types, text
from sluiceway.extract.content import Content, Unreadable
from sluiceway.extract.html import metadata
from sluiceway.extract.html.main_content import main_content
from sluiceway.extract.html.markdown import to_markdown
from sluiceway.extract.html.unseen import remove_unseen
from sluiceway.extract.raw import Raw
from sluiceway.extract.urls import web_urls

# The tags by which a browser knows HTML that was sent without a type.
_OPENING_TAGS = frozenset({"head", "body", "title", "meta", "script", "style", "h1", "div", "p", "table", "a", "main"})
_FRAMES = "frame[src], iframe[src]"
# Below this many characters a page may be only a notice, such as "Loading…" or "Redirecting to …".
_NOTICE_LENGTH = 300
# A page that waits longer than this before it moves on is meant to be read.
_REDIRECT_SECONDS = 30
_WAITING_FOR_SCRIPT = re.compile(
    r"^\W*(loading|please wait)\W*$|(enable|turn on|requires?|needs?|without) javascript"
    r"|javascript (is |must be |to be )?(required|disabled|enabled|not available)",
    re.IGNORECASE,
)


def recognises(raw: Raw) -> bool:
    if raw.is_binary:
        return False
    if raw.media_type in media_types.HTML:
        return True
    suffix = raw.file_name.suffix.lower()
    # Markdown may open with HTML, and a text file may be about it.
    if suffix in text.SUFFIXES or "markdown" in raw.media_type or not media_types.can_read(raw.media_type):
        return False
    if raw.first_tag == "html" or raw.has_html_doctype:
        return True
    is_untyped = raw.media_type in media_types.UNKNOWN
    return is_untyped and (suffix in (".html", ".htm", ".xhtml") or raw.first_tag in _OPENING_TAGS)


def read(raw: Raw) -> Content:
    document = parse(raw.body, encoding=raw.charset, positions=False, allow_declarative_shadow_roots=False)
    base = document.base_url(raw.name)
    meta = metadata.meta_tags(document)
    robots = metadata.robots_directives(document)
    delay, redirect = _refresh(document, base)
    links = () if robots & {"nofollow", "none"} else web_urls([*redirect, *_references(document)], base)
    title = metadata.title(document, meta) or raw.file_name.name
    facts = metadata.facts(document, meta)
    canonical = metadata.canonical(document, base)
    has_scripts = document.select_one("script:not([type*=json])") is not None

    # All else is read by now: finding the content takes the tree apart.
    body = document.select_one("body") or Element("body")
    chosen = _selected(document, raw.selector) if raw.selector else None
    content = chosen or body
    remove_unseen(content)
    markdown = to_markdown(chosen or main_content(body, raw.name), base)

    noindex, moves_on = bool(robots & {"noindex", "none"}), redirect if delay <= _REDIRECT_SECONDS else ()
    if noindex:
        skip_reason: str | None = "the page asks not to be indexed (meta robots noindex)"
    else:
        skip_reason = _why_no_document(markdown, moves_on, has_scripts)
    if raw.selector and not chosen and not skip_reason:
        raise Unreadable(f"the selector {raw.selector!r} matches nothing on this page")
    return Content(
        title, markdown, facts, links, canonical, skip_reason, bool(skip_reason) and not (noindex or moves_on)
    )


def _references(document: Document) -> list[str]:
    linking = document.select(f"a[href], area[href], {_FRAMES}")
    return [element.attr("src" if "frame" in element.tag else "href") or "" for element in linking]


def _refresh(document: Document, base: str) -> tuple[float, tuple[str, ...]]:
    """When a meta refresh happens, and where it leads unless it only reloads the page."""
    delay, target = document.meta_refresh(base) or (0, base)
    return delay, web_urls([target], base) if target != base else ()


def _selected(document: Document, selector: str) -> Element | None:
    """Everything that the selector matches, in one new element."""
    matches = document.select(selector)
    matched = set(matches)
    outermost = [match for match in matches if matched.isdisjoint(match.ancestors)]
    return Element("div", children=[Element("div", children=[match]) for match in outermost]) if matches else None


def _why_no_document(markdown: str, redirect: tuple[str, ...], has_scripts: bool) -> str | None:
    if len(markdown) < _NOTICE_LENGTH:
        if redirect:
            return f"the page only redirects to {redirect[0]}"
        if has_scripts and (not markdown or _WAITING_FOR_SCRIPT.search(markdown)):
            return "the page is only a JavaScript shell: its text is made by scripts, which are not run"
    return None if markdown else "the page has no text"
