import aiohttp
import pytest
from pydantic import ValidationError

from sluiceway.infra.settings import Settings


async def admits(stack, origin):
    """Whether a browser on this origin gets through: over HTTP, and over a WebSocket."""
    url = f"{stack.url}/graphql"
    asking = {"Access-Control-Request-Method": "POST", "Access-Control-Request-Headers": "authorization"}
    async with stack.http.options(url, headers={"Origin": origin, **asking}) as preflight:
        by_http = preflight.ok and preflight.headers.get("Access-Control-Allow-Origin") == origin
    try:
        async with stack.http.ws_connect(url, origin=origin, protocols=["graphql-transport-ws"]):
            return by_http, True
    except aiohttp.WSServerHandshakeError:
        return by_http, False


async def test_no_other_origin_is_allowed_by_default(stack):
    assert await admits(stack, "https://app.example.com") == (False, False)


async def test_a_listed_origin_is_allowed_however_it_was_spelled(own_stack):
    stack = await own_stack(allowed_origins="http://localhost:5173, https://App.example.com:443/")
    assert await admits(stack, "https://app.example.com") == (True, True)
    assert await admits(stack, "http://app.example.com") == (False, False)


@pytest.mark.parametrize("origin", ["app.example.com", "https://app.example.com/console"])
def test_a_setting_that_is_no_origin_is_refused(origin):
    with pytest.raises(ValidationError, match="must be http:// or https:// and a host"):
        Settings(_env_file=None, allowed_origins=origin)
