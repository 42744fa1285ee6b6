"""Searches through GraphQL, among 100,000 documents mixed from Cranfield's sentences.

A `--scale` below 1 gives fewer documents, and one above 1 longer ones: with 7 they have over a million passages.
Embedding that many would take hours, so a passage's vector is mixed from the real ones of three Cranfield abstracts,
of which one gave its title. The questions are embedded by the server.
"""

import asyncio
import json
import re
import time
from pathlib import Path
from statistics import median
from typing import Any
from uuid import UUID, uuid4

import numpy as np

from bench import peers, usage
from bench.corpora import fill, indexed, mixed_documents, read_set, search
from bench.report import figure, p95, target
from bench.setup import Setup
from bench.stack import Stack, open_stack, scratch_folder
from sluiceway.infra.settings import DEFAULT_EMBEDDING_MODEL
from sluiceway.knowledge import changes
from sluiceway.knowledge.embedding import files
from sluiceway.knowledge.embedding.local import LocalModel
from sluiceway.knowledge.embedding.model import Model, signs
from sluiceway.knowledge.search.entries import text_key
from sluiceway.knowledge.search.query_model import unit_vectors

DOCUMENTS = 100_000
AT_ONCE = 300
_FIELDS = "score heading passage document { id key title }"
_BATCH = 20_000
_TEXTS = """
    SELECT DISTINCT ON (text_hash) text_hash, document_id, left(title, 30) FROM passages
    JOIN documents ON documents.id = document_id ORDER BY text_hash
"""
_TEXTS_FOR_PEER = """
    SELECT DISTINCT ON (text_hash) title || ' ' || text FROM passages
    JOIN documents ON documents.id = document_id ORDER BY text_hash
"""
_BEGIN_LOG = """
    WITH model AS (INSERT INTO embedding_models (id, used_at) VALUES ($3, now()) ON CONFLICT DO NOTHING)
    INSERT INTO vector_logs (id, workspace_id, model_id, position, head, dimensions)
    SELECT $1, workspace_id, $3, head, $4, $5 FROM change_logs WHERE workspace_id = $2
"""
_VECTOR_COLUMNS = ("log_id", "text_key", "text_hash", "document_id", "number", "signs", "vector")


async def give_vectors(stack: Stack, workspace_id: str, model: LocalModel, cranfield: Any, folder: Path) -> None:
    """Stored as the workers would leave them. They are also written to the folder, for the peer."""
    abstracts, draw, log_id = cranfield["documents"], np.random.default_rng(1), uuid4()
    made = [model.embed(f"{each['title']} {each['text'][:200]}") for each in abstracts]
    real = unit_vectors(b"".join(made), len(made[0]))
    by_title = {each["title"][:30]: place for place, each in enumerate(abstracts)}
    texts, model_id = await stack.database.fetch(_TEXTS), Model(DEFAULT_EMBEDDING_MODEL, False, "", "").id
    await stack.database.execute(_BEGIN_LOG, log_id, UUID(workspace_id), model_id, len(texts), len(made[0]))
    with (folder / "vectors").open("wb") as file:
        for start in range(0, len(texts), _BATCH):
            batch = texts[start : start + _BATCH]
            others = draw.integers(len(real), size=(2, len(batch)))
            mixed = 2 * real[[by_title.get(title, 0) for *_, title in batch]] + real[others].sum(axis=0)
            packed = (mixed * 127 / np.abs(mixed).max(axis=1, keepdims=True)).round().astype(np.int8)
            rows = (
                (log_id, text_key(hash), hash, document_id, number, signs(vector), vector)
                for number, ((hash, document_id, _), vector) in enumerate(
                    zip(batch, map(bytes, packed), strict=True), start + 1
                )
            )
            await stack.database.copy_records_to_table("vectors", records=rows, columns=_VECTOR_COLUMNS)
            file.write(packed.tobytes())
    await stack.database.execute("VACUUM ANALYZE vectors")


async def timed(stack: Stack, workspace_id: str, queries: list[str], mode: str, **filter: object) -> list[float]:
    times = []
    for query in queries:
        started = time.perf_counter()
        await search(stack, workspace_id, query, mode, _FIELDS, **filter)
        times.append((time.perf_counter() - started) * 1000)
    return times


async def build(stack: Stack, workspace_id: str) -> int:
    """The server may have built the index by now. A new epoch has it start again, as after a restore."""
    await indexed(stack, workspace_id)
    await stack.database.execute(changes.RENEW_EPOCHS)
    with usage.spending(stack.process) as spent:
        passages = await indexed(stack, workspace_id)
    figure("passages", passages, "", spent.per(passages, "passage"))
    target("building the index from nothing", passages / spent.seconds, "/s", at_least=10_000)
    return passages


async def ask(stack: Stack, workspace_id: str, questions: list[str]) -> dict[str, list[float]]:
    """Returns the times of each kind of search."""
    long_words = [re.findall(r"[a-z]{5,}", question) for question in questions]
    phrases = ['"{} {}"'.format(*re.findall(r"\w+", question)[-2:]) for question in questions]
    kinds = {
        "by words": (questions, "WORDS", {}),
        "one word": ([words[-1] for words in long_words], "WORDS", {}),
        "a misspelt word": ([words[-1][:3] + words[-1][2:] for words in long_words], "WORDS", {}),
        "a phrase": (phrases, "WORDS", {}),
        "two words and an exclusion": ([" ".join([*words[-2:], "-flow"]) for words in long_words], "WORDS", {}),
        "by words, with a tag that half have": (questions, "WORDS", {"tag": "half"}),
        "by words, with a tag that 0.1% have": (questions, "WORDS", {"tag": "few"}),
        "by meaning": (questions, "MEANING", {}),
        "hybrid": (questions, "HYBRID", {}),
        "hybrid, with a tag that half have": (questions, "HYBRID", {"tag": "half"}),
        "hybrid, with a tag that 0.1% have": (questions, "HYBRID", {"tag": "few"}),
    }
    # Once before, as the peer has it, so that the model and the signs are loaded.
    await timed(stack, workspace_id, questions, "HYBRID")
    measured = {}
    for kind, (queries, mode, filter) in kinds.items():
        with usage.spending(stack.process) as spent:
            measured[kind] = times = await timed(stack, workspace_id, queries, mode, **filter)
        figure(kind, median(times), "ms", f"95%: {p95(times):.0f} ms. {spent.per(len(times), 'search')}")
    await flood(stack, workspace_id, phrases)
    return measured


async def flood(stack: Stack, workspace_id: str, phrases: list[str]) -> None:
    async def searcher(number: int) -> None:
        await timed(stack, workspace_id, (phrases * AT_ONCE)[number:AT_ONCE:15], "WORDS")

    # The client has 16 connections, and one is left for the other request.
    searching = asyncio.gather(*map(searcher, range(15)))
    waits = []
    while not searching.done():
        waits.append(await stack.api.milliseconds("{ viewer { id } }"))
    await searching
    figure(f"the slowest other request during {AT_ONCE} phrase searches", max(waits), "ms")


def _mapped_megabytes(stack: Stack) -> float:
    """The system takes these back when it needs the memory."""
    folder = stack.env["SLUICEWAY_DATA_DIR"]
    return sum(each.pss for each in stack.process.memory_maps() if each.path.startswith(folder)) / 2**20


def compare(texts: list[str], questions: list[str], folder: Path, ours: float) -> None:
    given = {"model": DEFAULT_EMBEDDING_MODEL, "texts": texts, "questions": questions}
    (folder / "given.json").write_text(json.dumps(given))
    theirs = peers.of_search("lancedb", folder)
    figure(f"LanceDB {theirs['version']}, hybrid, with fastembed on our ONNX file", theirs["ms"], "ms")
    figure("its search alone, given the question's vector", theirs["ms_given_the_vector"], "ms")
    target("quicker than it, from the question to the hits", theirs["ms"] / ours, at_least=1)


async def measure(setup: Setup) -> None:
    cranfield, name = read_set(setup.input("data/cranfield.json.gz")), DEFAULT_EMBEDDING_MODEL
    questions = [query["text"] for query in cranfield["queries"]]
    model = LocalModel(name, files.find(name) or files.download(name))
    documents = mixed_documents(cranfield, min(setup.scaled(DOCUMENTS), DOCUMENTS), paragraphs=setup.scaled(1))
    with scratch_folder() as folder:
        async with open_stack(name) as stack:
            with stack.worker_paused():
                workspace_id = await fill(stack, documents)
                await give_vectors(stack, workspace_id, model, cranfield, folder)
                passages = await build(stack, workspace_id)
                times = await ask(stack, workspace_id, questions)
                for kind, most in ("by words", 10), ("hybrid", 20):
                    if passages < 1_000_000:
                        target(f"a question, {kind}, median", median(times[kind]), "ms", at_most=most)
                    else:
                        target(f"a question, {kind}, 95th percentile", p95(times[kind]), "ms", at_most=80)
                target("the API's memory", usage.megabytes(stack.process)["api"], "MB", at_most=700)
                figure("of that, the index's mapped files", _mapped_megabytes(stack), "MB")
                texts = [text for (text,) in await stack.database.fetch(_TEXTS_FOR_PEER)] if setup.with_peers else []
        if texts:
            compare(texts, questions, folder, median(times["hybrid"]))
