"""The unprivileged account that stands in for root, which Postgres refuses to run as."""

import os
import pwd
import stat
import subprocess
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from server.local.errors import LocalServiceError


@dataclass(frozen=True)
class Account:
    name: str
    uid: int
    gid: int


def run_as(account: Account | None) -> dict[str, Any]:
    """The arguments that make `subprocess` use this account. None is ourselves."""
    if account is None:
        return {}
    return {"user": account.uid, "group": account.gid, "extra_groups": [], "cwd": "/"}


def account_for(folder: Path) -> Account | None:
    """Who runs the server that lives in this folder: None unless we are root."""
    if os.geteuid() != 0:
        return None
    # The folder stays with its owner, even if a `postgres` account has appeared since it was made.
    with suppress(FileNotFoundError, KeyError):
        if (owner := pwd.getpwuid(folder.stat().st_uid)).pw_uid != 0:
            return Account(owner.pw_name, owner.pw_uid, owner.pw_gid)
    for name in ("postgres", "nobody"):
        with suppress(KeyError):
            entry = pwd.getpwnam(name)
            return Account(name, entry.pw_uid, entry.pw_gid)
    raise LocalServiceError(
        "Postgres cannot run as root, and there is no `postgres` or `nobody` account. "
        "Create one, or run Sluiceway as an ordinary user."
    )


def first_closed_folder(account: Account, path: Path) -> Path | None:
    """The outermost folder on the way to `path`, itself included, that the account cannot enter."""
    if _can_enter(account, path):
        return None
    return next((folder for folder in reversed(path.parents) if not _can_enter(account, folder)), path)


def let_through(account: Account, data_dir: Path) -> None:
    """Let the account pass through the data folder, without listing it. No other folder is ours to open."""
    closed = first_closed_folder(account, data_dir)
    if closed is None:
        return
    if closed != data_dir or closed == Path.home().resolve():
        raise LocalServiceError(
            f"Postgres runs as the account `{account.name}`, which cannot enter {closed}. "
            "Set SLUICEWAY_DATA_DIR to a folder outside it, such as /var/lib/sluiceway."
        )
    data_dir.chmod(data_dir.stat().st_mode | stat.S_IXGRP | stat.S_IXOTH)


def hand_over(account: Account, folder: Path) -> None:
    """Give the account a folder that is new, or that root has copied or restored."""
    if folder.stat().st_uid != account.uid:
        # The folder itself comes last, so that an interrupted hand-over is done again.
        for path in [*folder.rglob("*"), folder]:
            os.chown(path, account.uid, account.gid, follow_symlinks=False)


def _can_enter(account: Account, folder: Path) -> bool:
    # Trying it, unlike reading modes, also covers access control lists.
    argv = ["/bin/sh", "-c", 'test -x "$0"', str(folder)]
    return subprocess.run(argv, check=False, **run_as(account)).returncode == 0
