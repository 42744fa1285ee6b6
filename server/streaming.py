import asyncio
from collections.abc import AsyncGenerator, AsyncIterator, Mapping

from starlette.responses import StreamingResponse
from starlette.types import Receive, Scope, Send


class Stream(StreamingResponse):
    """A response that closes its generator when the client leaves, and lets that clean up with `await`.

    Starlette's own cancels every `await` in the generator's `finally`, or leaves it to the garbage collector.
    """

    def __init__(
        self, chunks: AsyncIterator[str | bytes], headers: Mapping[str, str], until: asyncio.Event | None = None
    ) -> None:
        super().__init__(chunks, headers=headers)
        self._until = until or asyncio.Event()

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        sending = asyncio.create_task(self.stream_response(send))
        leaving = asyncio.create_task(self.listen_for_disconnect(receive))
        tasks = [sending, leaving, asyncio.create_task(self._until.wait())]
        try:
            await asyncio.wait(tasks, return_when=asyncio.FIRST_COMPLETED)
        finally:
            for task in tasks:
                task.cancel()
            await asyncio.wait(tasks)
            if isinstance(self.body_iterator, AsyncGenerator):
                await self.body_iterator.aclose()
        if not sending.cancelled():
            sending.result()
        elif leaving.cancelled():
            await send({"type": "http.response.body", "body": b"", "more_body": False})
