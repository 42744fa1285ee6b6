"""Subscribers that cost next to nothing, since thousands of them share the cores with the server."""

import asyncio
from collections import defaultdict
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager
from urllib.parse import urlsplit

import orjson

from bench.stack import Stack

_UPGRADE = (
    b"GET /graphql HTTP/1.1\r\nHost: 127.0.0.1\r\nUpgrade: websocket\r\nConnection: Upgrade\r\n"
    b"Sec-WebSocket-Key: c2x1aWNld2F5IGJlbmNoIQ==\r\nSec-WebSocket-Version: 13\r\n"
    b"Sec-WebSocket-Protocol: graphql-transport-ws\r\n\r\n"
)
_TEXT, _PING, _PONG = 1, 9, 10


class Subscriber(asyncio.Protocol):
    """One subscription on a WebSocket of its own."""

    def __init__(self, token: str, query: str, on_message: Callable[[bytes], None]) -> None:
        self.subscribed = asyncio.Event()
        self._token = token
        self._query = query
        self._on_message = on_message
        self._unread = b""
        self._upgraded = False

    def connection_made(self, transport: asyncio.Transport) -> None:
        self.transport = transport
        transport.write(_UPGRADE)

    def data_received(self, data: bytes) -> None:
        data = self._unread + data
        if not self._upgraded and b"\r\n\r\n" in data:
            self._upgraded, data = True, data.partition(b"\r\n\r\n")[2]
            hello = {"type": "connection_init", "payload": {"Authorization": f"Bearer {self._token}"}}
            self._send(_TEXT, orjson.dumps(hello))
        while self._upgraded and len(data) >= 2:
            start = {126: 4, 127: 10}.get(data[1], 2)
            end = start + (data[1] if start == 2 else int.from_bytes(data[2:start]))
            if len(data) < end:
                break
            self._receive(data[0] & 15, data[start:end])
            data = data[end:]
        self._unread = data

    def _receive(self, kind: int, payload: bytes) -> None:
        if kind == _PING:
            self._send(_PONG, payload)
        elif kind == _TEXT and self.subscribed.is_set():
            self._on_message(payload)
        elif kind == _TEXT:
            self._send(_TEXT, orjson.dumps({"id": "1", "type": "subscribe", "payload": {"query": self._query}}))
            self.subscribed.set()

    def _send(self, kind: int, payload: bytes) -> None:
        size = bytes([128 | len(payload)]) if len(payload) < 126 else b"\xfe" + len(payload).to_bytes(2)
        self.transport.write(bytes([128 | kind]) + size + bytes(4) + payload)  # A mask of zeros changes nothing.


@asynccontextmanager
async def subscribed(
    url: str, tokens: list[str], query: str, on_message: Callable[[bytes], None]
) -> AsyncIterator[None]:
    subscribers = [Subscriber(token, query, on_message) for token in tokens]
    address, waiting = urlsplit(url), iter(subscribers)

    async def connect_some() -> None:
        for each in waiting:
            await asyncio.get_running_loop().create_connection(lambda each=each: each, address.hostname, address.port)
            await each.subscribed.wait()

    await asyncio.gather(*(connect_some() for _ in range(8)))
    try:
        yield
    finally:
        for subscriber in subscribers:
            subscriber.transport.abort()
        await asyncio.sleep(0)


async def events_query(stack: Stack) -> str:
    """From the present cursor, so that nothing is missed while the subscription is being set up."""
    workspace = await stack.api("query($id: ID!) { workspace(id: $id) { eventCursor } }", id=stack.workspace_id)
    arguments = f'workspaceId: "{stack.workspace_id}", after: "{workspace["eventCursor"]}"'
    return f"subscription {{ runEvents({arguments}) {{ cursor at runId pipelineId status }} }}"


class Runner:
    """Starts runs, and learns of their ends as a subscriber does."""

    def __init__(self, stack: Stack) -> None:
        self._stack = stack
        self._ends: dict[str, asyncio.Future[str]] = defaultdict(asyncio.Future)

    def on_message(self, message: bytes) -> None:
        event = orjson.loads(message)["payload"]["data"]["runEvents"]
        if event["status"] not in ("PENDING", "RUNNING"):
            self._ends[event["runId"]].set_result(event["status"])

    async def run(self, pipeline_id: str) -> str:
        run = await self._stack.api("mutation($id: ID!) { runPipeline(id: $id) { id } }", id=pipeline_id)
        await self.success_of(run["id"])
        return run["id"]

    async def success_of(self, run_id: str) -> None:
        if (status := await self._ends[run_id]) != "SUCCEEDED":
            error = await self._stack.api("query($id: ID!) { run(id: $id) { error { message } } }", id=run_id)
            raise RuntimeError(f"A run ended as {status}: {error}")


@asynccontextmanager
async def open_runner(stack: Stack) -> AsyncIterator[Runner]:
    runner = Runner(stack)
    async with subscribed(stack.api.url, [stack.token], await events_query(stack), runner.on_message):
        yield runner
