"""The database's schema version: raising it, and refusing to work on another.

Alembic takes 8 MB and a sixth of a second to import, so a process that finds the schema current does without it.
"""

from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, TypeVar

from sqlalchemy import Connection, text

from sluiceway.errors import SetupError
from sluiceway.infra.db import stalls
from sluiceway.infra.db.database import create_engine

if TYPE_CHECKING:
    from alembic.config import Config

T = TypeVar("T")

# The newest migration's revision.
HEAD = "0012"
LOCK = text("SELECT pg_advisory_xact_lock(hashtext('sluiceway migration'))")

_IN_WHEEL = Path(__file__).with_name("alembic")
_SCRIPTS = _IN_WHEEL if _IN_WHEEL.is_dir() else Path(__file__).parents[2] / "alembic"


async def migrate(database_url: str) -> bool:
    """Bring the database to this version's schema, wholly or not at all. Returns whether anything changed."""
    return await run_alone(database_url, upgrade)


async def run_alone(database_url: str, work: Callable[[Connection], T]) -> T:
    """Work in one transaction, after any other migration of this database has ended."""
    engine = create_engine(database_url)
    try:
        async with engine.begin() as connection:
            # Alembic loads and compares code between statements, which may take a while.
            await connection.execute(text("SET LOCAL idle_in_transaction_session_timeout = '5min'"))
            await connection.execute(stalls.EXEMPT)
            await connection.execute(LOCK)
            return await connection.run_sync(work)
    finally:
        await engine.dispose()


def require_current(connection: Connection) -> None:
    if not _is_current(connection):
        raise SetupError("The database's schema is missing or older than this Sluiceway. Run `sluiceway migrate`.")


def alembic_config(connection: Connection) -> "Config":
    from alembic.config import Config

    config = Config(attributes={"connection": connection})
    config.set_main_option("script_location", str(_SCRIPTS).replace("%", "%%"))
    return config


def upgrade(connection: Connection, revision: str = "head") -> bool:
    if _is_current(connection):
        return False
    from alembic import command

    command.upgrade(alembic_config(connection), revision)
    return True


def revision_of(connection: Connection) -> str | None:
    if connection.scalar(text("SELECT to_regclass('alembic_version')")) is None:
        return None
    revision: str | None = connection.scalar(text("SELECT version_num FROM alembic_version"))
    return revision


def require_known(revision: str, holder: str) -> None:
    from alembic.script import ScriptDirectory

    if revision not in {script.revision for script in ScriptDirectory(_SCRIPTS).walk_revisions()}:
        raise SetupError(f"The {holder} has schema version {revision}, which this Sluiceway does not know. Upgrade it.")


def require_utf8(connection: Connection) -> None:
    if (encoding := connection.scalar(text("SHOW server_encoding"))) != "UTF8":
        raise SetupError(
            f"The database's encoding is {encoding}, and Sluiceway needs UTF8. Make another with "
            "`createdb --encoding=UTF8 --locale=C.UTF-8 --template=template0 NAME`. "
            "`sluiceway backup` and `restore` move what this one holds."
        )


def _is_current(connection: Connection) -> bool:
    require_utf8(connection)
    if (found := revision_of(connection)) not in (None, HEAD):
        require_known(found, "database")
    return found == HEAD
