"""robots.txt, by RFC 9309."""

from aiohttp import ClientResponse
from protego import Protego

from sluiceway.infra.http import PRODUCT, read_body

MAX_REDIRECTS = 5
_MAX_BYTES = 512 * 1024


class Robots:
    def __init__(self, text: str = "") -> None:
        self._rules = Protego.parse(text)
        self.delay = self._rules.crawl_delay(PRODUCT) or 0

    def allows(self, url: str) -> bool:
        return self._rules.can_fetch(url, PRODUCT)


async def read_robots(response: ClientResponse) -> Robots:
    """A site that has none, or refuses it, may be crawled freely."""
    if response.status >= 300:
        return Robots()
    return Robots((await read_body(response, _MAX_BYTES)).decode("utf-8-sig", errors="replace"))


def header_says_noindex(response: ClientResponse) -> bool:
    for header in response.headers.getall("X-Robots-Tag", ()):
        agent, colon, rules = header.lower().partition(":")
        if not colon or "," in agent or agent.strip() == "unavailable_after":
            rules = header.lower()
        elif agent.strip() != PRODUCT.lower():
            continue
        if {"noindex", "none"} & {rule.strip() for rule in rules.split(",")}:
            return True
    return False
