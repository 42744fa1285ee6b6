from typing import TypedDict

from starlette.requests import HTTPConnection

from graph.context import Caller, Operation
from graph.quotas import Quotas
from server import cookies
from sluiceway.accounts.watcher import Watchers
from sluiceway.infra.services import Services
from sluiceway.inspection.preview import Previewer
from sluiceway.knowledge.search.indexes import Indexes


class Resources(TypedDict):
    """What the app's lifespan opens, and every request finds in its state."""

    services: Services
    watchers: Watchers
    quotas: Quotas
    indexes: Indexes
    previewer: Previewer


def resources_of(connection: HTTPConnection) -> Resources:
    resources: Resources = connection.scope["state"]
    return resources


def caller_of(connection: HTTPConnection) -> Caller:
    resources = resources_of(connection)
    return Caller(
        resources["services"],
        resources["watchers"],
        resources["quotas"],
        resources["indexes"],
        resources["previewer"],
        address_of(connection),
        base_url_of(connection),
        connection.headers.get("authorization"),
        cookies.session_secret(connection),
    )


def address_of(connection: HTTPConnection) -> str:
    """Uvicorn has put `X-Forwarded-For` in its place, if that came from a trusted proxy."""
    return connection.client.host if connection.client else ""


def base_url_of(connection: HTTPConnection) -> str:
    url = str(connection.base_url).rstrip("/")
    return f"http{url.removeprefix('ws')}" if url.startswith("ws") else url


async def authenticated(connection: HTTPConnection) -> Operation:
    """For a plain HTTP route to call rules with. Refuses a request that has no valid credential."""
    operation = Operation(caller_of(connection))
    await operation.authenticate()
    operation.spend_anonymous()
    operation.principal()
    return operation
