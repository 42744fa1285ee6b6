"""Draws pages for one slice of one run, in a browser context of its own: no cookie, storage or cache is shared."""

import asyncio
from collections.abc import AsyncIterator, Callable, Mapping
from contextlib import AbstractAsyncContextManager, AsyncExitStack, aclosing, asynccontextmanager, suppress
from dataclasses import dataclass, field

from yarl import URL

from sluiceway.connectors.io import Io
from sluiceway.connectors.proxy import own_proxy
from sluiceway.connectors.source import Gone, Moved
from sluiceway.connectors.web import answers, sign_out, urls
from sluiceway.connectors.web.browser.chromium import MAX_TABS, Chromium, Unavailable
from sluiceway.connectors.web.browser.devtools import DevTools, Disconnected, Refused
from sluiceway.connectors.web.browser.tab import Crashed, Load, Request, Snapshot, Tab
from sluiceway.connectors.web.config import WebConfig, WebSecrets
from sluiceway.errors import ItemFailure, PassingFailure
from sluiceway.extract.content import Content
from sluiceway.infra.net.gateway import Ticket

# With fewer characters than this, a page whose data did not come shows an error rather than its text.
_NOTICE_LENGTH = 300
_OPENING_SECONDS = 60

Permit = Callable[[], AbstractAsyncContextManager[None]]


@dataclass(frozen=True)
class Drawn:
    snapshot: Snapshot
    requests: list[Request]
    # By host, why the gateway could not connect.
    failures: Mapping[str, ItemFailure]

    def fault(self, content: Content) -> Gone | ItemFailure | None:
        """A page has no status for its data. So where it shows little, its requests are asked instead."""
        if len(content.markdown) >= _NOTICE_LENGTH:
            return None
        page = urls.parse(self.snapshot.url)
        fault = self._first_fault(self.requests, page, content)
        own_scripts = [each for each in self.requests if not each.is_data and each.url.startswith(f"{page.origin}/")]
        # If its own site's scripts are all missing, a shell stays blank even when another site's come at the next try.
        if isinstance(fault, PassingFailure) and all(each.status in (404, 410) for each in own_scripts):
            return self._first_fault(own_scripts, page, content) or fault
        return fault

    def _first_fault(self, requests: list[Request], page: urls.Address, content: Content) -> Gone | ItemFailure | None:
        for request in requests:
            url, status = URL(request.url), request.status or 0
            name = f"its {'data' if request.is_data else 'script'} at {url.with_query(None)}"
            is_its_own = request.is_data and _stem(url.path) == _stem(URL(page.route[1:] or page.path).path)
            if status in (404, 410) and is_its_own:
                return Gone(f"{name} answers HTTP {status}")
            # A page may do without another site's script or counter.
            if not (content.is_shell or is_its_own or (request.is_data and request.url.startswith(f"{page.origin}/"))):
                continue
            if (request.has_failed or status >= 400) and (failure := self.failures.get(url.raw_host or "")):
                return type(failure)(f"{name} could not be loaded: {failure}")
            if status == 429 or status >= 500:
                return PassingFailure(f"{name} answers HTTP {status}")
            if status >= 400 and (content.is_shell or is_its_own):
                return ItemFailure(f"{name} answers HTTP {status}")
            if request.is_pending or (request.has_failed and status < 400):
                return ItemFailure(f"{name} did not arrive")
        return None


@dataclass
class _Context:
    devtools: DevTools
    id: str
    idle: list[Tab] = field(default_factory=list)


class _Disturbed(ItemFailure):
    """Another page may be to blame."""


class Renderer:
    def __init__(self, config: WebConfig, secrets: Mapping[str, WebSecrets]) -> None:
        self._config, self._secrets = config, secrets
        self._places = asyncio.Semaphore(min(config.concurrency, MAX_TABS // 2))
        self._opening, self._second_tries = asyncio.Lock(), asyncio.Lock()
        self._exits = AsyncExitStack()
        self._borrowed: tuple[Chromium, Ticket] | None = None
        self._context: _Context | None = None
        # Remembered, or each page would wait for another attempt to install it.
        self._unavailable: str | None = None

    async def render(self, url: str, io: Io, permit: Permit) -> Drawn | Moved | Gone:
        async with self._places:
            chromium, ticket = await self._borrow(io)
            async with chromium.places.take():
                with suppress(_Disturbed):
                    return await self._try(url, io, permit, chromium, ticket, fresh=False)
                # One at a time, so that a page that ends the browser does not end the others' second try too.
                async with self._second_tries:
                    return await self._try(url, io, permit, chromium, ticket, fresh=True)

    async def aclose(self) -> None:
        if self._borrowed:
            self._leave_context(self._borrowed[0])
        await self._exits.aclose()

    async def _try(
        self, url: str, io: Io, permit: Permit, chromium: Chromium, ticket: Ticket, *, fresh: bool
    ) -> Drawn | Moved | Gone:
        page, seconds = urls.parse(url), self._config.timeout_seconds
        load = Load(url, lambda other: _identity(other) == page.identity, lambda other: self._headers(page, other))
        try:
            async with self._tab(chromium, ticket, fresh) as tab:
                async with permit(), asyncio.timeout(seconds) as limit:
                    await tab.navigate(load)
                    if answers.is_passing_fault(load):
                        io.pacer.rest(page.host, answers.rest_asked_for(load))
                        raise PassingFailure(answers.status_of(load))
                if load.status in (404, 410):
                    return Gone(answers.status_of(load))
                if load.status >= 400:
                    raise ItemFailure(f"{answers.status_of(load)} in the browser")
                async with asyncio.timeout_at(limit.when()):
                    snapshot = await tab.draw(load, self._config.wait_for, seconds / 2)
        except Disconnected:
            raise _Disturbed("the browser crashed while drawing it") from None
        except Crashed:
            kind = ItemFailure if load.loader else _Disturbed
            raise kind("it crashed its tab in the browser, most likely by using too much memory") from None
        except Refused as error:
            raise _Disturbed(f"the browser refused it: {error}") from None
        except TimeoutError:
            wanted = f"did not show {self._config.wait_for}" if self._config.wait_for else "was not drawn"
            # The tab's last page may still hold it up.
            kind = ItemFailure if load.loader or (load.has_begun and not load.status) else _Disturbed
            raise kind(f"{wanted} within {seconds:g} s") from None
        if snapshot is None:
            return Moved(load.moved_to or url)
        # An application may note its state in the query. docsify's names a heading, which the snapshot leaves out.
        with_query = snapshot.is_docsify
        if _identity(snapshot.url, with_query=with_query) != _identity(url, with_query=with_query):
            return Moved(snapshot.url)
        return Drawn(snapshot, load.own_requests(), ticket.failures)

    def _headers(self, page: urls.Address, url: str) -> Mapping[str, str] | None:
        try:
            address = urls.parse(url)
        except ValueError:
            return {}
        # Another site's page must not act in the connector's name.
        if not (page.origin in self._secrets and (secrets := self._secrets.get(address.origin)) and secrets.headers):
            return {}
        return None if sign_out.is_named_by(address) and address.identity != page.identity else secrets.headers

    async def _borrow(self, io: Io) -> tuple[Chromium, Ticket]:
        async with self._opening:
            if self._borrowed is None:
                ticket = io.http.gateway.ticket(own_proxy(self._config.proxy, self._secrets))
                self._borrowed = (
                    await self._exits.enter_async_context(io.borrow(Chromium, lambda: aclosing(Chromium(io)))),
                    await self._exits.enter_async_context(ticket),
                )
            return self._borrowed

    @asynccontextmanager
    async def _tab(self, chromium: Chromium, ticket: Ticket, fresh: bool) -> AsyncIterator[Tab]:
        """It is used again only after a page that went well."""
        context = await self._open_context(chromium, ticket)
        tab = context.idle.pop() if context.idle and not fresh else await self._open_tab(chromium, context, ticket)
        is_kept = False
        try:
            yield tab
            is_kept = tab.is_usable and context is self._context and chromium.open_tabs <= MAX_TABS
        finally:
            if is_kept:
                tab.halt()
                context.idle.append(tab)
            else:
                tab.close()
                chromium.open_tabs -= 1

    async def _open_tab(self, chromium: Chromium, context: _Context, ticket: Ticket) -> Tab:
        sees_all = any(secrets.headers for secrets in self._secrets.values())
        async with asyncio.timeout(_OPENING_SECONDS):
            tab = await Tab.open(context.devtools, context.id, ticket, chromium.user_agent, sees_all)
        chromium.open_tabs += 1
        return tab

    async def _open_context(self, chromium: Chromium, ticket: Ticket) -> _Context:
        async with self._opening:
            try:
                devtools = None if self._unavailable else await chromium.running()
            except Unavailable as error:
                devtools, self._unavailable = None, str(error)
            if devtools is None:
                advice = "or set render to never to skip what scripts draw"
                raise ItemFailure(f"it takes a browser to draw its JavaScript, but {self._unavailable}, {advice}")
            if self._context and self._context.devtools is devtools:
                return self._context
            self._leave_context(chromium)
            try:
                async with asyncio.timeout(_OPENING_SECONDS):
                    proxy = {"proxyServer": str(ticket.url.origin()), "proxyBypassList": "<-loopback>"}
                    id = (await devtools.call("Target.createBrowserContext", **proxy))["browserContextId"]
                    context = self._context = _Context(devtools, id)
                    devtools.send("Browser.setDownloadBehavior", behavior="deny", browserContextId=id)
                    context.idle.append(await self._open_tab(chromium, context, ticket))
                    await context.idle[0].show_ticket()
            except BaseException as error:
                self._leave_context(chromium)
                if isinstance(error, TimeoutError):  # The browser hangs. The next page starts another.
                    devtools.reading.cancel()
                raise
            return context

    def _leave_context(self, chromium: Chromium) -> None:
        context, self._context = self._context, None
        if context:
            chromium.open_tabs -= len(context.idle)
            while context.idle:
                context.idle.pop().close()
            context.devtools.send("Target.disposeBrowserContext", browserContextId=context.id)


def _identity(url: str, *, with_query: bool = True) -> str:
    try:
        address = urls.parse(url)
    except ValueError:
        return url
    return address.identity if with_query else "#".join(part.partition("?")[0] for part in address.identity.split("#"))


def _stem(path: str) -> str:
    name = path.rstrip("/").removesuffix("/README.md").rpartition("/")[2]
    return name.removesuffix(".md").removesuffix(".json")
