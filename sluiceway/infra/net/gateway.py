"""An HTTP proxy on loopback, by which other programs get the address guard and the company's proxies."""

import asyncio
import secrets
from collections.abc import AsyncIterator, Mapping
from contextlib import ExitStack, asynccontextmanager, suppress
from dataclasses import dataclass, field
from urllib.parse import quote, unquote

from yarl import URL

from sluiceway.errors import ItemFailure, PassingFailure
from sluiceway.infra.net.egress import Egress, Link, Proxy, proxy_variables, status_in

# A name that the gateway answers for itself.
OWN_URL = "http://gateway.invalid/"

_HEAD_SECONDS = 30
_CONNECT_SECONDS = 60
_MAX_FAILURES = 100
_HOP_HEADERS = (b"connection:", b"keep-alive:", b"proxy-")
_CLOSE = b"Connection: close\r\n\r\n"
_CHALLENGE = b'HTTP/1.1 407 Proxy Authentication Required\r\nProxy-Authenticate: Basic realm="Sluiceway"\r\n'
_BROKEN = (OSError, EOFError, ValueError, asyncio.LimitOverrunError)


@dataclass
class Ticket:
    """One client's admission to the gateway."""

    # The gateway's address, with the ticket as its user name and password.
    url: URL
    # The variables that send a program through the gateway, and make it trust the private CA.
    env: dict[str, str]
    proxy: Proxy | None
    guarded: bool
    # By host, why the last connection to it failed. A program itself reports no more than a status.
    failures: dict[str, ItemFailure] = field(default_factory=dict)
    connections: set[asyncio.StreamWriter] = field(default_factory=set)


class Gateway:
    """It starts to listen when the first ticket is asked for."""

    def __init__(self, egress: Egress) -> None:
        self._egress = egress
        self._tickets: dict[str | None, Ticket] = {}
        self._server: asyncio.Server | None = None
        self._starting = asyncio.Lock()
        self._exits = ExitStack()
        self._trust: dict[str, str] = {}
        # No site can know its name, so none can pass its answer off as the gateway's.
        self._failure_header = f"Sluiceway-Failure-{secrets.token_hex(8)}"

    @asynccontextmanager
    async def ticket(self, proxy: Proxy | None = None, *, guarded: bool = True) -> AsyncIterator[Ticket]:
        """`proxy` is a connector's own. Without `guarded`, the operator must have chosen every address."""
        async with self._starting:
            if self._server is None:
                self._trust = self._exits.enter_context(self._egress.trust())
                self._server = await asyncio.start_server(self._serve, "127.0.0.1", 0, backlog=1024)
        url = URL(f"http://sluiceway:{secrets.token_hex(16)}@127.0.0.1:{self._server.sockets[0].getsockname()[1]}")
        key = Proxy.at(str(url)).authorization
        ticket = self._tickets[key] = Ticket(url, proxy_variables(str(url)) | self._trust, proxy, guarded)
        try:
            yield ticket
        finally:
            del self._tickets[key]
            for connection in ticket.connections:
                connection.transport.abort()

    def failure_in(self, status: int, headers: Mapping[str, str]) -> ItemFailure | None:
        """What an answer stands for, if the gateway itself gave it."""
        header = headers.get(self._failure_header)
        return (PassingFailure if status == 502 else ItemFailure)(unquote(header)) if header else None

    def close(self) -> None:
        if self._server:
            self._server.close()
        self._exits.close()

    async def _serve(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        # Nobody awaits this task, and Python 3.11 logs its cancellation as an error.
        with suppress(*_BROKEN, asyncio.CancelledError), ExitStack() as exits:
            exits.callback(writer.close)
            async with asyncio.timeout(_HEAD_SECONDS):
                request, *headers = await _read_head(reader)
            given = (line.partition(b":")[2] for line in headers if line.lower().startswith(b"proxy-authorization:"))
            if not (ticket := self._tickets.get(next(given, b"").strip().decode())):
                _write(writer, _CHALLENGE + b"Content-Length: 0\r\n" + _CLOSE)
                return
            ticket.connections.add(writer)
            exits.callback(ticket.connections.discard, writer)
            method, address, _ = request.decode("latin-1").split()
            if address == OWN_URL:
                _write(writer, b"HTTP/1.1 204 No Content\r\n" + _CLOSE)
                return
            target = URL(f"https://{address}" if method == "CONNECT" else address, encoded=True)
            try:
                link = await self._connect(ticket, method, target)
                exits.callback(link.writer.close)
                if method == "CONNECT":
                    _write(writer, b"HTTP/1.1 200 Connection established\r\n\r\n")
                else:
                    _write(link.writer, _request_head(method, address, headers, link.proxy))
                await _relay(Link(reader, writer), link, None if method == "CONNECT" else target)
            except ItemFailure as failure:
                if len(ticket.failures) < _MAX_FAILURES and not writer.is_closing():
                    ticket.failures[target.raw_host or ""] = failure
                status = "502 Bad Gateway" if isinstance(failure, PassingFailure) else "403 Forbidden"
                head = f"HTTP/1.1 {status}\r\n{self._failure_header}: {quote(str(failure))}\r\nContent-Length: 0\r\n"
                _write(writer, head.encode() + _CLOSE)

    async def _connect(self, ticket: Ticket, method: str, target: URL) -> Link:
        if not target.raw_host or (method != "CONNECT" and target.scheme != "http"):
            raise ItemFailure("is not a valid address")
        ticket.failures.pop(target.raw_host, None)
        try:
            async with asyncio.timeout(_CONNECT_SECONDS):
                return await self._egress.connect(target, ticket.proxy, guarded=ticket.guarded)
        except TimeoutError:
            raise ItemFailure(f"could not connect to {target.host} within {_CONNECT_SECONDS} s") from None


async def _read_head(reader: asyncio.StreamReader) -> list[bytes]:
    lines: list[bytes] = []
    while (line := await reader.readuntil(b"\n")).strip():
        if len(lines) > 500:
            raise ValueError("too many headers")
        lines.append(line)
    return lines


def _passed_on(headers: list[bytes]) -> bytes:
    """A connection carries one plain request, because the next could be for another host."""
    return b"".join(line for line in headers if not line.lower().startswith(_HOP_HEADERS)) + _CLOSE


def _request_head(method: str, address: str, headers: list[bytes], proxy: Proxy | None) -> bytes:
    path = "/" + address.partition("://")[2].partition("/")[2]
    line = f"{method} {address if proxy else path} HTTP/1.1\r\n".encode("latin-1")
    return line + (proxy.header if proxy else b"") + _passed_on(headers)


async def _relay(client: Link, server: Link, requested: URL | None) -> None:
    """Until either side hangs up."""

    async def send() -> None:
        with suppress(OSError):
            await _copy(client.reader, server.writer)
        server.writer.close()

    sending = asyncio.create_task(send())
    try:
        status = 100
        while requested and status < 200:
            try:
                first, *headers = await _read_head(server.reader)
                status = status_in(first)
            except _BROKEN:
                raise PassingFailure(f"{server.proxy or 'the server'} closed the connection") from None
            if status == 407:
                raise server.proxy.refusal(status, requested) if server.proxy else ItemFailure("HTTP 407")
            _write(client.writer, first + (_passed_on(headers) if status >= 200 else b"\r\n"))
        await _copy(server.reader, client.writer)
    finally:
        sending.cancel()


def _write(writer: asyncio.StreamWriter, data: bytes) -> None:
    # uvloop would raise a RuntimeError.
    if writer.is_closing():
        raise ConnectionResetError
    writer.write(data)


async def _copy(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
    while (chunk := await reader.read(1 << 16)) and not writer.is_closing():
        writer.write(chunk)
        await writer.drain()
