import pytest

from server.negotiation import GRAPHQL_RESPONSE, JSON


@pytest.mark.parametrize(
    ("accept", "media_type", "status"),
    [
        ("*/*", JSON, 200),
        (f"{GRAPHQL_RESPONSE}, {JSON};q=0.9", GRAPHQL_RESPONSE, 400),
        (f"{GRAPHQL_RESPONSE}, {JSON}, text/event-stream, multipart/mixed", GRAPHQL_RESPONSE, 400),
        (f"{GRAPHQL_RESPONSE};q=0.5, {JSON}", JSON, 200),
        (f"{GRAPHQL_RESPONSE};q=much", JSON, 200),
    ],
)
async def test_an_invalid_operation_is_answered_as_the_client_prefers(stack, accept, media_type, status):
    async with stack.http.post(f"{stack.url}/graphql", json={"query": "{ no }"}, headers={"Accept": accept}) as answer:
        assert (answer.content_type, answer.status) == (media_type, status)


async def test_a_refusal_by_a_field_is_no_bad_request(stack):
    request = {"json": {"query": "{ viewer { id } }"}, "headers": {"Accept": GRAPHQL_RESPONSE}}
    async with stack.http.post(f"{stack.url}/graphql", **request) as answer:
        assert (answer.status, (await answer.json())["data"]) == (200, None)
