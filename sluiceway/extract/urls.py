"""Addresses as a browser would resolve them."""

import re
from collections.abc import Iterable
from urllib.parse import urljoin

_WEB_URL = re.compile(r"https?://[^/?#]", re.IGNORECASE)
# The URL standard trims these from both ends, and drops tabs and line breaks anywhere.
_PADDING = "".join(map(chr, range(0x21)))
_IGNORED = re.compile("[\0\t\n\r]")


def resolve(reference: str, base: str) -> str | None:
    """The address that a reference stands for, or None if it is malformed."""
    try:
        return urljoin(base, _IGNORED.sub("", reference.strip(_PADDING)))
    except ValueError:
        return None


def web_urls(references: Iterable[str], base: str) -> tuple[str, ...]:
    """The http(s) addresses among the references: absolute, in order, without fragments or repeats."""
    distinct = dict.fromkeys(reference.partition("#")[0] for reference in references)
    urls = (resolve(reference, base.partition("#")[0]) for reference in distinct)
    return tuple(dict.fromkeys(url for url in urls if url and _WEB_URL.match(url)))
