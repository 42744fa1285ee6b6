"""A scratch copy of part of a remote repository. It is bare and nothing is checked out, so nothing in it can run."""

import asyncio
import os
import re
import tempfile
import time
from base64 import b64encode
from collections.abc import AsyncIterator, Sequence
from contextlib import AsyncExitStack, asynccontextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path
from subprocess import DEVNULL, PIPE

import structlog
from yarl import URL

from sluiceway.connectors.files import MAX_FILE_BYTES, TOO_LARGE
from sluiceway.connectors.io import Io
from sluiceway.errors import ItemFailure, PassingFailure, SetupError
from sluiceway.infra import fairness
from sluiceway.infra.guard import guarded
from sluiceway.infra.net.egress import TRUST_ADVICE, Proxy
from sluiceway.infra.net.gateway import Ticket

log = structlog.get_logger()

MAX_COPY_BYTES = 2 << 30

_MAX_OUTPUT_BYTES = 64 << 20
_COMMAND_SECONDS = 1800
_WATCH_SECONDS = 0.5
# Not a symbolic link (120000) or a submodule (160000).
_FILE = re.compile(rb"100\d{3} blob ([0-9a-f]+)\t([^\0]+)")
_SETTINGS = {
    "core.hooksPath": os.devnull,
    "fetch.recurseSubmodules": "false",
    "fetch.unpackLimit": "1",
    "fetch.negotiationAlgorithm": "noop",
    "gc.auto": "0",
    "maintenance.auto": "false",
    "http.proxyAuthMethod": "basic",
    "http.lowSpeedLimit": "1",
    "http.lowSpeedTime": "60",
}


@dataclass(frozen=True)
class Remote:
    url: URL
    token: str | None = field(repr=False)
    proxy: Proxy | None

    def settings(self) -> dict[str, str]:
        settings = {"remote.origin.url": str(self.url.with_user(None))}
        if self.token:
            credentials = b64encode(f"{self.url.user or 'x-access-token'}:{self.token}".encode()).decode()
            # git would send the header on to wherever it was redirected.
            settings |= {"http.extraHeader": f"Authorization: Basic {credentials}", "http.followRedirects": "false"}
        return settings


class Repository:
    """It has no history, and has a file's content only once that was asked for, if the server can leave it out."""

    def __init__(self, git: Path, folder: Path, remote: Remote, ticket: Ticket, env: dict[str, str]) -> None:
        self._git, self._folder, self._remote, self._ticket = str(git), folder, remote, ticket
        settings = _SETTINGS | remote.settings()
        # In the environment, where other users of the machine cannot read the token.
        self._env = env | ticket.env | {"GIT_CONFIG_COUNT": str(len(settings))}
        for number, (key, value) in enumerate(settings.items()):
            self._env |= {f"GIT_CONFIG_KEY_{number}": key, f"GIT_CONFIG_VALUE_{number}": value}
        self._env |= {"HOME": str(folder), "GIT_DIR": str(folder), "GIT_CONFIG_NOSYSTEM": "1"}
        self._env |= {"GIT_TERMINAL_PROMPT": "0", "GIT_ALLOW_PROTOCOL": remote.url.scheme}
        self._commits: set[str] = set()
        self._present: set[str] = set()
        self._fetching = asyncio.Lock()
        self._reading = asyncio.Lock()
        self._reader: tuple[int, asyncio.StreamReader] | None = None
        self._reader_exits = AsyncExitStack()

    @classmethod
    @asynccontextmanager
    async def open(cls, remote: Remote, io: Io) -> AsyncIterator["Repository"]:
        try:
            found = await io.find_program("git")
        except SetupError as error:
            log.error("Repositories cannot be read", cause=str(error))
            raise ItemFailure("git is not installed on the server; its log says what to do") from None
        with tempfile.TemporaryDirectory(prefix="sluiceway-git-") as folder:
            async with io.http.gateway.ticket(remote.proxy) as ticket:
                repository = cls(found.executable, Path(folder), remote, ticket, found.env)
                async with repository._reader_exits:
                    await repository._run("init", "--bare", "--quiet", "--template=")
                    yield repository

    async def tip(self, name: str | None) -> tuple[str, str]:
        """The full name of a branch, a tag or the default branch, and what it points to now."""
        wanted = [f"refs/heads/{name}", f"refs/tags/{name}"] if name else ["HEAD"]
        lines = (await self._run("ls-remote", "origin", *wanted)).decode(errors="replace").splitlines()
        tips = {ref: commit for commit, _, ref in (line.partition("\t") for line in lines)}
        for ref in wanted:
            if ref in tips:
                return ref, tips[ref]
        raise ItemFailure(f"has no branch or tag {name}" if name else "has no default branch; name one in branch")

    async def get_commit(self, commit: str, ref: str | None = None) -> str:
        """Given `ref`, it returns the commit that was fetched, which is a later one if there has just been a push."""
        async with self._fetching:
            if commit not in self._commits:
                await self._fetch("--depth=1", f"+{ref or commit}:refs/fetched")
                commit = (await self._run("rev-parse", "refs/fetched")).decode().strip()
                objects = await self._run("rev-list", "--objects", "--no-object-names", "--missing=print", commit)
                self._present |= {name for name in objects.decode().split() if not name.startswith("?")}
                self._commits.add(commit)
        return commit

    async def files(self, commit: str) -> dict[str, str]:
        """By path, each file's blob."""
        entries = map(_FILE.fullmatch, (await self._run("ls-tree", "-r", "-z", commit)).split(b"\0"))
        return {entry[2].decode(errors="backslashreplace"): entry[1].decode() for entry in entries if entry}

    async def read(self, blob: str, upcoming: Sequence[str]) -> bytes:
        """If the blob has to be fetched, those `upcoming` are fetched with it."""
        if blob not in self._present:
            async with self._fetching:
                if blob not in self._present:
                    wanted = {blob, *upcoming} - self._present
                    await self._fetch(*wanted)
                    self._present |= wanted
        async with self._reading:
            try:
                return await self._cat(blob)
            except BaseException:
                # The rest of this answer would be taken for the next.
                self._reader = None
                await self._reader_exits.aclose()
                raise

    async def _cat(self, blob: str) -> bytes:
        if self._reader is None:
            theirs, ours = os.pipe()
            self._reader_exits.callback(os.close, ours)
            try:
                # A guarded program has no standard input, so the names go through another pipe.
                argv = ["/bin/sh", "-c", f'exec "$0" cat-file --batch </dev/fd/{theirs}', self._git]
                process = await self._reader_exits.enter_async_context(
                    guarded(argv, env=self._env, stdout=PIPE, stderr=DEVNULL, pass_fds=[theirs])
                )
            finally:
                os.close(theirs)
            assert process.stdout
            self._reader_exits.push_async_callback(_drain, process)
            self._reader = ours, process.stdout
        names, answers = self._reader
        try:
            os.write(names, f"{blob}\n".encode())
            _, _, size = (await answers.readline()).split()
            if int(size) > MAX_FILE_BYTES:
                raise ItemFailure(TOO_LARGE)
            await fairness.room_for_body(int(size))
            body = await answers.readexactly(int(size))
            await answers.readexactly(1)
        except (OSError, ValueError, EOFError):
            raise PassingFailure("git could not read it") from None
        return body

    async def _fetch(self, *wanted: str) -> None:
        try:
            await self._run("fetch", "--quiet", "--no-tags", "--filter=blob:none", "origin", *wanted)
        except BaseException:
            # A git that was killed leaves its locks.
            for left in (*self._folder.rglob("*.lock"), *self._folder.glob("objects/pack/tmp_*")):
                left.unlink(missing_ok=True)
            raise

    async def _run(self, *arguments: str) -> bytes:
        self._ticket.failures.clear()
        with tempfile.TemporaryFile() as output, tempfile.TemporaryFile() as said:
            async with guarded([self._git, *arguments], env=self._env, stdout=output, stderr=said) as process:
                deadline = time.monotonic() + _COMMAND_SECONDS
                while process.returncode is None:
                    with suppress(TimeoutError):
                        async with asyncio.timeout(_WATCH_SECONDS):
                            await process.wait()
                    if time.monotonic() > deadline:
                        raise ItemFailure(f"git took more than {_COMMAND_SECONDS // 60} minutes")
                    if self._size() > MAX_COPY_BYTES:
                        raise ItemFailure(f"needs more than {MAX_COPY_BYTES >> 30} GiB; narrow it with include")
                    if output.tell() + said.tell() > _MAX_OUTPUT_BYTES:
                        raise ItemFailure(f"its list of files is larger than {_MAX_OUTPUT_BYTES >> 20} MiB")
            answer = said if process.returncode else output
            answer.seek(0)
            if process.returncode:
                raise self._failure(answer.read().decode(errors="replace"))
            return answer.read()

    def _size(self) -> int:
        size = 0
        for pack in self._folder.glob("objects/pack/*"):
            with suppress(FileNotFoundError):
                size += pack.stat().st_size
        return size

    def _failure(self, said: str) -> ItemFailure:
        if failure := next(iter(self._ticket.failures.values()), None):
            return failure
        # Lines from the remote are left out: they could quote the token.
        lines = [line.partition(": ")[2] for line in said.splitlines() if line.startswith(("fatal: ", "error: "))]
        cause = re.sub(r"^unable to access '[^']*': ", "", next(iter(lines), "it failed"))[:300]
        if re.search(r"could not read Username|Authentication failed|error: 40[13]", cause):
            return ItemFailure(f"the server {'refuses the' if self._remote.token else 'asks for a'} token")
        if re.search(r"error: 30\d", cause):
            return ItemFailure("it redirects, and the token is not sent on; give the address for cloning, with .git")
        if "certificate" in cause:
            return ItemFailure(f"its TLS certificate was refused: {cause.rstrip('.')}. {TRUST_ADVICE}")
        is_passing = re.search(r"error: (429|5\d\d)|RPC failed|early EOF|Empty reply|hung up|reset by peer", cause)
        return (PassingFailure if is_passing else ItemFailure)(f"git says: {cause}")


async def _drain(process: asyncio.subprocess.Process) -> None:
    """asyncio takes a process for ended only when its output has been read."""
    with suppress(ProcessLookupError):
        process.kill()
    await process.communicate()
