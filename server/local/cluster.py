"""Postgres's files: creating them whole or not at all, and their settings."""

import os
import shutil
import sys
from collections.abc import Sequence
from pathlib import Path

from server.local.account import Account
from server.local.child import run_step
from server.local.errors import LocalServiceError
from sluiceway.infra.programs import InstalledProgram
from sluiceway.infra.storage.disk import make_durable

ROLE = DATABASE = "sluiceway"

_SETTINGS = """\
# Sluiceway writes this file at every start. To change a setting, use ALTER SYSTEM.
max_connections = 200
fsync = on
synchronous_commit = on
full_page_writes = on
wal_level = logical
max_slot_wal_keep_size = 4GB  # An abandoned replication slot must not fill the disk.
jit = off                     # Compiling takes longer than these queries do.
shared_buffers = 128MB
work_mem = 16MB
maintenance_work_mem = 128MB
random_page_cost = 1.1
log_checkpoints = off
"""

# With a plain C ctype, lower() and text search would fold only ASCII. The C collation is the fastest, and no upgrade
# of the C library can reorder its indexes.
_CTYPE = "en_US.UTF-8" if sys.platform == "darwin" else "C.UTF-8"

# Trust is safe: there is no TCP, and only the owner can reach the socket.
_CREATE = f"""
set -e
umask 077
"$1" --username={ROLE} --encoding=UTF8 --locale=C --lc-ctype={_CTYPE} --auth-local=trust --auth-host=reject >/dev/null
echo "include_if_exists 'sluiceway.conf'" >>"$PGDATA/postgresql.conf"
echo "CREATE DATABASE {DATABASE}" | "$2" --single -c exit_on_error=on postgres
# Several times as quick as the default. A Postgres that was built without it refuses this, and keeps the default.
echo "ALTER SYSTEM SET default_toast_compression = lz4" | "$2" --single postgres
"""


def major_version(cluster: Path) -> int | None:
    """The version of Postgres that made these files, which no other can read. None if there are none yet."""
    if not cluster.exists():
        return None
    try:
        return int((cluster / "PG_VERSION").read_text())
    except (FileNotFoundError, ValueError):
        raise LocalServiceError(
            f"The database in {cluster} has no valid PG_VERSION. Restore a backup, or move it away to start anew."
        ) from None


def create_cluster(cluster: Path, installation: InstalledProgram, account: Account | None, hold: Sequence[int]) -> None:
    """Build it beside its place and then rename it, so that an interruption leaves nothing that looks like data."""
    draft = cluster.with_name(f"{cluster.name}.new")
    if draft.exists():
        shutil.rmtree(draft)
    postgres = installation.executable
    argv = ["/bin/sh", "-c", _CREATE, "initdb", str(postgres.with_name("initdb")), str(postgres)]
    try:
        run_step("initdb", argv, env={**installation.env, "PGDATA": str(draft)}, account=account, hold=hold)
    except LocalServiceError as error:
        raise LocalServiceError(f"Cannot create the database in {cluster}: {error}. Fix that, and try again.") from None
    # If a power cut undid the rename, the next start would take the data for a draft.
    make_durable(draft.rename(cluster))


def write_settings(cluster: Path, account: Account | None) -> None:
    path = cluster / "sluiceway.conf"
    path.unlink(missing_ok=True)  # Root must not write through a link in the account's folder.
    with path.open("x") as file:
        file.write(_SETTINGS)
        if account:
            os.fchown(file.fileno(), account.uid, account.gid)
