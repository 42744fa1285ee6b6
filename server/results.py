"""A run's result file, at its `resultUrl`."""

from uuid import UUID

from starlette.requests import Request
from starlette.responses import Response

from server.refusals import refusal_response
from server.resources import principal_of, resources_of
from server.streaming import Stream
from sluiceway.errors import NotFound, Refusal
from sluiceway.runs import results


async def download(request: Request) -> Response:
    services = resources_of(request)["services"]
    try:
        principal = await principal_of(request)
        run_id = _run_id(request.path_params["id"])
        lines = await results.result_lines(services, principal, run_id)
    except Refusal as refusal:
        return refusal_response(refusal)
    headers = {
        "Content-Type": "application/jsonl; charset=utf-8",
        "Content-Disposition": f'attachment; filename="{run_id}.jsonl"',
        "Cache-Control": "private, no-store",
    }
    return Stream(lines, headers)


def _run_id(text: str) -> UUID:
    try:
        return UUID(text)
    except ValueError:
        raise NotFound("run") from None
