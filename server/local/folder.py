"""The data folder, and who may use it."""

import os
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path

from server.local.child import ORPHAN_GRACE
from server.local.errors import explained
from server.local.locks import file_lock

CHOOSE_ANOTHER = "Set SLUICEWAY_DATA_DIR to a folder that you can write to."


@contextmanager
def locked_data_folder(data_dir: Path) -> Iterator[None]:
    """Create the folder and be its only user, once the servers of a killed predecessor have stopped."""
    data_dir = create_data_folder(data_dir)
    refusal = f"Sluiceway is already running on {data_dir}. Stop it, or set SLUICEWAY_DATA_DIR to another folder."
    # A holder that was killed a moment ago may not have been torn down yet.
    with file_lock(data_dir / "lock", patience=0.2, refusal=refusal):
        for service in ("postgres", "redis"):
            with service_lock(data_dir, service):
                pass
        yield


def service_lock(data_dir: Path, service: str) -> AbstractContextManager[int]:
    """The right to run one service here. Its guard inherits the lock, and so keeps it until the server is gone."""
    refusal = f"Another {service} is still running on {data_dir}. Stop the Sluiceway that started it, and try again."
    return file_lock(data_dir / f"{service}.lock", patience=ORPHAN_GRACE * 3, refusal=refusal)


def create_data_folder(data_dir: Path) -> Path:
    """Return the absolute path, because the servers run in another working folder."""
    with explained(f"create the data folder {data_dir}", CHOOSE_ANOTHER):
        data_dir = data_dir.resolve()
        # Under root, the account that runs Postgres has to pass through.
        create_folders(data_dir, 0o711 if os.geteuid() == 0 else 0o700)
    return data_dir


def create_folders(path: Path, mode: int) -> None:
    """Create whatever is missing of the path with exactly this mode, whatever the umask."""
    for folder in [*reversed(path.parents), path]:
        if not folder.is_dir():
            folder.mkdir(mode, exist_ok=True)
            folder.chmod(mode)
