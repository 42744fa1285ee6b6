"""Addresses as a browser would resolve them."""

import re
from collections.abc import Iterable
from functools import lru_cache
from urllib.parse import urljoin

_WEB_URL = re.compile(r"https?://[^/?#]", re.IGNORECASE)
_ORIGIN = re.compile(r"https?://[\w.:-]+(?=[/?#]|$)", re.ASCII)
# The URL standard trims these from both ends, and drops tabs and line breaks anywhere.
_PADDING = "".join(map(chr, range(0x21)))
_IGNORED = re.compile("[\0\t\n\r]")


def resolve(reference: str, base: str) -> str | None:
    """The address that a reference stands for, or None if it is malformed."""
    reference, hash_sign, fragment = _IGNORED.sub("", reference.strip(_PADDING)).partition("#")
    url = _join(base, reference)
    return None if url is None else url + hash_sign + fragment


@lru_cache(maxsize=1024)
def _join(base: str, reference: str) -> str | None:
    # A page has hundreds of links and urljoin is slow, so the two commonest forms go without it.
    if "/." not in reference and not reference.endswith("?"):
        if _ORIGIN.match(reference):
            return reference
        if reference[:1] == "/" and "//" not in reference and (origin := _ORIGIN.match(base)):
            return origin[0] + reference
    try:
        return urljoin(base.partition("#")[0], reference)
    except ValueError:
        return None


def web_urls(references: Iterable[str], base: str) -> tuple[str, ...]:
    """The http(s) addresses among the references: absolute, in order, without fragments or repeats."""
    distinct = dict.fromkeys(reference.partition("#")[0] for reference in references)
    urls = (resolve(reference, base) for reference in distinct)
    return tuple(dict.fromkeys(url for url in urls if url and _WEB_URL.match(url)))
