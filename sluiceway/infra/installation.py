"""Finding an installation's servers, and checking that this process fits it."""

from sqlalchemy import select
from sqlalchemy.dialects.postgresql import insert

from models import InstallationFact
from sluiceway.errors import SetupError
from sluiceway.infra import blobs, migrations
from sluiceway.infra.data_folder import find_running
from sluiceway.infra.services import Services, Transaction
from sluiceway.infra.settings import Settings

_MISMATCHES = {
    "secret_key": (
        "This database's secrets are encrypted with another key. "
        "Set SLUICEWAY_SECRET_KEY to the key that it was first used with, or bring back that `secret-key` file."
    ),
    "blob_store": (
        "This database's files are in another blob store. "
        "Set SLUICEWAY_BLOB_URL to the store that it was first used with, or copy all of that store here."
    ),
}


def located(settings: Settings) -> Settings:
    """The settings, with the URLs that they lack taken from the `up` that runs on the data folder."""
    running = None if settings.database_url and settings.redis_url else find_running(settings.data_dir)
    return with_servers(settings, running.database_url, running.redis_url) if running else settings


def with_servers(settings: Settings, database_url: str, redis_url: str) -> Settings:
    urls = {"database_url": settings.database_url or database_url, "redis_url": settings.redis_url or redis_url}
    return settings.model_copy(update=urls)


def database_url_of(settings: Settings) -> str:
    if not settings.database_url:
        raise SetupError(
            f"No server is running on {settings.data_dir}. Start `sluiceway up`, or set SLUICEWAY_DATABASE_URL."
        )
    return settings.database_url


async def require_schema(services: Services) -> None:
    async with services.engine.connect() as connection:
        await connection.run_sync(migrations.require_current)


async def join(services: Services) -> None:
    """Refuse another schema version, secret key or blob store. The first process to start records the last two."""
    await require_schema(services)
    facts = {"secret_key": services.vault.fingerprint, "blob_store": await blobs.store_identity(services.blobs)}
    await services.write(_agree_on, facts)


async def _agree_on(tx: Transaction, facts: dict[str, str]) -> None:
    rows = [{"name": name, "value": value} for name, value in facts.items()]
    await tx.session.execute(insert(InstallationFact).values(rows).on_conflict_do_nothing())
    recorded = {fact.name: fact.value for fact in await tx.session.scalars(select(InstallationFact))}
    if mismatches := [_MISMATCHES[name] for name, value in facts.items() if recorded[name] != value]:
        raise SetupError(" ".join(mismatches))
