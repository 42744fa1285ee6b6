"""Gives every error its code. What nobody expected is logged in full, and masked."""

import re
from uuid import uuid4

import structlog
from graphql import GraphQLError
from strawberry.exceptions import MissingQueryError
from strawberry.schema.exceptions import CannotGetOperationTypeError, InvalidOperationTypeError

from sluiceway.errors import Invalid, Refusal, Unavailable
from sluiceway.infra.database import is_outage

log = structlog.get_logger()

_BAD_REQUESTS = (GraphQLError, MissingQueryError, CannotGetOperationTypeError, InvalidOperationTypeError)
_NAMED_FIELD = re.compile(
    r"(?:unknown|required) (?:field|argument) '(\w+)'|invalid value at [\w.\[\]]*\.(\w+)", re.IGNORECASE
)


def coded(error: GraphQLError) -> GraphQLError:
    cause = error.original_error
    if isinstance(cause, Refusal):
        message, extensions = str(cause), {"code": cause.code, **cause.extensions}
    elif cause is None or (error.path is None and _is_bad_request(error)):
        message, extensions = error.message, {"code": Invalid.code, "fields": {_field_at_fault(error): error.message}}
    elif is_outage(cause):
        message, extensions = "The database is not available. Try again shortly.", {"code": Unavailable.code}
    else:
        request_id = uuid4().hex[:12]
        log.error("An operation failed", request_id=request_id, path=error.path, exc_info=cause)
        message = f"The server failed. Its log has the cause under the request id {request_id}."
        extensions = {"code": "INTERNAL", "requestId": request_id}
    return GraphQLError(message, error.nodes, error.source, error.positions, error.path, extensions=extensions)


def _is_bad_request(error: GraphQLError) -> bool:
    # A scalar that cannot be parsed keeps the parser's exception as its cause, and points into the query.
    return bool(error.nodes) or isinstance(error.original_error, _BAD_REQUESTS)


def _field_at_fault(error: GraphQLError) -> str:
    """GraphQL's own errors name an input key only in their text."""
    named = _NAMED_FIELD.search(error.message)
    return next(filter(None, named.groups())) if named else "query"
