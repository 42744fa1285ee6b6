"""A run's result file, at its `resultUrl`."""

from starlette.requests import Request
from starlette.responses import Response

from graph.values import parse_id
from server.resources import principal_of, resources_of
from server.streaming import Stream
from sluiceway.runs import results


async def download(request: Request) -> Response:
    services = resources_of(request)["services"]
    principal, run_id = await principal_of(request), parse_id(request.path_params["id"])
    lines = await results.result_lines(services, principal, run_id)
    headers = {
        "Content-Type": "application/jsonl; charset=utf-8",
        "Content-Disposition": f'attachment; filename="{run_id}.jsonl"',
        "Cache-Control": "private, no-store",
    }
    return Stream(lines, headers)
