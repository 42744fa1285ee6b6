"""One page has many spellings. An Address holds the one to fetch, and the one by which pages are told apart."""

import re
from dataclasses import dataclass
from functools import lru_cache

from w3lib.url import canonicalize_url
from yarl import URL

MAX_LENGTH = 8000

_TRACKING = re.compile(r"(utm_\w+|gclid|dclid|fbclid|msclkid|mc_cid|mc_eid|_ga|_gl)(=|$)", re.IGNORECASE)
_FOLDER_ENDING = re.compile(r"/(index\.html?)?$")


@dataclass(frozen=True, slots=True)
class Address:
    url: str
    origin: str
    # With the port, unless that is the scheme's own. Like `identity` it has no scheme: a site may be linked by both.
    host: str
    path: str
    identity: str

    @property
    def folder(self) -> str:
        return self.host + self.path[: self.path.rindex("/") + 1]

    def spellings(self) -> list[str]:
        rests = {self.url.partition("://")[2], self.identity}
        rests |= {self.identity + ending for ending in ("/", "/index.html", "/index.htm")}
        return [f"{scheme}://{rest}" for scheme in ("http", "https") for rest in rests]

    def is_below(self, folder: str) -> bool:
        return f"{self.host}{self.path}/".startswith(folder)


@lru_cache(maxsize=8192)
def parse(link: str) -> Address:
    """Raises ValueError with the cause, unless it is an absolute HTTP address with no credentials."""
    if len(link) > MAX_LENGTH:
        raise ValueError(f"has more than {MAX_LENGTH} characters")
    try:
        url = URL(link.strip())
        host = url.host_port_subcomponent
    except ValueError:
        raise ValueError("is not a valid URL") from None
    if url.scheme not in ("http", "https") or not host:
        raise ValueError("must be a URL that starts with http:// or https://")
    if url.raw_user is not None or url.raw_password is not None:
        raise ValueError("has a user name or password in it; put an Authorization header in the connector's secrets")
    query = "&".join(pair for pair in url.raw_query_string.split("&") if not _TRACKING.match(pair))
    origin, path, suffix = f"{url.scheme}://{host}", url.raw_path, f"?{query}" if query else ""
    identity = host + _FOLDER_ENDING.sub("", path)
    if query:
        identity += canonicalize_url(f"/{suffix}").removeprefix("/")
    return Address(origin + path + suffix, origin, host, path, identity)


def resolve(base: str, reference: str) -> str:
    try:
        return str(URL(base).join(URL(reference)))
    except ValueError:
        return reference
