from typing import TypedDict

from starlette.requests import HTTPConnection

from sluiceway.accounts.watcher import Watchers
from sluiceway.infra.services import Services


class Resources(TypedDict):
    """What the app's lifespan opens, and every request finds in its state."""

    services: Services
    watchers: Watchers


def resources_of(connection: HTTPConnection) -> Resources:
    resources: Resources = connection.scope["state"]
    return resources
