from collections.abc import Mapping

from pydantic import Field

from sluiceway.connectors.services.service import Service
from sluiceway.connectors.web.config import Headers
from sluiceway.infra.inputs import JsonModel


class HttpSecrets(JsonModel):
    headers: Headers = Field(default={})
    """Sent with each request, for as long as `url` keeps the origin that it had when these were saved."""


class HttpService(Service):
    description = "An address that `Http` nodes post documents to."
    Secrets = HttpSecrets

    def headers(self, secrets: HttpSecrets) -> Mapping[str, str]:
        return secrets.headers
