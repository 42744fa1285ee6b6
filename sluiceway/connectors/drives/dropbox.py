from sluiceway.connectors.drives.drive import DriveConfig
from sluiceway.connectors.drives.oauth import OAuthDrive


class Dropbox(OAuthDrive):
    """The files in a Dropbox folder."""

    Config = DriveConfig
    backend = "dropbox"
    origin = "https://api.dropboxapi.com"
