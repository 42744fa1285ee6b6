"""One page has many spellings. An Address holds the one to fetch, and the one by which pages are told apart."""

import re
from dataclasses import dataclass
from functools import lru_cache
from urllib.parse import parse_qsl, unquote, urljoin

import re2
from w3lib.url import canonicalize_url
from yarl import URL

from sluiceway.infra.http import as_written

MAX_LENGTH = 8000

_SESSION_NAMES = "jsessionid|phpsessid|aspsessionid[a-z]*|cfid|cftoken"
_TRACKING = re.compile(
    rf"(utm_\w+|gclid|dclid|fbclid|msclkid|mc_cid|mc_eid|_ga|_gl|{_SESSION_NAMES})(=|$)", re.IGNORECASE
)
_SESSION_IN_PATH = re.compile(r";jsessionid=[^/;?#]*", re.IGNORECASE)
_SESSION = re.compile(
    rf"(?:;|(\?)|&(?:amp;)?)(?:{_SESSION_NAMES})=[\w.!:,+%-]*(?(1)(&(?:amp;)?)?)".encode(), re.IGNORECASE
)
_ATTRIBUTE = re.compile(rb"""\b(?:href|src|action)\s*=\s*["']?[^"'\s>]+""", re.IGNORECASE)
# Every page is searched for these. RE2 leaps from one rare first letter to the next, which `re` and `in` do not.
_SESSION_SIGNS = [re2.compile(sign) for sign in (b"jsessionid=", b"SESS(IONID|ID=)", b"CFID=")]
_ROUTE = re.compile(r"#(!/?|/)(?=[^/#?])[^#]+")
_FOLDER_ENDING = re.compile(r"/(index\.html?)?$")


@dataclass(frozen=True, slots=True)
class Address:
    url: str
    origin: str
    # With the port, unless that is the scheme's own. Like `identity` it has no scheme: a site may be linked by both.
    host: str
    path: str
    identity: str
    # A fragment by which a script chooses the page, such as `#/guide`. It is part of `url` and `identity`.
    route: str

    @property
    def folder(self) -> str:
        return self.host + self.path[: self.path.rindex("/") + 1]

    def spellings(self) -> list[str]:
        rests = {self.url.partition("://")[2], self.identity}
        rests |= {self.identity + ending for ending in ("/", "/index.html", "/index.htm")}
        return [f"{scheme}://{rest}" for scheme in ("http", "https") for rest in rests]

    def names(self, other: "Address") -> bool:
        """Whether its query says to return to the other address or its site, as OAuth, SAML and sign-in forms do."""
        for name, value in parse_qsl(self.url.partition("?")[2]):
            if name == "SAMLRequest" or value.partition("?")[0] == unquote(other.path) or f"//{other.host}/" in value:
                return True
        return False

    def is_below(self, folder: str) -> bool:
        return f"{self.host}{self.path}/".startswith(folder)


@lru_cache(maxsize=8192)
def parse(link: str) -> Address:
    """Raises ValueError with the cause, unless it is an absolute HTTP address with no credentials."""
    if len(link) > MAX_LENGTH:
        raise ValueError(f"has more than {MAX_LENGTH} characters")
    try:
        link = _SESSION_IN_PATH.sub("", link.strip())
        url, written = URL(link), as_written(link)
        host = url.host_port_subcomponent
    except ValueError:
        raise ValueError("is not a valid URL") from None
    if url.scheme not in ("http", "https") or not host:
        raise ValueError("must be a URL that starts with http:// or https://")
    if url.raw_user is not None or url.raw_password is not None:
        raise ValueError("has a user name or password in it; put an Authorization header in the connector's secrets")
    origin, identity = f"{url.scheme}://{host}", host + _FOLDER_ENDING.sub("", url.raw_path)
    if query := _query(url):
        identity += canonicalize_url(f"/{query}").removeprefix("/")
    route = found[0] if (found := _ROUTE.match(f"#{url.raw_fragment}")) else ""
    address = origin + written.raw_path + _query(written) + route
    return Address(address, origin, host, url.raw_path, identity + route, route)


def _query(url: URL) -> str:
    query = "&".join(pair for pair in url.raw_query_string.split("&") if not _TRACKING.match(pair))
    return query and f"?{query}"


def without_sessions(html: bytes) -> bytes:
    """A server that gets no cookie may write a new session id into every link of every answer."""
    if not any(sign.search(html) for sign in _SESSION_SIGNS):
        return html
    return _ATTRIBUTE.sub(lambda link: _SESSION.sub(lambda id: b"?" if id[2] else b"", link[0]), html)


def resolve(base: str, reference: str) -> str:
    try:
        return urljoin(base, reference.strip())
    except ValueError:
        return reference
