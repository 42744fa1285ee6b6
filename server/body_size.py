"""The size of a request: an HTTP body, or one WebSocket message."""

from starlette.datastructures import Headers
from starlette.middleware.body_limit import RequestBodyLimitMiddleware
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from server.refusals import refusal_response
from sluiceway.errors import Limit

MAX_REQUEST_BYTES = 8 << 20


def too_large() -> Limit:
    return Limit(f"The request is larger than {MAX_REQUEST_BYTES >> 20} MiB. Send it in parts.", limit="bodySize")


class BodySize:
    """Starlette's limit, with a refusal in place of its plain text."""

    def __init__(self, app: ASGIApp) -> None:
        self._app = RequestBodyLimitMiddleware(app, MAX_REQUEST_BYTES)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        replaced = False

        async def send_or_replace(message: Message) -> None:
            nonlocal replaced
            if message.get("status") == 413 and "json" not in Headers(raw=message["headers"]).get("content-type", ""):
                replaced = True
                await refusal_response(too_large(), 413)(scope, receive, send)
            elif not replaced:
                await send(message)

        await self._app(scope, receive, send_or_replace)
