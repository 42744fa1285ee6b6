"""`sluiceway doctor`: each thing that an installation needs, tried from here. It mends nothing."""

import asyncio
from collections.abc import Awaitable, Callable
from contextlib import aclosing
from dataclasses import dataclass
from pathlib import Path
from typing import Literal, TypeVar
from urllib.parse import unquote, urlsplit
from uuid import uuid4

import asyncpg
from redis import RedisError
from sqlalchemy import func, select
from sqlalchemy.exc import DBAPIError

from models import EmbeddingModel, Vector, VectorLog
from sluiceway.errors import SetupError, Unavailable
from sluiceway.infra import installation, migrations, publication
from sluiceway.infra.db import database
from sluiceway.infra.messaging.queue import RunQueue, WritesRefused
from sluiceway.infra.settings import Settings
from sluiceway.infra.storage import blobs
from sluiceway.infra.storage.disk import disk_of
from sluiceway.knowledge.embedding import files
from sluiceway.knowledge.embedding.model import Model, ModelProblem
from sluiceway.knowledge.embedding.service import Service

T = TypeVar("T")

_PATIENCE_SECONDS = 10
_OLDEST_POSTGRES = 15
_CHANNEL = "sluiceway_doctor"


@dataclass(frozen=True)
class Finding:
    check: str
    state: Literal["ok", "warning", "failed", "skipped"]
    detail: str


class _NothingToCheck(Exception):
    pass


async def examine(settings: Settings) -> list[Finding]:
    disk = _examine_disks(settings)
    if disk.state == "failed" and not settings.database_url:
        # The managed Postgres lives on it, so any other finding would only be a symptom.
        return [disk]
    doctor = _Doctor(installation.located(settings))
    # Each with the check that it depends on.
    checks: dict[str, tuple[Callable[[], Awaitable[str]], str | None]] = {
        "database": (doctor.database, None),
        "notifications": (doctor.notifications, "database"),
        "schema": (doctor.schema, "database"),
        "publication": (doctor.publication, "schema"),
        "secret key": (doctor.secret_key, "schema"),
        "files": (doctor.files, "schema"),
        "redis": (doctor.redis, None),
        "workers": (doctor.workers, "redis"),
        "embedding": (doctor.embedding, "schema"),
    }
    found: dict[str, Finding] = {}
    try:
        for name, (check, needed) in checks.items():
            if needed and found[needed].state != "ok":
                found[name] = Finding(name, "skipped", f"It needs the {needed} check to pass.")
            else:
                found[name] = await _try(name, check)
    finally:
        await doctor.engine.dispose()
    return [*found.values(), disk]


def _examine_disks(settings: Settings) -> Finding:
    """Reports on the fuller of the data folder's disk and that of a blob store in a folder."""
    folders, store = [settings.data_dir], urlsplit(settings.blob_url or "")
    if store.scheme == "file":
        folders.append(Path("/", unquote(store.path)))
    folder, disk = min(((each, disk_of(each)) for each in folders), key=lambda pair: pair[1].free)
    detail = f"The disk at {disk.mount_point}, which holds {folder}, has {disk.free >> 20:,} MiB free"
    if disk.is_full:
        return Finding("disk", "failed", f"{detail}: it is full. Free some space, and run this again.")
    if disk.is_low:
        return Finding("disk", "warning", f"{detail}. Runs stop when it is full, so free some space.")
    return Finding("disk", "ok", f"{disk.free >> 20:,} MiB free at {disk.mount_point}")


async def _try(name: str, check: Callable[[], Awaitable[str]]) -> Finding:
    try:
        async with asyncio.timeout(_PATIENCE_SECONDS):
            return Finding(name, "ok", await check())
    except _NothingToCheck as reason:
        return Finding(name, "skipped", str(reason))
    except TimeoutError:
        fault = f"No answer within {_PATIENCE_SECONDS} s."
    except Unavailable as error:
        fault = str(installation.unreachable(error))
    except (DBAPIError, asyncpg.PostgresError) as error:
        fault = f"The database refused: {database.cause_of(error)}."
    except WritesRefused as refusal:
        fault = f"Redis refuses writes: {refusal}"
    except RedisError as error:
        fault = f"Redis cannot be reached: {str(error).rstrip('.')}. Check SLUICEWAY_REDIS_URL."
    except (SetupError, ModelProblem, OSError) as error:
        fault = str(error)
    return Finding(name, "failed", fault)


class _Doctor:
    """A check returns what it found, or raises. `Services` is not used, since it creates a key where there is none."""

    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._direct_url = installation.database_url_of(settings)
        self.engine = database.create_engine(str(settings.database_url), pooled=bool(settings.direct_database_url))

    async def database(self) -> str:
        async with self.engine.connect() as connection:
            version = (await connection.scalar(select(func.current_setting("server_version"))) or "").split()[0]
            if (connection.dialect.server_version_info or ()) < (_OLDEST_POSTGRES,):
                raise SetupError(f"Postgres {version} is too old. Use {_OLDEST_POSTGRES} or newer.")
            await connection.run_sync(migrations.require_utf8)
        return f"Postgres {version}{', through a pooler' if self._settings.direct_database_url else ''}"

    async def notifications(self) -> str:
        listener, heard = await database.connect(self._direct_url), asyncio.Event()
        try:
            await listener.add_listener(_CHANNEL, lambda *_: heard.set())
            async with self.engine.begin() as connection:
                await connection.execute(select(func.pg_notify(_CHANNEL, "")))
            async with asyncio.timeout(_PATIENCE_SECONDS / 3):
                await heard.wait()
        except TimeoutError:
            raise SetupError(
                "NOTIFY does not reach LISTEN, so subscriptions stay silent. "
                "Set SLUICEWAY_DIRECT_DATABASE_URL to the same database, past any pooler."
            ) from None
        finally:
            listener.terminate()
        return "NOTIFY reaches LISTEN"

    async def schema(self) -> str:
        async with self.engine.connect() as connection:
            await connection.run_sync(migrations.require_current)
            return f"version {await connection.run_sync(migrations.revision_of)}"

    async def publication(self) -> str:
        async with self.engine.connect() as connection:
            verdict = await connection.run_sync(publication.verify)
        if verdict.mismatches:
            raise SetupError(f"{' '.join(verdict.mismatches)} `sluiceway publication` prints the SQL that mends it.")
        if verdict.wal_level != "logical":
            return f"as it should be, but nothing can be replicated while wal_level is {verdict.wal_level}"
        return "as it should be"

    async def secret_key(self) -> str:
        installation.fitting_key(self._settings, await self._facts())
        return "the one that the database was first used with"

    async def files(self) -> str:
        store, prefix = await installation.fitting_store(self._settings, await self._facts()), f"doctor-{uuid4()}/"
        with blobs.explained_to_operator():
            await blobs.write(store, f"{prefix}probe", b"")
            await blobs.delete_below(store, prefix)
        return "the database's own store, and it can be written"

    async def redis(self) -> str:
        await self._ask_redis(RunQueue.try_writing)
        return "answers, and can be written"

    async def workers(self) -> str:
        if count := await self._ask_redis(RunQueue.count_workers):
            return f"{count} at work"
        raise SetupError("None has been heard from, so runs and schedules wait. Start `sluiceway worker`.")

    async def embedding(self) -> str:
        """It downloads nothing, and sends a service no text of a document."""
        if not (model := Model.of(self._settings)):
            return "no model, so search goes by words alone"
        is_waiting = select(Vector).join(VectorLog).where(VectorLog.model_id == model.id, Vector.due_at.is_not(None))
        async with self.engine.connect() as connection:
            reported = select(EmbeddingModel.problem).where(EmbeddingModel.id == model.id, is_waiting.exists())
            if problem := await connection.scalar(reported):
                raise SetupError(f"A worker reports: {problem}")
        if model.is_service:
            async with aclosing(Service(self._settings, _PATIENCE_SECONDS / 2)) as service:
                await service.open()
                await service.embed(["Does the service answer?"])
            return f"{model.name}, from a service that answers"
        if not (folder := files.find(model.name)):
            return f"{model.name}, which is downloaded when it is first needed"
        from sluiceway.knowledge.embedding.local import LocalModel

        LocalModel(model.name, folder)
        return f"{model.name}, which loads"

    async def _facts(self) -> dict[str, str]:
        async with self.engine.connect() as connection:
            if facts := await installation.recorded_facts(connection):
                return facts
        raise _NothingToCheck("The first `serve` or `worker` to use this database records it.")

    async def _ask_redis(self, question: Callable[[RunQueue], Awaitable[T]]) -> T:
        if not self._settings.redis_url:
            raise SetupError("SLUICEWAY_REDIS_URL is not set.")
        queue = RunQueue(self._settings.redis_url)
        try:
            return await question(queue)
        finally:
            await queue.close()
