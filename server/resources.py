from typing import TypedDict

from starlette.requests import HTTPConnection

from graph.context import Caller
from graph.quotas import Quotas
from sluiceway.accounts import tokens
from sluiceway.accounts.permissions import Principal
from sluiceway.accounts.watcher import Watchers
from sluiceway.errors import Unauthenticated
from sluiceway.infra.services import Services


class Resources(TypedDict):
    """What the app's lifespan opens, and every request finds in its state."""

    services: Services
    watchers: Watchers
    quotas: Quotas


def resources_of(connection: HTTPConnection) -> Resources:
    resources: Resources = connection.scope["state"]
    return resources


def caller_of(connection: HTTPConnection) -> Caller:
    resources = resources_of(connection)
    base = connection.base_url.replace(scheme="https" if connection.url.is_secure else "http")
    authorization = connection.headers.get("authorization")
    return Caller(
        resources["services"], resources["watchers"], resources["quotas"], str(base).rstrip("/"), authorization
    )


async def principal_of(connection: HTTPConnection) -> Principal:
    if "authorization" not in connection.headers:
        raise Unauthenticated(tokens.HOW_TO_SIGN_IN)
    return await resources_of(connection)["services"].read(tokens.authenticate, connection.headers["authorization"])
