"""A workspace's vectors of one model. They are numbered as they arrive, so that an index in memory can follow them."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass
from uuid import UUID

from sluiceway.infra.db.sql import Sql
from sluiceway.infra.services import Transaction
from sluiceway.knowledge.embedding.model import ModelProblem, signs


@dataclass(frozen=True)
class Log:
    id: UUID
    # That of the change log. A restore renews it.
    epoch: UUID
    head: int
    # How many vectors have been deleted.
    dropped: int
    dimensions: int


# The counter's row is held until the commit, so numbers become visible in order.
_LOCK = Sql(
    """
    UPDATE vector_logs SET dimensions = coalesce(dimensions, :dimensions) WHERE id = :log RETURNING head, dimensions
    """,
    by_index=True,
)
_STORE = Sql("""
    WITH stored AS (
        UPDATE vectors SET number = :head + place, vector = new.vector, signs = new.signs, due_at = NULL
        FROM unnest(CAST(:keys AS bigint[]), CAST(:vectors AS bytea[]), CAST(:signs AS bytea[]))
            WITH ORDINALITY AS new (text_key, vector, signs, place)
        WHERE log_id = :log AND vectors.text_key = ANY(:keys) AND vectors.text_key = new.text_key AND number IS NULL
        RETURNING number
    )
    UPDATE vector_logs SET head = head + cardinality(:keys),
                           dropped = dropped + cardinality(:keys) - (SELECT count(*) FROM stored)
    WHERE id = :log
""")
_LOG = Sql("""
    SELECT id, epoch, log.head, dropped, dimensions FROM vector_logs AS log JOIN change_logs USING (workspace_id)
    WHERE workspace_id = :workspace AND model_id = :model AND log.head > dropped
""")
# Packed by Postgres, since a row for each would take longer than all the rest of a search.
_SIGNS = Sql(
    """
    SELECT string_agg(int8send(text_key), ''), string_agg(signs, '') FROM vectors
    WHERE log_id = :log AND number > :after AND number <= :last
    """,
    by_index=True,
)
# The function does what `by_index` would, without its two more trips.
_VECTORS = Sql("SELECT * FROM read_vectors(:log, :keys)")
_REPORT = Sql("UPDATE embedding_models SET problem = :problem WHERE id = :model AND problem IS DISTINCT FROM :problem")
_PROBLEM = Sql("SELECT problem FROM embedding_models WHERE id = :model")


async def store(tx: Transaction, log_id: UUID, vectors: Mapping[int, bytes]) -> None:
    """By their texts' keys. One whose text has gone meanwhile is left out."""
    packed = list(vectors.values())
    for head, dimensions in await tx.db.rows(_LOCK, {"log": log_id, "dimensions": len(packed[0])}):
        for vector in packed:
            check_dimensions(vector, dimensions)
        new = {"keys": list(vectors), "vectors": packed, "signs": list(map(signs, packed))}
        await tx.db.run(_STORE, {"log": log_id, "head": head, **new})


def check_dimensions(vector: bytes, stored: int) -> None:
    if len(vector) != stored:
        raise ModelProblem(
            f"The model now gives vectors of {len(vector)} numbers, and gave {stored} before. "
            "Another model needs another name in SLUICEWAY_EMBEDDING_MODEL."
        )


async def find_log(tx: Transaction, workspace_id: UUID, model_id: str) -> Log | None:
    """None while it has no vector."""
    rows = await tx.db.rows(_LOG, {"workspace": workspace_id, "model": model_id})
    return Log(*rows[0]) if rows else None


async def read_signs(tx: Transaction, log_id: UUID, after: int, last: int) -> tuple[bytes, bytes]:
    """The keys of the vectors with these numbers, as big-endian integers, and their signs in the same order."""
    [(keys, bits)] = await tx.db.rows(_SIGNS, {"log": log_id, "after": after, "last": last})
    return keys or b"", bits or b""


async def read(tx: Transaction, log: Log, keys: Collection[int]) -> dict[int, bytes]:
    """The vectors of those keys that have one."""
    return dict(await tx.db.rows(_VECTORS, {"log": log.id, "keys": list(keys)}))


async def report_problem(tx: Transaction, model_id: str, problem: str | None) -> None:
    await tx.db.run(_REPORT, {"model": model_id, "problem": problem})


async def reported_problem(tx: Transaction, model_id: str) -> str | None:
    """Why the last worker that tried could not embed."""
    problem: str | None = await tx.db.value(_PROBLEM, {"model": model_id})
    return problem
