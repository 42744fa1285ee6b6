import asyncio
import mimetypes
from collections import defaultdict
from collections.abc import AsyncIterator, Iterable, Mapping
from contextlib import AbstractAsyncContextManager, asynccontextmanager
from copy import copy
from dataclasses import replace
from typing import Any
from urllib.parse import unquote

from aiohttp import ClientResponse

from sluiceway.connectors.io import Io
from sluiceway.connectors.proxy import own_proxy, proxy_origins
from sluiceway.connectors.source import (
    REDIRECT,
    Answer,
    Barred,
    Fetched,
    Gone,
    Item,
    Listing,
    Moved,
    Reading,
    Skipped,
    Source,
    Text,
    Unfollowed,
    text_of,
)
from sluiceway.connectors.web import answers, lists, robots, sign_out, urls
from sluiceway.connectors.web.browser.renderer import Drawn, Renderer
from sluiceway.connectors.web.config import WebConfig, WebSecrets
from sluiceway.connectors.web.scope import Scope
from sluiceway.errors import ItemFailure, PassingFailure
from sluiceway.extract.content import Content, Index, IndexKind
from sluiceway.extract.media_types import HTML, can_read
from sluiceway.infra.fairness import give_back_room
from sluiceway.infra.net.retrying import with_retries

_NO_PAGES = ("application/zip", "application/x-tar", "text/css", "text/javascript", "application/javascript")
_MAX_RESPELLINGS = 5
_MAX_WINDOW = 96
# Items that are being parsed hold a place in the window too.
_PARSING_PLACES = 8
# A failure to read robots.txt stands for this long, so that each waiting page doesn't ask again.
_ROBOTS_FAILURE_SECONDS = 0.2


class Web(Source):
    """Web pages, found by following links or listed in a sitemap or a feed."""

    Config = WebConfig
    Secrets = WebSecrets
    crawls = True
    meets_walls = True
    incidental_keys = frozenset({"concurrency", "timeoutSeconds", "maxPages", "maxDepth", "proxy"})
    list_name = "a sitemap or a feed"

    config: WebConfig

    def __init__(self, config: WebConfig, secrets: Mapping[str, WebSecrets]) -> None:
        super().__init__(config, secrets)
        self._hosts = {urls.parse(url).host for url in config.urls}
        self.window = min(config.concurrency * len(self._hosts) + _PARSING_PLACES, _MAX_WINDOW)
        self.max_pages = config.max_pages
        self.selector = config.selector
        self._signed_in = {origin for origin, bound in secrets.items() if bound.headers}
        self._scope = Scope(config, self._signed_in)
        self._renderer = Renderer(config, secrets)
        self._robots: dict[str, robots.Robots | ItemFailure] = {}
        self._robots_locks: dict[str, asyncio.Lock] = defaultdict(asyncio.Lock)
        # The last one is enough for the usual mistake, which is every page naming the same address as canonical.
        self._canonical: tuple[str, str | None] | None = None

    @classmethod
    def origins(cls, config: Mapping[str, Any]) -> list[str]:
        return sorted({urls.parse(url).origin for url in config.get("urls", ())}) + proxy_origins(config)

    def seeds(self) -> Iterable[Item]:
        return [Item(url, is_root=True) for url in self.config.urls]

    def identity(self, key: str) -> str:
        try:
            return urls.parse(key).identity
        except ValueError:
            return key

    def spellings(self, key: str) -> list[str]:
        return [key, *urls.parse(key).spellings()]

    def could_have(self, key: str) -> bool:
        try:
            return urls.parse(key).host in self._hosts
        except ValueError:
            return False

    def may_peek(self, origin: Item, key: str) -> bool:
        """What a crawl would follow, and the rest of its own sites, where a sign-in page usually is."""
        if not isinstance(self._scope.follow(origin, REDIRECT, key), Unfollowed):
            return True
        if not self.could_have(key):
            return False
        return not (self._scope.exclusion(address := urls.parse(key)) or self._scope.signs_out(address))

    def may_be_page(self, key: str) -> bool:
        name = urls.parse(key).path
        media_type, _ = mimetypes.guess_type(name)
        return not (media_type or "").startswith(("image/", "audio/", "video/", "font/", *_NO_PAGES)) or can_read(
            media_type, name
        )

    def follow(self, parent: Item, kind: str, link: str) -> Item | Unfollowed:
        return self._scope.follow(parent, kind, link)

    async def fetch(self, item: Item, version: str | None, io: Io) -> Answer:
        url = item.key
        for _ in range(_MAX_RESPELLINGS):
            try:
                address = urls.parse(url)
            except ValueError as error:
                raise ItemFailure(str(error)) from None
            rules = await self._robots_of(address.origin, io)
            if not rules.allows(url):
                return Barred("barred by robots.txt")
            async with self._get(url, io, answers.conditions(version), rules.delay) as response:
                if (location := answers.redirect_of(response)) is None:
                    exclusion = self._scope.exclusion(address)
                    return await answers.interpret(
                        response, address.url, conditional=bool(version), exclusion=exclusion
                    )
            # As in a browser, a route outlasts a redirect.
            url = self._target(url, location if "#" in location else location + address.route)
            # Another page is another item, so it is fetched once however many lead to it.
            if self.identity(url) != address.identity:
                return _moved(item.key, url)
        raise ItemFailure("redirects in a loop")

    async def read(self, item: Item, fetched: Fetched, io: Io) -> Reading:
        if item.is_root and (listing := lists.listing_in(fetched, item.key)):
            return listing
        always = self.config.render == "always" and fetched.media_type in HTML
        try:
            content = await self.extract(item, fetched, io)
        except ItemFailure:
            # The selector may match only once the page is drawn.
            if not always:
                raise
            return await self._read_drawn(item, fetched, io)
        match content:
            case Index(kind, links):
                return Listing(links, kind, is_rolling=kind is IndexKind.FEED)
            case Skipped():
                return content
            case Content(refresh_to=str(target)) if self.identity(target) != self.identity(item.key):
                return _moved(item.key, self._target(item.key, target))
        if always or (content.is_shell and self.config.render == "auto"):
            return await self._read_drawn(item, fetched, io)
        # Where no script is run, a route names no other page.
        if route := urls.parse(item.key).route:
            return Moved(item.key.removesuffix(route))
        return await self._text(item, fetched, content, io)

    async def aclose(self) -> None:
        await self._renderer.aclose()

    async def _read_drawn(self, item: Item, shell: Fetched, io: Io) -> Reading:
        address = urls.parse(item.key)
        delay = (await self._robots_of(address.origin, io)).delay
        give_back_room()
        drawn = await self._renderer.render(item.key, io, lambda: self._permit(address, io, delay))
        if not isinstance(drawn, Drawn):
            return _moved(item.key, self._target(item.key, drawn.key)) if isinstance(drawn, Moved) else drawn
        page = drawn.snapshot
        fetched = replace(shell, body=b"<!doctype html>" + page.html.encode(), media_type="text/html", charset="utf-8")
        content = await self.extract(item, fetched, io)
        if not isinstance(content, Content):
            return Skipped("the browser shows no page")
        if isinstance(fault := None if content.asks_for_password else drawn.fault(content), ItemFailure):
            raise copy(fault)  # Raising a variable makes a cycle with this frame, which would keep the page in memory.
        if isinstance(fault, Gone):
            return fault
        if content.is_shell and content.skip_reason:
            content = replace(content, skip_reason="the page has no text, even after its JavaScript has run")
        # A page without links may have asked that none be followed.
        content = replace(content, links=content.links and (*content.links, *page.routes))
        if address.route or (page.is_docsify and "#/" in page.url):
            # The fragment is taken, so a heading's anchor cannot stand there alone.
            route = unquote(address.route[1:]) or "/"
            places = (
                replace(each, anchor=f"{route}?id={each.anchor}" if page.is_docsify and each.anchor else None)
                for each in content.places
            )
            content = replace(content, places=tuple(places))
        # Its data may change while its shell does not.
        return replace(await self._text(item, fetched, content, io), is_volatile=True)

    async def _text(self, item: Item, fetched: Fetched, content: Content, io: Io) -> Text:
        text = replace(text_of(fetched, content), url=item.key)
        if self._signed_in and text.links and fetched.media_type in HTML:
            exits = await io.parsers.run(sign_out.labelled_links, fetched.body, fetched.charset, item.key)
            text = replace(text, links=tuple(link for link in text.links if link not in exits))
        if content.asks_for_password:
            # Its links, such as to the terms of use, would make a crawl that never got in look like a success.
            links = () if item.is_root else text.links
            return replace(text, is_blank=False, skip_reason="the site asks to sign in", is_sign_in=True, links=links)
        if text.skip_reason or not (original := await self._original_of(item, content, io)):
            return text
        # The original may change or go while this copy doesn't.
        reason = f"the same page as {original.key}, which it names as canonical"
        return replace(text, skip_reason=reason, copy_of=original, is_volatile=True)

    async def _original_of(self, page: Item, content: Content, io: Io) -> Item | None:
        """A page may name the wrong address as canonical, so one counts only if it really has the same text."""
        if not (named := self._other_canonical(page, content)):
            return None
        found = self._scope.follow(replace(page, is_root=False), REDIRECT, named)
        # A listed page may redirect anywhere, but its mere word must not send the crawl to another site.
        if isinstance(found, Unfollowed) or urls.parse(found.key).host not in {*self._hosts, urls.parse(page.key).host}:
            return None
        if self._canonical is None or self._canonical[0] != found.key:
            self._canonical = found.key, await self._own_text(found, io)
        return found if self._canonical[1] == content.markdown else None

    async def _own_text(self, item: Item, io: Io) -> str | None:
        """The page's Markdown, if it is a document that doesn't itself defer to another."""
        try:
            fetched = await with_retries(lambda: self.fetch(item, None, io))
            if not isinstance(fetched, Fetched) or fetched.skip_reason:
                return None
            content = await self.extract(item, fetched, io)
        except ItemFailure:
            return None
        if not isinstance(content, Content) or content.skip_reason or self._other_canonical(item, content):
            return None
        return content.markdown

    def _other_canonical(self, page: Item, content: Content) -> str | None:
        named = content.canonical
        return named if named and self.identity(named) != self.identity(page.key) else None

    @asynccontextmanager
    async def _get(
        self, url: str, io: Io, headers: Mapping[str, str], interval: float
    ) -> AsyncIterator[ClientResponse]:
        address, proxy = urls.parse(url), own_proxy(self.config.proxy, self.secrets)
        if secrets := self.secrets.get(address.origin):
            headers = {**secrets.headers, **headers}
        async with (
            self._permit(address, io, interval),
            io.http.request("GET", url, headers=headers, timeout=self.config.timeout_seconds, proxy=proxy) as response,
        ):
            if answers.is_passing_fault(response):
                io.pacer.rest(address.host, answers.rest_asked_for(response))
                raise PassingFailure(answers.status_of(response))
            yield response

    def _permit(self, address: urls.Address, io: Io, interval: float) -> AbstractAsyncContextManager[None]:
        give_back_room()
        return io.pacer.permit(address.host, concurrency=self.config.concurrency, interval=interval, shared=True)

    @staticmethod
    def _target(url: str, location: str) -> str:
        target = urls.resolve(url, location)
        try:
            urls.parse(target)
        except ValueError as error:
            raise ItemFailure(f"redirects to an address that {error}") from None
        return target

    async def _robots_of(self, origin: str, io: Io) -> robots.Robots:
        async with self._robots_locks[origin]:
            if origin not in self._robots:
                try:
                    self._robots[origin] = await self._fetch_robots(f"{origin}/robots.txt", io)
                except ItemFailure as failure:
                    # With no rules to go by nothing may be fetched. As a failure, that also removes nothing.
                    self._robots[origin] = failure
                    asyncio.get_running_loop().call_later(_ROBOTS_FAILURE_SECONDS, self._robots.pop, origin)
            rules = self._robots[origin]
        if isinstance(rules, ItemFailure):
            raise type(rules)(f"{rules} (while asking for robots.txt)")
        return rules

    async def _fetch_robots(self, url: str, io: Io) -> robots.Robots:
        for _ in range(robots.MAX_REDIRECTS + 1):
            async with self._get(url, io, {}, interval=0) as response:
                if (location := answers.redirect_of(response)) is None:
                    return await robots.read_robots(response)
            url = self._target(url, location)
        return robots.Robots()


def _moved(origin: str, target: str) -> Moved:
    here, there = urls.parse(origin), urls.parse(target)
    # A target whose own path ends like the origin's is the same page elsewhere, whatever its query says.
    is_same_page = here.path != "/" and there.path.rstrip("/").endswith(here.path.rstrip("/"))
    names_origin = not is_same_page and there.names(here)
    return Moved(target, there.host + there.path if names_origin else there.identity, names_origin)
