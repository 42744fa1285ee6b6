"""Finding an installation's servers, and checking that this process fits it."""

import errno
import os

from asyncpg import InvalidCatalogNameError
from obstore.store import ObjectStore
from sqlalchemy import select
from sqlalchemy.dialects.postgresql import insert
from sqlalchemy.ext.asyncio import AsyncConnection

from models import InstallationFact
from sluiceway.errors import SetupError, Unavailable
from sluiceway.infra import migrations, secrets
from sluiceway.infra.db import database
from sluiceway.infra.services import Services, Transaction
from sluiceway.infra.settings import Settings
from sluiceway.infra.storage import blobs
from sluiceway.infra.storage.data_folder import find_running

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
    """Past any pooler."""
    if not settings.database_url:
        raise SetupError(f"This needs SLUICEWAY_DATABASE_URL, or a `sluiceway up` that runs on {settings.data_dir}.")
    return settings.direct_database_url or settings.database_url


def unreachable(error: Unavailable) -> SetupError:
    cause = str(error.__cause__ or error).rstrip(".") or "it does not answer"
    if "unsupported startup parameter" in cause:
        advice = "With a pooler in SLUICEWAY_DATABASE_URL, set SLUICEWAY_DIRECT_DATABASE_URL to the database itself"
    elif "unrecognized configuration parameter" in cause:
        advice = "Take that parameter out of SLUICEWAY_DATABASE_URL"
    elif os.strerror(errno.ENOSPC) in cause:
        advice = "Free some space on its disk"
    elif isinstance(error.__cause__, InvalidCatalogNameError):
        advice = "Create it with `createdb`, or check SLUICEWAY_DATABASE_URL"
    else:
        advice = "Check SLUICEWAY_DATABASE_URL"
    return SetupError(f"The database cannot be reached: {cause}. {advice}.")


async def require_schema(services: Services) -> None:
    await services.read(
        lambda tx: tx.session.run_sync(lambda session: migrations.require_current(session.connection()))
    )


async def join(services: Services) -> None:
    """Refuse another schema version, secret key or blob store. The first process to start records the last two."""
    try:
        await require_schema(services)
        with blobs.explained_to_operator():
            store = await blobs.store_identity(services.blobs)
        await services.write(_agree_on, {"secret_key": services.vault.fingerprint, "blob_store": store})
        # It sets the clock.
        await services.ping()
    except Exception as error:
        if database.is_outage(error) and not isinstance(error, Unavailable):
            raise Unavailable(database.cause_of(error)) from None
        raise


async def recorded_facts(connection: AsyncConnection) -> dict[str, str]:
    return {fact.name: fact.value for fact in await connection.execute(select(InstallationFact))}


def fitting_key(settings: Settings, recorded: dict[str, str]) -> bytes:
    """Unlike `join`, this and `fitting_store` create and record nothing."""
    key = secrets.stored_key(settings)
    if key is None or secrets.Vault(key).fingerprint != recorded["secret_key"]:
        raise SetupError(_MISMATCHES["secret_key"])
    return key


async def fitting_store(settings: Settings, recorded: dict[str, str]) -> ObjectStore:
    with blobs.explained_to_operator():
        store = blobs.open_store(settings)
        if await blobs.known_identity(store) != recorded["blob_store"]:
            raise SetupError(_MISMATCHES["blob_store"])
    return store


async def _agree_on(tx: Transaction, facts: dict[str, str]) -> None:
    rows = [{"name": name, "value": value} for name, value in facts.items()]
    await tx.session.execute(insert(InstallationFact).values(rows).on_conflict_do_nothing())
    recorded = await recorded_facts(await tx.session.connection())
    if mismatches := [_MISMATCHES[name] for name, value in facts.items() if recorded[name] != value]:
        raise SetupError(" ".join(mismatches))
