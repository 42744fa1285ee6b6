"""Search on each API process, which has indexes of its own: in use all along, and compared with Postgres at the end."""

import asyncio
import itertools
from contextlib import suppress

import aiohttp

from tests.support import Refused, eventually

# Each page has one of these words, and changes it from round to round.
EDITIONS = ("amber", "birch", "cedar")

_SEARCH = """query ($id: ID!, $query: String!, $pipeline: ID, $mode: SearchMode! = HYBRID) { workspace(id: $id) {
    search(query: $query, pipelineId: $pipeline, mode: $mode, limit: 20) { document { id } }
} }"""
_STATE = "query ($id: ID!) { workspace(id: $id) { searchIndex { passages embedded behind } } }"
_PRESENT = "SELECT id::text, title FROM documents WHERE pipeline_id = $1 AND removed_at IS NULL ORDER BY key"
# A removed document keeps its passages and their vectors for as long as it can be restored.
_COUNTS = """
    SELECT (
        SELECT count(*) FROM passages JOIN documents ON documents.id = document_id
        WHERE documents.workspace_id = $1 AND removed_at IS NULL
    ), (
        SELECT count(*) FROM vectors JOIN vector_logs ON vector_logs.id = log_id
        WHERE workspace_id = $1 AND text_hash NOT IN (SELECT text_hash FROM passages WHERE workspace_id = $1)
    )
"""
# An embedder that failed again and again waits up to a minute.
_CATCH_UP_SECONDS = 150


async def keep_searching(cluster, name, owners):
    """So that faults meet indexes that are being read and written."""
    for owner, word in zip(itertools.cycle(owners), itertools.cycle((*EDITIONS, "article"))):
        try:
            async with asyncio.timeout(5):
                await owner.at(cluster.urls[name])(_SEARCH, id=owner.workspace_id, query=word)
        except (aiohttp.ClientError, ConnectionError, TimeoutError):
            pass
        except Refused as refusal:
            assert refusal.code == "UNAVAILABLE", f"A search on {name} was refused: {refusal}"
        await asyncio.sleep(1)


async def equals_the_database(cluster, workload):
    for (name, url), owner in itertools.product(cluster.urls.items(), workload.owners):
        jobs = [job for job in workload.jobs if job.owner is owner and job.save_to_kb]
        try:
            async for difference in _differences(cluster, owner.at(url), jobs):
                yield f"search on {name} {difference}"
        except Refused as refusal:
            yield f"search on {name} was refused: {refusal}"


async def _differences(cluster, api, jobs):
    sql, id = cluster.stack.sql, api.workspace_id

    async def state():
        [[passages, left_over]] = await sql(_COUNTS, id)
        true = {"passages": passages, "embedded": passages if cluster.parts.model else 0, "behind": 0, "left_over": 0}
        return dict((await api(_STATE, id=id)).searchIndex, left_over=left_over), true

    async def has_caught_up():
        shown, true = await state()
        return shown == true

    async def found(job, query, mode):
        answer = await api(_SEARCH, id=id, query=query, pipeline=job.pipeline_id, mode=mode)
        return {hit.document.id for hit in answer.search}

    with suppress(AssertionError):
        await eventually(has_caught_up, _CATCH_UP_SECONDS if cluster.parts.model else 30)
    if not await has_caught_up():
        yield "has {}, not {}".format(*await state())
    for job in jobs:
        titles = dict(await sql(_PRESENT, job.pipeline_id))
        for word in EDITIONS:
            expected = {document for document, title in titles.items() if word in title}
            if (hits := await found(job, word, "WORDS")) != expected:
                yield f"finds {word} in {sorted(hits)} of pipeline {job.number}, not in {sorted(expected)}"
        if cluster.parts.model:
            document, title = list(titles.items())[job.number % len(titles)]
            if document not in await found(job, title, "MEANING"):
                yield f"does not find {document} by the meaning of its title, {title}"
