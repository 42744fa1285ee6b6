"""A way to a Unix socket that works wherever the data folder is."""

import hashlib
import os
import re
import stat
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from server.local.errors import LocalServiceError, explained
from server.local.folder import create_folders

_MAX_BYTES = 107 if sys.platform == "linux" else 103
# Commas, colons and quotes mean something in the lists of hosts that Postgres and its clients read.
_PLAIN = re.compile(r"[\w/. +-]+")


@contextmanager
def socket_path(socket: Path) -> Iterator[Path]:
    """Yield the path itself if a socket can have it, or else a short one to the same place, through a link.

    The link's name depends only on the folder, so addresses survive a restart and a kill leaves no litter to pile up.
    """
    if len(bytes(socket)) <= _MAX_BYTES and _PLAIN.fullmatch(str(socket)):
        yield socket
        return
    with explained(f"make a short link to {socket.parent}", "Set SLUICEWAY_DATA_DIR to a short, plain path."):
        link = _links_folder() / hashlib.sha256(bytes(socket)).hexdigest()[:16]
        link.unlink(missing_ok=True)
        link.symlink_to(socket.parent)
    try:
        yield link / socket.name
    finally:
        link.unlink(missing_ok=True)


def _links_folder() -> Path:
    # Not TMPDIR, which may itself be long or private.
    folder = Path(f"/tmp/sluiceway-{os.geteuid()}")
    create_folders(folder, 0o711)
    found = folder.lstat()
    if not stat.S_ISDIR(found.st_mode) or found.st_uid != os.geteuid() or found.st_mode & 0o022:
        raise LocalServiceError(
            f"Another user could change {folder}. Remove it, or set SLUICEWAY_DATA_DIR to a short, plain path."
        )
    return folder
