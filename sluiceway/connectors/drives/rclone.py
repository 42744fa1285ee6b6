"""One rclone process, serving one remote for the length of a slice.

It is driven through its remote control, on loopback and behind a random password. So its command line and its
environment hold nothing of a user's, and its config, with the secrets, is only ever in its memory.
"""

import asyncio
import os
import re
import secrets
from asyncio.subprocess import DEVNULL, PIPE
from collections.abc import AsyncIterator, Mapping
from contextlib import AsyncExitStack, asynccontextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, Self
from urllib.parse import quote

import aiohttp
import orjson
from yarl import URL

from sluiceway.connectors.files import TOO_LARGE
from sluiceway.errors import ItemFailure, PassingFailure
from sluiceway.infra.fairness import room_for_body
from sluiceway.infra.guard import guarded
from sluiceway.infra.http import Http, read_body
from sluiceway.infra.net.egress import TRUST_ADVICE
from sluiceway.infra.programs import InstalledProgram

_REMOTE = "drive"
_USER = "sluiceway"
_START_SECONDS = 30
_REQUEST_SECONDS = 900

_ARGUMENTS = (
    *("rcd", "--rc-addr=127.0.0.1:0", "--rc-serve", "--config="),
    *("--contimeout=20s", "--timeout=60s", "--low-level-retries=5"),
    # Or S3 is asked about each file of a listing.
    "--use-server-modtime",
)
# With no home there are no credentials or profiles to be found in one.
_ENVIRONMENT = {"HOME": os.devnull, "AWS_EC2_METADATA_DISABLED": "true"}

_SERVING = re.compile(rb"Serving remote control on \[?(http://127\.0\.0\.1:\d+)")
# A download's address may be signed.
_QUERY = re.compile(r"(https?://[^\s?\"]+)\?[^\s\"]*")
# Its advice is for those who run rclone by hand.
_RECONNECT = re.compile(r'"rclone config reconnect[^"]*"')
_NEW_TOKEN = "a new token in the connector's secrets"


class Rclone:
    def __init__(self, process: asyncio.subprocess.Process, exits: AsyncExitStack, password: str, root: str) -> None:
        self._fs = f"{_REMOTE}:{root}"
        self._process = process
        self._exits = exits
        self._url: asyncio.Future[str] = asyncio.get_running_loop().create_future()
        self._listener = asyncio.create_task(self._listen())
        self._session = aiohttp.ClientSession(
            headers={"Authorization": aiohttp.encode_basic_auth(_USER, password)},
            timeout=aiohttp.ClientTimeout(total=_REQUEST_SECONDS),
            auto_decompress=False,
        )

    @classmethod
    async def start(
        cls, installation: InstalledProgram, backend: str, options: Mapping[str, str], root: str, http: Http
    ) -> Self:
        password = secrets.token_hex(32)
        exits, argv = AsyncExitStack(), [str(installation.executable), *_ARGUMENTS]
        env = installation.env | _ENVIRONMENT | {"RCLONE_RC_USER": _USER, "RCLONE_RC_PASS": password}
        if http.egress.proxy:
            # A drive's hosts are its provider's, or one that the operator has listed.
            env |= (await exits.enter_async_context(http.gateway.ticket(guarded=False))).env
        else:
            env |= exits.enter_context(http.egress.trust())
        process = await exits.enter_async_context(guarded(argv, env=env, stdout=DEVNULL, stderr=PIPE, cwd="/"))
        rclone = cls(process, exits, password, root)
        try:
            # It stores the options, and then asks a question about signing in that needs no answer.
            manner = {"nonInteractive": True, "noObscure": True}
            await rclone._call("config/create", name=_REMOTE, type=backend, parameters=options, opt=manner)
        except BaseException:
            await rclone.aclose()
            raise
        return rclone

    @property
    def running(self) -> bool:
        return not self._listener.done()

    async def entries(self, folder: str) -> list[dict[str, Any]]:
        """What is directly in the folder, as `rclone lsjson` describes it."""
        manner = {"showHash": True, "noMimeType": True}
        return list((await self._call("operations/list", fs=self._fs, remote=folder, opt=manner))["list"])

    async def download(self, path: str, limit: int) -> bytes:
        """At most `limit` bytes and a little more."""
        async with self._request("GET", quote(f"[{self._fs}]/{path}")) as response:
            return await read_body(response, limit)

    async def download_unsized(self, path: str, limit: int) -> bytes:
        """For a file whose listed size may be wrong, which `download` takes for its length. It goes by way of disk."""
        manner = {"IgnoreSize": True, "IgnoreChecksum": True, "MaxTransfer": limit + 1, "CutoffMode": "hard"}
        with TemporaryDirectory(prefix="sluiceway-") as folder:
            copy = Path(folder, "copy")
            await self._call(
                "operations/copyfile",
                srcFs=self._fs,
                srcRemote=path,
                dstFs="/",
                dstRemote=str(copy)[1:],
                _config=manner,
            )
            await room_for_body(await asyncio.to_thread(os.path.getsize, copy))
            return await asyncio.to_thread(copy.read_bytes)

    async def option(self, name: str) -> str | None:
        """As it is now: rclone replaces an OAuth token when it refreshes one."""
        value: str | None = (await self._call("config/get", name=_REMOTE)).get(name)
        return value

    async def aclose(self) -> None:
        async with self._exits:
            await self._session.close()

    async def _call(self, method: str, /, **arguments: object) -> Any:
        async with self._request("POST", method, orjson.dumps(arguments)) as response:
            return orjson.loads(await response.read())

    @asynccontextmanager
    async def _request(self, method: str, path: str, body: bytes = b"") -> AsyncIterator[aiohttp.ClientResponse]:
        try:
            async with asyncio.timeout(_START_SECONDS):
                url = URL(f"{await asyncio.shield(self._url)}/{path}", encoded=True)
            headers = {"Content-Type": "application/json"}
            async with self._session.request(method, url, data=body, headers=headers, allow_redirects=False) as answer:
                if answer.status != 200:
                    raise _failure(answer.status, await answer.read())
                yield answer
        except TimeoutError:
            raise ItemFailure("rclone took too long to answer") from None
        except aiohttp.ClientError:
            raise PassingFailure("the transfer broke off") from None

    async def _listen(self) -> None:
        """Learns the port. The rest of the log is dropped: an error also comes back with its request."""
        log = b""
        while self._process.stderr and (written := await self._process.stderr.read(1 << 16)):
            if not self._url.done() and (serving := _SERVING.search((log := log + written).rpartition(b"\n")[0])):
                self._url.set_result(serving[1].decode())
        if not self._url.done():
            self._url.set_exception(ItemFailure(f"rclone did not start: {_one_line(log.decode(errors='replace'))}"))


def _failure(status: int, body: bytes) -> ItemFailure:
    # Beside the error, the body repeats the request, which may hold the secrets.
    try:
        cause = _one_line(orjson.loads(body)["error"])
    except (ValueError, LookupError, TypeError):
        # For a file that it has found but cannot open, it gives no cause.
        return PassingFailure("the drive lists it, but would not give its content")
    if "max transfer limit" in cause.lower():
        return ItemFailure(TOO_LARGE)
    if "x509: " in cause:
        return ItemFailure(f"{cause}. {TRUST_ADVICE}")
    return ItemFailure(cause) if status < 500 or _NEW_TOKEN in cause else PassingFailure(cause)


def _one_line(message: str) -> str:
    message = _RECONNECT.sub(_NEW_TOKEN, _QUERY.sub(r"\1", message))
    return " ".join(message.split())[:500]
