"""Drives that are signed in to with an OAuth token, which rclone refreshes."""

import asyncio
from collections.abc import Mapping
from contextlib import suppress
from typing import Annotated, Any, ClassVar, Self

import orjson
from pydantic import AwareDatetime, BaseModel, BeforeValidator, ConfigDict, Field, model_validator

from models import Json
from sluiceway.connectors.drives.drive import Drive, given
from sluiceway.errors import ItemFailure
from sluiceway.infra.inputs import JsonModel

# It is also asked as a slice ends, which an rclone that hangs must not hold up.
_TOKEN_SECONDS = 10

# Printable ASCII with no space, so that it fits a header.
Credential = Annotated[str, Field(pattern=r"^[!-~]+$", max_length=16_384)]


def pasted_json(value: object) -> object:
    """Takes JSON text for the object that it spells."""
    try:
        return orjson.loads(value) if isinstance(value, str) else value
    except orjson.JSONDecodeError:
        raise ValueError("must be a JSON object, or the text of one") from None


class Token(BaseModel):
    """As `rclone authorize` prints it."""

    model_config = ConfigDict(frozen=True)

    access_token: Credential
    token_type: Credential = "Bearer"
    refresh_token: Credential | None = None
    expiry: AwareDatetime | None = None


class OAuthClient(JsonModel):
    client_id: Credential | None = None
    """Your own OAuth application's id, if the token was issued to it. By default, rclone's."""
    client_secret: Credential | None = None
    """That application's secret."""

    @model_validator(mode="after")
    def _whole(self) -> Self:
        if self.client_secret and not self.client_id:
            raise ValueError("has a clientSecret without its clientId")
        return self


class OAuthSecrets(OAuthClient):
    token: Annotated[Token, BeforeValidator(pasted_json)]
    """What `rclone authorize` prints. It is replaced as it is refreshed."""


class OAuthDrive(Drive):
    Secrets: ClassVar[type[JsonModel]] = OAuthSecrets
    # No config changes where rclone sends the token.
    origin: ClassVar[str]

    @classmethod
    def origins(cls, config: Mapping[str, Any]) -> list[str]:
        return [cls.origin]

    def options(self) -> dict[str, str]:
        if (secrets := self.secrets.get(self.origin)) is None:
            raise ItemFailure("the connector has no secrets to sign in with")
        token = secrets.token and secrets.token.model_dump_json(exclude_none=True)
        return given(token=token, client_id=secrets.client_id, client_secret=secrets.client_secret)

    async def refreshed_secrets(self) -> Json | None:
        secrets = self.secrets.get(self.origin)
        if not (secrets and secrets.token and self._rclone):
            return None
        # If rclone has died, the token that it was given still stands.
        with suppress(ItemFailure, TimeoutError, ValueError):
            async with asyncio.timeout(_TOKEN_SECONDS):
                current = await self._rclone.option("token")
            if (token := Token.model_validate_json(current or "")) != secrets.token:
                self.secrets = {self.origin: secrets.model_copy(update={"token": token})}
                return dict(self.secrets[self.origin].model_dump(mode="json", by_alias=True, exclude_none=True))
        return None
