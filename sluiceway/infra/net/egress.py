"""The way out of this network: what may be reached, through which proxies, and whose certificates are trusted."""

import asyncio
import errno
import os
import socket
import ssl
import tempfile
from base64 import b64encode
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from ipaddress import ip_address, ip_network
from pathlib import Path
from typing import Self

import aiohappyeyeballs
from yarl import URL

from sluiceway.errors import ItemFailure, PassingFailure
from sluiceway.infra.net.addresses import refusal_of
from sluiceway.infra.settings import Settings

TRUST_ADVICE = "If a private CA signed it, name that CA's certificate in the server's SLUICEWAY_CA_FILE"

# Where only the proxy can resolve names, a look-up may never be answered.
_LOOKUP_SECONDS = 3


@dataclass(frozen=True)
class Proxy:
    url: URL
    authorization: str | None = field(default=None, repr=False)

    @classmethod
    def at(cls, address: str, password: str | None = None) -> Self:
        url = URL(address)
        password = password or url.password or ""
        credentials = b64encode(f"{url.user or ''}:{password}".encode()).decode()
        return cls(url.origin(), f"Basic {credentials}" if url.user or password else None)

    def __str__(self) -> str:
        return f"the proxy {self.url.host_subcomponent}:{self.url.port}"

    @property
    def header(self) -> bytes:
        return f"Proxy-Authorization: {self.authorization}\r\n".encode() if self.authorization else b""

    def refusal(self, status: int, target: URL) -> ItemFailure:
        if status in (401, 407):
            return ItemFailure(f"{self} {'refuses the' if self.authorization else 'asks for a'} user name and password")
        kind = PassingFailure if status >= 500 else ItemFailure
        return kind(f"{self} would not connect to {target.host_subcomponent}:{target.port}: HTTP {status}")


@dataclass(frozen=True)
class Link:
    reader: asyncio.StreamReader
    writer: asyncio.StreamWriter
    # Set if it ends at a proxy, which is to be sent whole requests.
    proxy: Proxy | None = None


class Egress:
    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self.ca_file = settings.ca_file
        self.proxy = Proxy.at(settings.proxy_url.get_secret_value()) if settings.proxy_url else None

    def tls(self) -> ssl.SSLContext:
        context = ssl.create_default_context()
        if self.ca_file:
            context.load_verify_locations(self.ca_file)
        return context

    def proxies_to(self, target: URL, own: Proxy | None = None) -> list[Proxy]:
        """In the order in which they are passed. A connector's own proxy lies behind the operator's."""
        host = ((own.url if own else target).raw_host or "").rstrip(".")
        is_exception = any(_covers(exception, host) for exception in self._settings.proxy_exceptions)
        return [proxy for proxy in (None if is_exception else self.proxy, own) if proxy]

    def guarded_socket(self, address: aiohappyeyeballs.AddrInfoType) -> socket.socket:
        """Only a socket factory sees every real address: after DNS, and for numeric hosts."""
        family, kind, protocol, _, (host, *_) = address
        if refusal := refusal_of(host, self._settings.allowed_networks):
            # As an OSError, so that the host's other addresses are still tried.
            raise PermissionError(errno.EACCES, refusal)
        return socket.socket(family, kind, protocol)

    async def connect(self, target: URL, own: Proxy | None = None, *, guarded: bool = True) -> Link:
        """A connection to the target, or for plain HTTP to the last proxy before it. Raises ItemFailure."""
        proxies = self.proxies_to(target, own)
        if not proxies:
            return Link(*await self._dial(target, f"{target.host_subcomponent}:{target.port}", guarded))
        stops = [*(proxy.url for proxy in proxies[1:]), target]
        for stop in stops if guarded else ():
            await self._check(stop)
        reader, writer = await self._dial(proxies[0].url, str(proxies[0]), guarded and proxies[0] is own)
        try:
            for proxy, stop in zip(proxies, stops, strict=True):
                if proxy.url.scheme == "https":
                    await writer.start_tls(self.tls(), server_hostname=proxy.url.raw_host)
                # Proxies seldom allow a tunnel to any port but 443.
                if stop is target and target.scheme == "http":
                    return Link(reader, writer, proxy)
                await _tunnel(Link(reader, writer), proxy, stop)
        except BaseException as error:
            writer.close()
            if isinstance(error, ssl.SSLCertVerificationError):
                raise ItemFailure(f"the TLS certificate of {proxy} was refused. {TRUST_ADVICE}") from None
            if isinstance(error, OSError | EOFError | ValueError | asyncio.LimitOverrunError):
                raise PassingFailure(f"{proxy} gave no valid answer") from None
            raise
        return Link(reader, writer)

    @contextmanager
    def trust(self) -> Iterator[dict[str, str]]:
        """The variables that make a program trust the private CA as well as the public ones."""
        if not self.ca_file:
            yield {}
            return
        public = ssl.get_default_verify_paths().cafile
        with tempfile.NamedTemporaryFile(prefix="sluiceway-", suffix=".pem") as bundle:
            bundle.write(b"\n".join(Path(each).read_bytes() for each in (public, self.ca_file) if each))
            bundle.flush()
            yield dict.fromkeys(("SSL_CERT_FILE", "GIT_SSL_CAINFO", "CURL_CA_BUNDLE"), bundle.name)

    @contextmanager
    def installer_environment(self) -> Iterator[dict[str, str]]:
        """Ours, with the operator's proxy and CA. An installer follows no user's word, so it needs no guard."""
        url = self._settings.proxy_url
        variables = proxy_variables(url.get_secret_value(), ",".join(self._settings.proxy_exceptions)) if url else {}
        with self.trust() as trust:
            yield {**os.environ, **variables, **trust}

    async def _check(self, target: URL) -> None:
        """A proxy may pick any of a name's addresses. A name that has none here is left to the proxy's policy."""
        # With a final dot, an address is an unknown name to our resolver, but a proxy may drop the dot.
        name = (target.raw_host or "").rstrip(".")
        hosts = ["127.0.0.1"] if f".{name}".endswith(".localhost") else []
        with suppress(OSError, UnicodeError):
            if not hosts:
                async with asyncio.timeout(_LOOKUP_SECONDS):
                    found = await _resolve(target.with_host(name))
                hosts = [host for *_, (host, *_) in found]
        for host in hosts:
            if refusal := refusal_of(host, self._settings.allowed_networks):
                raise ItemFailure(f"refused: {refusal}")

    async def _dial(self, url: URL, name: str, guarded: bool) -> tuple[asyncio.StreamReader, asyncio.StreamWriter]:
        try:
            sock = await aiohappyeyeballs.start_connection(
                await _resolve(url), happy_eyeballs_delay=0.25, socket_factory=self.guarded_socket if guarded else None
            )
            return await asyncio.open_connection(sock=sock)
        except (socket.gaierror, UnicodeError):
            raise PassingFailure(f"the host {url.host} was not found") from None
        except OSError as error:
            raise connection_failure(name, error) from None


def connection_failure(name: str, error: OSError) -> ItemFailure:
    if error.errno == errno.EACCES:
        return ItemFailure(f"refused to connect to {name}: {error.strerror}")
    return PassingFailure(f"could not connect to {name}: {os.strerror(error.errno).lower() if error.errno else error}")


def proxy_variables(url: str, exceptions: str = "") -> dict[str, str]:
    variables = {"http_proxy": url, "https_proxy": url, "no_proxy": exceptions}
    return variables | {name.upper(): value for name, value in variables.items()}


def status_in(head: bytes) -> int:
    """Raises ValueError unless it is the head of an HTTP answer."""
    _, status, *_ = head.split(maxsplit=2)
    return int(status)


async def _resolve(url: URL) -> Sequence[aiohappyeyeballs.AddrInfoType]:
    return await asyncio.get_running_loop().getaddrinfo(url.raw_host, url.port, type=socket.SOCK_STREAM)


async def _tunnel(link: Link, proxy: Proxy, target: URL) -> None:
    authority = f"{target.host_subcomponent}:{target.port}".encode()
    link.writer.write(b"CONNECT %b HTTP/1.1\r\nHost: %b\r\n%b\r\n" % (authority, authority, proxy.header))
    if (status := status_in(await link.reader.readuntil(b"\r\n\r\n"))) != 200:
        raise proxy.refusal(status, target)


def _covers(exception: str, host: str) -> bool:
    try:
        return ip_address(host) in ip_network(exception, strict=False)
    except ValueError:
        return f".{host}".endswith(f".{exception}")
