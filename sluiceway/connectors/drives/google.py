from typing import Annotated, Self

import orjson
from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, model_validator

from sluiceway.connectors.drives.drive import DriveConfig, given
from sluiceway.connectors.drives.oauth import Credential, OAuthClient, OAuthDrive, Token, pasted_json

_Id = Annotated[str, Field(pattern=r"^[A-Za-z0-9_-]+$", max_length=200)]

_FIXED_OPTIONS = {
    "scope": "drive.readonly",
    "export_formats": "docx,xlsx,pptx",
    # A shortcut may lead out of the folder, or back into it without end.
    "skip_shortcuts": "true",
}


class GoogleDriveConfig(DriveConfig):
    folder_id: _Id | None = None
    """The folder that `path` starts from: the last part of its address in a browser. By default, the drive's top."""
    shared_drive_id: _Id | None = None
    """The shared drive that the folder is on, if it is on one."""


class ServiceAccount(BaseModel):
    """A key file from Google Cloud. The addresses in it are ignored, since rclone would send requests to them."""

    model_config = ConfigDict(frozen=True)

    client_email: Credential
    private_key: str = Field(min_length=1, max_length=16_384)
    private_key_id: Credential | None = None


class GoogleDriveSecrets(OAuthClient):
    token: Annotated[Token | None, BeforeValidator(pasted_json)] = None
    """What `rclone authorize` prints. It is replaced as it is refreshed."""
    service_account: Annotated[ServiceAccount | None, BeforeValidator(pasted_json)] = None
    """In place of a token, the key file of a service account that the folder is shared with."""

    @model_validator(mode="after")
    def _one_way_in(self) -> Self:
        if (self.token is None) == (self.service_account is None):
            raise ValueError("must have exactly one of token and serviceAccount")
        return self


class GoogleDrive(OAuthDrive):
    """The files in a Google Drive folder, with its Docs, Sheets and Slides."""

    Config = GoogleDriveConfig
    Secrets = GoogleDriveSecrets
    backend = "drive"
    origin = "https://www.googleapis.com"

    config: GoogleDriveConfig

    def options(self) -> dict[str, str]:
        options = super().options() | _FIXED_OPTIONS
        if account := self.secrets[self.origin].service_account:
            key_file = {"type": "service_account", **account.model_dump(exclude_none=True)}
            options["service_account_credentials"] = orjson.dumps(key_file).decode()
        return options | given(root_folder_id=self.config.folder_id, team_drive=self.config.shared_drive_id)
