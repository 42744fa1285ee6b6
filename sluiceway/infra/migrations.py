"""The database's schema version: raising it, and refusing to work on another."""

from collections.abc import Callable
from pathlib import Path
from typing import TypeVar

from alembic import command
from alembic.config import Config
from alembic.runtime.migration import MigrationContext
from alembic.script import ScriptDirectory
from sqlalchemy import Connection, text

from sluiceway.errors import SetupError
from sluiceway.infra.database import create_engine

T = TypeVar("T")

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
            await connection.execute(LOCK)
            return await connection.run_sync(work)
    finally:
        await engine.dispose()


def require_current(connection: Connection) -> None:
    if not _is_current(connection):
        raise SetupError("The database's schema is missing or older than this Sluiceway. Run `sluiceway migrate`.")


def alembic_config(connection: Connection) -> Config:
    config = Config(attributes={"connection": connection})
    config.set_main_option("script_location", str(_SCRIPTS).replace("%", "%%"))
    return config


def upgrade(connection: Connection, revision: str = "head") -> bool:
    if _is_current(connection):
        return False
    command.upgrade(alembic_config(connection), revision)
    return True


def revision_of(connection: Connection) -> str | None:
    return MigrationContext.configure(connection).get_current_revision()


def require_known(revision: str, holder: str) -> None:
    if revision not in {script.revision for script in ScriptDirectory(_SCRIPTS).walk_revisions()}:
        raise SetupError(f"The {holder} has schema version {revision}, which this Sluiceway does not know. Upgrade it.")


def _is_current(connection: Connection) -> bool:
    if (found := revision_of(connection)) is not None:
        require_known(found, "database")
    return found == ScriptDirectory(_SCRIPTS).get_current_head()
