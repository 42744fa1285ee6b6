"""The worker's one Chromium: sandboxed, unprivileged, and with no way out but the gateway."""

import asyncio
import os
import re
import shutil
import socket
import subprocess
import tempfile
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager
from pathlib import Path
from typing import Any

import structlog

from sluiceway.connectors.io import Io
from sluiceway.connectors.web.browser.devtools import DevTools, Disconnected
from sluiceway.errors import SetupError
from sluiceway.infra.fairness import FairShare
from sluiceway.infra.guard import Guard, guarded
from sluiceway.infra.http import USER_AGENT
from sluiceway.infra.net.retrying import with_retries
from sluiceway.infra.programs import InstalledProgram, browser_account

log = structlog.get_logger()

MAX_TABS = 16

_START_SECONDS = 60
_MAX_MESSAGE_BYTES = 256 << 20
_CERTIFICATE = re.compile(rb"-----BEGIN CERTIFICATE-----.+?-----END CERTIFICATE-----", re.DOTALL)
# Chromium speaks on descriptors 3 and 4. The limit, in KiB for each process, also covers what lies outside the heap.
_LAUNCH = 'ulimit -c 0; ulimit -d 2097152; exec "$@" 3<&1 4>&1 >/dev/null'
_NEEDLESS_FEATURES = (
    *("BackForwardCache", "MediaRouter", "OptimizationHints", "Translate", "PaintHolding", "RenderDocument"),
    # Tabs on one site would share a process, and with it one page's endless loop.
    "ProcessPerSiteUpToMainFrameThreshold",
)
_ARGUMENTS = (
    *("--headless", "--remote-debugging-pipe", "--no-first-run", "--no-startup-window", "--window-size=1280,800"),
    *("--disable-gpu", "--disable-software-rasterizer", "--disable-dev-shm-usage", "--mute-audio"),
    *("--disable-background-networking", "--disable-component-update", "--disable-extensions", "--disable-sync"),
    *("--disable-breakpad", "--password-store=basic", "--use-mock-keychain", "--deny-permission-prompts"),
    *("--disable-background-timer-throttling", "--disable-renderer-backgrounding"),
    *("--disable-backgrounding-occluded-windows", f"--disable-features={','.join(_NEEDLESS_FEATURES)}"),
    *("--blink-settings=imagesEnabled=false", "--disable-remote-fonts", "--block-new-web-contents"),
    # Or what pages write to their console would fill the disk.
    "--log-level=2",
    "--js-flags=--max-old-space-size=512",
    # What cannot pass through a proxy is off.
    *("--proxy-bypass-list=<-loopback>", "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1", "--disable-quic"),
    *(f"--{prefix}webrtc-ip-handling-policy=disable_non_proxied_udp" for prefix in ("", "force-")),
)


class Unavailable(Exception):
    """The message says what the operator can do."""


class _EndedAtStart(Exception):
    """It has the path of the browser's log."""


class Chromium:
    """It starts when it is first asked for, and again after it has ended."""

    def __init__(self, io: Io) -> None:
        self.places = FairShare(MAX_TABS // 2, spare=MAX_TABS // 2)
        self.open_tabs = 0
        self.user_agent = USER_AGENT
        self._io = io
        self._starting = asyncio.Lock()
        self._exits = AsyncExitStack()
        self._devtools: DevTools | None = None

    async def running(self) -> DevTools:
        async with self._starting:
            if self._devtools is None or self._devtools.reading.done():
                try:
                    # It may have been killed from outside, as when memory is short.
                    self._devtools = await with_retries(self._start, on=_EndedAtStart, attempts=2)
                except _EndedAtStart as ending:
                    raise _failure_to_start(*ending.args) from None
            return self._devtools

    async def aclose(self) -> None:
        self._devtools = None
        await self._exits.aclose()

    async def _start(self) -> DevTools:
        await self.aclose()
        program = await self._find("Chromium", "chromium-headless-shell")
        home = Path(tempfile.mkdtemp(prefix="sluiceway-chromium-", dir="/tmp"))
        self._exits.push_async_callback(asyncio.to_thread, shutil.rmtree, home, ignore_errors=True)
        if ca_file := self._io.http.egress.ca_file:
            await _trust(await self._find("certutil", "libnss3-tools"), ca_file, home / ".pki/nssdb")
        # Pages get a ticket of their own. Whatever the browser asks for by itself has none, and is refused.
        async with self._io.http.gateway.ticket() as ticket:
            gateway = ticket.url.origin()
        devtools = await self._exits.enter_async_context(_launch(program, home, f"--proxy-server={gateway}"))
        try:
            async with asyncio.timeout(_START_SECONDS):
                version = await devtools.call("Browser.getVersion")
        except Disconnected:
            raise _EndedAtStart(home / "log") from None
        except TimeoutError:
            raise _failure_to_start(home / "log") from None
        self.user_agent = f"{version['userAgent']} {USER_AGENT}"

        def close_popups(event: str, params: Any) -> None:
            if event == "Target.targetCreated" and params["targetInfo"].get("openerId"):
                devtools.send("Target.closeTarget", targetId=params["targetInfo"]["targetId"])

        devtools.listeners[None] = close_popups
        devtools.send("Target.setDiscoverTargets", discover=True)
        return devtools

    async def _find(self, name: str, package: str) -> InstalledProgram:
        try:
            return await self._io.find_program(name)
        except SetupError as error:
            log.error("Pages cannot be rendered", cause=str(error))
            raise Unavailable(f"{name} is not on the server. Install it there (on Debian, {package})") from None


@asynccontextmanager
async def _launch(program: InstalledProgram, home: Path, *arguments: str) -> AsyncIterator[DevTools]:
    argv = [str(program.executable), *_ARGUMENTS, *arguments, f"--user-data-dir={home}/profile"]
    env = program.env | {"HOME": str(home), "TMPDIR": str(home), "LC_ALL": "C.UTF-8"}
    (ours, theirs), guard = socket.socketpair(), Guard()
    process = None
    try:
        with theirs, (home / "log").open("ab") as errors:
            account = _hand_over(home)
            command = guard.command(["/bin/sh", "-c", _LAUNCH, "chromium", *argv])
            # uvloop cannot start a process as another account.
            process = subprocess.Popen(  # noqa: ASYNC220
                command, env=env, cwd=home, stdout=theirs.fileno(), stderr=errors, **guard.options, **account
            )
        devtools = DevTools(*await asyncio.open_connection(sock=ours, limit=_MAX_MESSAGE_BYTES))
        try:
            yield devtools
        finally:
            devtools.reading.cancel()
    finally:
        guard.dismiss(process.pid if process else None)
        if process:
            await asyncio.to_thread(process.wait)


def _hand_over(home: Path) -> dict[str, Any]:
    """Give the folder to the browser's account, and return the options that start a process as it."""
    if not (entry := browser_account()):
        return {}
    for path in (*home.rglob("*"), home):
        os.chown(path, entry.pw_uid, entry.pw_gid)
    return {"user": entry.pw_uid, "group": entry.pw_gid, "extra_groups": []}


async def _trust(certutil: InstalledProgram, ca_file: Path, database: Path) -> None:
    """On Linux, Chromium takes further CAs only from the NSS database in its home."""
    database.mkdir(parents=True)  # noqa: ASYNC240
    commands = [["-N", "--empty-password"]]
    for number, certificate in enumerate(_CERTIFICATE.findall(ca_file.read_bytes())):  # noqa: ASYNC240
        (database / f"{number}.pem").write_bytes(certificate)
        commands.append(["-A", "-a", "-t", "CP,,", "-n", f"private {number}", "-i", f"{number}.pem"])
    for command in commands:
        argv = [str(certutil.executable), "-d", f"sql:{database}", *command]
        async with guarded(argv, env=certutil.env, cwd=database) as process:
            if await process.wait():
                raise Unavailable("certutil could not read SLUICEWAY_CA_FILE. The worker's log says why")


def _failure_to_start(log_file: Path) -> Unavailable:
    output = log_file.read_text(errors="replace")[-2000:]
    log.error("Chromium did not start", output=output)
    if re.search("sandbox|namespace", output, re.IGNORECASE):
        return Unavailable(
            "Chromium's sandbox cannot run on the server. Allow unprivileged user namespaces there "
            "(in a container, by its seccomp profile)"
        )
    return Unavailable("Chromium does not start on the server. Mend what the worker's log names")
