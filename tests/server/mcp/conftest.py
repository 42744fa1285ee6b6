import json
from contextlib import asynccontextmanager

import pytest
from mcp import Client
from mcp.client.oauth import BearerAuth

from tests.support.answers import decode, plain


class Agent:
    """The SDK's own client, with answers that are pleasant to assert on."""

    def __init__(self, client):
        self.client = client

    async def __call__(self, tool, /, **arguments):
        return await self._call(tool, arguments, refused=False)

    async def refused(self, tool, /, **arguments):
        refusal = await self._call(tool, arguments, refused=True)
        assert refusal.fix
        return refusal

    async def _call(self, tool, arguments, refused):
        result = await self.client.call_tool(tool, plain(arguments))
        [content] = result.content
        assert result.is_error == refused, content.text
        assert result.structured_content == json.loads(content.text)
        assert len(content.text) < 42_000
        return decode(content.text)


@pytest.fixture
def connect():
    """`async with connect(api) as agent`. The SDK's client must close in the task that opened it."""

    @asynccontextmanager
    async def connected(api, **options):
        async with Client(f"{api.url}/mcp", auth=BearerAuth(api.secret), **options) as client:
            yield Agent(client)

    return connected
