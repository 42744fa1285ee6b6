"""An API process's embedding model, for queries. It is loaded when first needed, and no search waits for a download."""

import asyncio
import threading
import time
from collections.abc import Callable, Sequence
from concurrent.futures import Future
from contextlib import suppress
from typing import TYPE_CHECKING, TypeVar

import numpy as np
from numpy.typing import NDArray

from sluiceway.infra.settings import Settings
from sluiceway.knowledge.embedding import files
from sluiceway.knowledge.embedding.model import Model, ModelProblem
from sluiceway.knowledge.embedding.service import Service
from sluiceway.knowledge.search import languages
from sluiceway.knowledge.search.threads import Threads

if TYPE_CHECKING:
    from sluiceway.knowledge.embedding.local import LocalModel

T = TypeVar("T")

_LOAD_PATIENCE_SECONDS = 10
_SERVICE_TIMEOUT_SECONDS = 3
# After a failure, searches go by words for this long before the model is tried again.
RETRY_SECONDS = 10
# Models differ in how alike they find texts that have nothing in common. These show it.
_UNRELATED = (
    "The ferry leaves the harbour at dawn.",
    "Interest is added to the loan each month.",
    "Knead the dough until it is smooth.",
    "Restart the router to apply the update.",
    "The violin concerto has three movements.",
    "Aspirin thins the blood.",
    "The court dismissed the appeal.",
    "Glaciers carved these valleys.",
)


class QueryModel:
    def __init__(self, settings: Settings, model: Model, threads: Threads) -> None:
        self.model = model
        # Why it last failed, unless it has worked since.
        self.problem: str | None = None
        # The cosine of unrelated texts.
        self.baseline = 0.0
        self._languages = settings.embedding_languages
        self._threads = threads
        self._service = Service(settings, _SERVICE_TIMEOUT_SECONDS) if model.is_service else None
        self._local: LocalModel | None = None
        self._is_open = False
        self._opening: asyncio.Task[None] | None = None
        # Set once the first try has ended, or has turned out to need a download. No search waits for a later try.
        self._first_try = asyncio.Event()
        self._retry_at = 0.0

    def knows(self, language: str | None) -> bool:
        """None stands for any language in another script than Latin."""
        if self._languages:
            return language in self._languages if language else not self._languages <= languages.LATIN.keys()
        return language == "en" or not (self._local and self._local.is_english_only)

    async def open(self) -> bool:
        """Whether it can be used now."""
        if not (self._is_open or self._opening) and time.monotonic() >= self._retry_at:
            self._opening = asyncio.create_task(self._open())
        with suppress(TimeoutError):
            async with asyncio.timeout(_LOAD_PATIENCE_SECONDS):
                await self._first_try.wait()
        return self._is_open

    async def embed(self, query: str) -> bytes | None:
        """Only once it is open. None if a service refuses this very query."""
        try:
            [vector] = await self._embed([self.model.query_to_embed(query)])
        except ModelProblem:
            # The fault may be this query's alone, so the model stays open unless ordinary texts fail too.
            self._opening = self._opening or asyncio.create_task(self._open())
            raise
        return vector

    async def close(self) -> None:
        if opening := self._opening:
            opening.cancel()
            await asyncio.wait([opening])
        if self._service:
            await self._service.aclose()

    async def _open(self) -> None:
        try:
            if self._service:
                await self._service.open()
            else:
                self._local = await self._load()
            made = await self._embed([self.model.passage_prefix + text for text in _UNRELATED])
            if len(samples := [vector for vector in made if vector]) < 2:
                raise ModelProblem("The embeddings service refuses ordinary texts.")
            unit = unit_vectors(b"".join(samples), len(samples[0]))
            self.baseline = float(np.clip(np.mean((unit @ unit.T)[np.triu_indices(len(unit), 1)]), 0, 0.95))
            self._is_open, self.problem = True, None
        except ModelProblem as problem:
            self._is_open, self.problem, self._retry_at = False, str(problem), time.monotonic() + RETRY_SECONDS
        finally:
            self._opening = None
            self._first_try.set()

    async def _load(self) -> "LocalModel":
        def load() -> "LocalModel":
            from sluiceway.knowledge.embedding.local import LocalModel

            return LocalModel(name, folder or files.download(name))

        name = self.model.name
        if not (folder := await _in_daemon_thread(lambda: files.find(name))):
            self._first_try.set()
        return await _in_daemon_thread(load)

    async def _embed(self, texts: list[str]) -> Sequence[bytes | None]:
        if self._service:
            return await self._service.embed(texts)
        assert self._local
        embed = self._local.embed
        return await self._threads.search(lambda: list(map(embed, texts)))


def unit_vectors(packed: bytes, dimensions: int) -> NDArray[np.float32]:
    """A row for each of these quantized vectors."""
    rows = np.frombuffer(packed, np.int8).reshape(-1, dimensions).astype(np.float32)
    rows /= np.maximum(np.sqrt(np.einsum("ij,ij->i", rows, rows)), 1)[:, None]
    return rows


def _in_daemon_thread(work: Callable[[], T]) -> asyncio.Future[T]:
    """A pool's thread would keep the process from ending for as long as a download takes."""
    future: Future[T] = Future()

    def run() -> None:
        if future.set_running_or_notify_cancel():
            try:
                future.set_result(work())
            except Exception as error:
                future.set_exception(error)

    threading.Thread(target=run, name="model", daemon=True).start()
    return asyncio.wrap_future(future)
