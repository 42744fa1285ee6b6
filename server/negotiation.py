"""The media type and the status of an answer, as the GraphQL over HTTP specification has them."""

from collections.abc import Mapping
from typing import Any

from starlette.datastructures import MutableHeaders
from starlette.types import Scope

JSON = "application/json"
GRAPHQL_RESPONSE = "application/graphql-response+json"

_REFUSED_WHOLE = ("INVALID", "LIMIT")


def media_type_for(accept: str) -> str:
    """The newer type only for a client that names it, and likes it no less than plain JSON."""
    if GRAPHQL_RESPONSE not in accept.lower():
        return JSON
    weights = dict(map(_weighed, accept.lower().split(",")))
    weight = weights.get(GRAPHQL_RESPONSE, 0)
    return GRAPHQL_RESPONSE if weight > 0 and weight >= weights.get(JSON, 0) else JSON


def prefer_one_answer(scope: Scope) -> None:
    """Strawberry streams to whoever accepts a stream. urql accepts one for every query, as its last choice."""
    headers = MutableHeaders(scope=scope)
    before_stream, stream, _ = headers.get("accept", "").partition("text/event-stream")
    if stream and media_type_for(before_stream) == GRAPHQL_RESPONSE:
        headers["accept"] = GRAPHQL_RESPONSE


def is_request_error(answer: Mapping[str, Any]) -> bool:
    """Whether the operation was refused as it was written, so that no field was executed."""
    errors = answer.get("errors")
    if not errors or answer.get("data") is not None:
        return False
    return all("path" not in error and error.get("extensions", {}).get("code") in _REFUSED_WHOLE for error in errors)


def _weighed(media_range: str) -> tuple[str, float]:
    name, *parameters = (part.strip() for part in media_range.split(";"))
    try:
        return name, next((float(each[2:]) for each in parameters if each.startswith("q=")), 1)
    except ValueError:
        return name, 0
