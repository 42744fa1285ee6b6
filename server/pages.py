"""The console and GraphiQL, as built from `ui/`. An install without npm lacks them, and still has the whole API."""

from pathlib import Path

from starlette.middleware.gzip import GZipMiddleware
from starlette.requests import Request
from starlette.responses import HTMLResponse, PlainTextResponse, Response
from starlette.staticfiles import StaticFiles
from starlette.types import ASGIApp, Scope

BUNDLE = Path(__file__).with_name("static")

_OWN_ORIGIN_ONLY = (
    "default-src 'none'; script-src 'self'; connect-src 'self'; img-src 'self' data:; "
    "base-uri 'none'; form-action 'none'; frame-ancestors 'none'"
)
# The console shows crawled text, so the browser must refuse to turn any string into markup there.
_CONSOLE_POLICY = f"{_OWN_ORIGIN_ONLY}; style-src 'self'; require-trusted-types-for 'script'; trusted-types 'none'"
# Its editor writes style elements.
_GRAPHIQL_POLICY = f"{_OWN_ORIGIN_ONLY}; style-src 'self' 'unsafe-inline'; font-src 'self' data:; worker-src 'self'"

_MISSING = """\
Sluiceway is running, but it was installed without its console, which is built with npm.
Install Node.js 20.19 or newer, then run `make ui` in the source folder, or install Sluiceway again.

The API is whole, at /graphql.
"""


async def console(_: Request) -> Response:
    return _page("index.html", _CONSOLE_POLICY) or PlainTextResponse(_MISSING)


def graphiql() -> Response | None:
    return _page("graphiql.html", _GRAPHIQL_POLICY)


def assets() -> ASGIApp:
    return GZipMiddleware(_Assets(directory=BUNDLE / "assets", check_dir=False), compresslevel=1)


def _page(name: str, policy: str) -> Response | None:
    try:
        html = (BUNDLE / name).read_bytes()
    except FileNotFoundError:
        return None
    headers = {"Content-Security-Policy": policy, "Referrer-Policy": "no-referrer", "Cache-Control": "no-cache"}
    return HTMLResponse(html, headers=headers)


class _Assets(StaticFiles):
    async def check_config(self) -> None:
        """Without the folder, each file is simply not found."""

    async def get_response(self, path: str, scope: Scope) -> Response:
        response = await super().get_response(path, scope)
        # Each name has a hash of the content in it.
        response.headers["Cache-Control"] = "public, max-age=31536000, immutable"
        response.headers["X-Content-Type-Options"] = "nosniff"
        return response
