"""`/mcp`. The SDK costs about 30 MB and most of a second, so it is loaded by the first request with a valid token."""

import asyncio
from importlib import import_module

from starlette.requests import Request
from starlette.types import Receive, Scope, Send

from server.refusals import refusal_response
from server.resources import resources_of
from sluiceway.accounts import tokens
from sluiceway.errors import Refusal, Unauthenticated


class McpEndpoint:
    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        request = Request(scope)
        try:
            if "authorization" not in request.headers:
                raise Unauthenticated(tokens.HOW_TO_SIGN_IN)
            await resources_of(request)["services"].read(tokens.authenticate, request.headers["authorization"])
        except Refusal as refusal:
            await refusal_response(refusal)(scope, receive, send)
            return
        # In a thread, so that other requests are answered meanwhile.
        protocol = await asyncio.to_thread(import_module, "server.mcp.protocol")
        await protocol.serve(scope, receive, send)
