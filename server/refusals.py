"""A refusal outside GraphQL's execution: an HTTP status, and a body in the shape of a GraphQL error."""

from starlette.responses import JSONResponse, Response

from sluiceway.errors import Refusal

_STATUSES = {
    "INVALID": 400,
    "UNAUTHENTICATED": 401,
    "FORBIDDEN": 403,
    "NOT_FOUND": 404,
    "CONFLICT": 409,
    "LIMIT": 429,
    "UNAVAILABLE": 503,
}


def refusal_response(refusal: Refusal) -> Response:
    error = {"message": str(refusal), "extensions": {"code": refusal.code, **refusal.extensions}}
    status = _STATUSES[refusal.code]
    return JSONResponse({"errors": [error]}, status, {"WWW-Authenticate": "Bearer"} if status == 401 else None)
