"""Which media types are worth downloading. Light enough for the fetching process to import."""

HTML = frozenset({"text/html", "application/xhtml+xml"})
TEXT = frozenset({"text/plain", "text/markdown", "text/x-markdown"})
XML = frozenset(
    {"text/xml", "application/xml", "application/rss+xml", "application/atom+xml", "application/rdf+xml"}
    | {"application/x-rss+xml", "application/x-atom+xml"}
)
GZIP = frozenset({"application/gzip", "application/x-gzip"})
# What a server says when it doesn't know.
UNKNOWN = frozenset({"", "application/octet-stream", "binary/octet-stream", "application/unknown", "*/*"})

_READABLE = HTML | TEXT | XML | GZIP | UNKNOWN


def essence(media_type: str | None) -> str:
    """The type without its parameters: `text/html` for `Text/HTML; charset=utf-8`."""
    return (media_type or "").partition(";")[0].strip().lower()


def can_read(media_type: str | None) -> bool:
    """Whether a body of this type might be read. A missing or vague type might."""
    return essence(media_type) in _READABLE
