import re
from collections.abc import Mapping

from pydantic import Field, field_validator

from sluiceway.connectors.services.service import Service, ServiceConfig, ServiceUrl
from sluiceway.connectors.web.config import Headers
from sluiceway.errors import ItemFailure
from sluiceway.infra.inputs import JsonModel

_PLACEHOLDER = "{secret}"
_UP_TO_THE_PATH = re.compile(r"[^/]*//[^/?#]*")
_URL_TEXT = re.compile(r"[\w.~%!$&'()*+,;=:@/?-]+", re.ASCII)


class HttpConfig(ServiceConfig):
    url: ServiceUrl
    """Where requests are posted. Every member can read it, so write `{secret}` for a part that is a credential."""

    @field_validator("url", mode="before")
    @classmethod
    def _shows_its_origin(cls, url: object) -> object:
        if isinstance(url, str) and (start := _UP_TO_THE_PATH.match(url)) and _PLACEHOLDER in start[0]:
            raise ValueError(f"can have {_PLACEHOLDER} only in its path or its query")
        return url


class HttpSecrets(JsonModel):
    headers: Headers = Field(default={})
    """Sent with each request, for as long as `url` keeps the origin that it had when these were saved."""
    url_secret: str | None = Field(default=None, min_length=1, max_length=2000)
    """Takes the place of `{secret}` in `url`, for as long as that keeps its origin."""

    @field_validator("url_secret")
    @classmethod
    def _fits_a_url(cls, secret: str | None) -> str | None:
        if secret and (not _URL_TEXT.fullmatch(secret) or secret.startswith(("http://", "https://"))):
            raise ValueError(f"must be only the part of the URL that {_PLACEHOLDER} stands for, percent-encoded")
        return secret


class HttpService(Service):
    """An address that `Http` nodes post documents to."""

    Config = HttpConfig
    Secrets = HttpSecrets

    def headers(self, secrets: HttpSecrets) -> Mapping[str, str]:
        return secrets.headers

    def secret_texts(self, secrets: HttpSecrets) -> list[str]:
        return [*super().secret_texts(secrets), secrets.url_secret or ""]

    def request_url(self, secrets: HttpSecrets | None) -> str:
        if _PLACEHOLDER not in self.endpoint:
            return self.endpoint
        if secrets is None or secrets.url_secret is None:
            raise ItemFailure(
                f"its connector's url has {_PLACEHOLDER}; save a urlSecret for that origin in its secrets"
            )
        return self.endpoint.replace(_PLACEHOLDER, secrets.url_secret)
