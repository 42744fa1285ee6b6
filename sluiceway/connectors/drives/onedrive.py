from typing import Literal

from pydantic import Field

from sluiceway.connectors.drives.drive import DriveConfig
from sluiceway.connectors.drives.oauth import OAuthDrive


class OneDriveConfig(DriveConfig):
    drive_id: str = Field(pattern=r"^[A-Za-z0-9!_-]+$", max_length=200)
    """The drive's id in Microsoft Graph, which `rclone config` shows as `drive_id`."""
    drive_type: Literal["personal", "business", "documentLibrary"]
    """Its `driveType`. A SharePoint library is a `documentLibrary`."""


class OneDrive(OAuthDrive):
    """The files in a folder on OneDrive or in a SharePoint library."""

    Config = OneDriveConfig
    backend = "onedrive"
    origin = "https://graph.microsoft.com"

    config: OneDriveConfig

    def options(self) -> dict[str, str]:
        return super().options() | {"drive_id": self.config.drive_id, "drive_type": self.config.drive_type}
