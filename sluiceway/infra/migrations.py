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

_IN_WHEEL = Path(__file__).with_name("alembic")
_SCRIPTS = _IN_WHEEL if _IN_WHEEL.is_dir() else Path(__file__).parents[2] / "alembic"


async def migrate(database_url: str) -> bool:
    """Bring the database to this version's schema, wholly or not at all. Returns whether anything changed."""
    return await run_alone(database_url, _upgrade)


async def run_alone(database_url: str, work: Callable[[Connection], T]) -> T:
    """Work in one transaction, after any other migration of this database has ended."""
    engine = create_engine(database_url)
    try:
        async with engine.begin() as connection:
            # Alembic loads and compares code between statements, which may take a while.
            await connection.execute(text("SET LOCAL idle_in_transaction_session_timeout = '5min'"))
            await connection.execute(text("SELECT pg_advisory_xact_lock(hashtext('sluiceway migration'))"))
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


def _upgrade(connection: Connection) -> bool:
    if _is_current(connection):
        return False
    command.upgrade(alembic_config(connection), "head")
    return True


def _is_current(connection: Connection) -> bool:
    scripts = ScriptDirectory(_SCRIPTS)
    found = MigrationContext.configure(connection).get_current_revision()
    if found is not None and found not in {script.revision for script in scripts.walk_revisions()}:
        raise SetupError(f"The database has schema version {found}, which this Sluiceway does not know. Upgrade it.")
    return found == scripts.get_current_head()
