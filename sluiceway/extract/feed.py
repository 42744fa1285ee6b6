"""RSS and Atom feeds, read for the addresses of their entries."""

from io import BytesIO

from sluiceway.extract.content import Index, IndexKind, Unreadable
from sluiceway.extract.raw import Raw
from sluiceway.extract.urls import web_urls


def recognises(raw: Raw) -> bool:
    # RSS 1.0 shares its root element with every other RDF file.
    return raw.first_tag in ("rss", "feed") or (raw.first_tag == "rdf" and "purl.org/rss/" in raw.head)


def read(raw: Raw) -> Index:
    """A damaged feed gives the entries that can be made out: unlike a sitemap, it never causes a removal."""
    import feedparser  # slow to import, and most crawls meet no feed

    headers = {"content-location": raw.name}
    if raw.charset:
        headers["content-type"] = f"application/xml; charset={raw.charset}"
    try:
        # Given anything but a stream, feedparser would try to open it as a path or a URL.
        feed = feedparser.parse(
            BytesIO(raw.body), response_headers=headers, sanitize_html=False, resolve_relative_uris=False
        )
    except (ValueError, OverflowError) as error:  # a character reference that stands for no character
        raise Unreadable(f"the feed is malformed: {error}") from None
    fault = feed.get("bozo_exception")
    if fault and not feed.entries and not isinstance(fault, feedparser.ThingsNobodyCaresAboutButMe):
        raise Unreadable(f"the feed is malformed or cut short: {fault}")
    return Index(IndexKind.FEED, web_urls((entry.link for entry in feed.entries if entry.get("link")), raw.name))
