"""A document's passages in Postgres. The writer has them split before its transaction, and stored inside it."""

from collections.abc import Collection, Mapping, Sequence
from uuid import UUID

from sluiceway.document import Document
from sluiceway.extract.pool import ParserPool
from sluiceway.infra.db.sql import Sql
from sluiceway.infra.inputs import storable
from sluiceway.infra.net.retrying import with_retries
from sluiceway.infra.services import Transaction
from sluiceway.knowledge.passages import Passage, split

# Up to this many characters, splitting costs less than a trip to another process.
_INLINE_LIMIT = 16_000

_COLUMNS = ("number", "start_offset", "end_offset", "term", "table_header", "anchor", "page", "text_hash")
# A passage that the document still has keeps its row.
_STORE = Sql(f"""
    WITH dropped AS (
        DELETE FROM passages WHERE document_id = ANY(:replaced) AND id NOT IN (SELECT unnest(CAST(:ids AS bigint[])))
    )
    INSERT INTO passages AS old (workspace_id, id, document_id, text, headings, {", ".join(_COLUMNS)})
    SELECT :workspace, id, document_id, text, string_to_array(headings, chr(10)), {", ".join(_COLUMNS)}
    FROM unnest(
        CAST(:ids AS bigint[]), CAST(:documents AS uuid[]), CAST(:texts AS text[]), CAST(:headings AS text[]),
        CAST(:numbers AS int[]), CAST(:starts AS int[]), CAST(:ends AS int[]), CAST(:terms AS text[]),
        CAST(:table_headers AS text[]), CAST(:anchors AS text[]), CAST(:pages AS int[]), CAST(:text_hashes AS bytea[])
    ) AS new (id, document_id, text, headings, {", ".join(_COLUMNS)})
    ON CONFLICT (id) DO UPDATE SET {", ".join(f"{name} = excluded.{name}" for name in _COLUMNS)}
    WHERE old.document_id = excluded.document_id
      AND ({", ".join(f"old.{name}" for name in _COLUMNS)})
          IS DISTINCT FROM ({", ".join(f"excluded.{name}" for name in _COLUMNS)})
""")


async def prepare(document: Document, parsers: ParserPool | None) -> list[Passage]:
    if parsers and len(document.markdown) > _INLINE_LIMIT:
        return await with_retries(lambda: parsers.run(split, document.title, document.markdown, document.places))
    return split(document.title, document.markdown, document.places)


def short_id(document_id: UUID) -> int:
    """63 bits that stand for a document."""
    return (document_id.int ^ document_id.int >> 64) % 2**63


async def store(
    tx: Transaction, workspace_id: UUID, passages: Mapping[UUID, Sequence[Passage]], replaced: Collection[UUID]
) -> None:
    """`passages` are by document id, and `replaced` are those of the ids that had some before."""
    rows = [(id, *numbered) for id, own in passages.items() for numbered in enumerate(own)]
    ids = [(short_id(id) ^ passage.fingerprint) % 2**63 for id, _, passage in rows]
    await tx.db.run(
        _STORE,
        {
            "workspace": workspace_id,
            "replaced": list(replaced),
            "ids": ids,
            "documents": [id for id, _, _ in rows],
            "numbers": [number for _, number, _ in rows],
            "texts": [passage.text for _, _, passage in rows],
            "headings": ["\n".join(passage.headings) for _, _, passage in rows],
            "starts": [passage.start for _, _, passage in rows],
            "ends": [passage.end for _, _, passage in rows],
            "terms": [passage.term for _, _, passage in rows],
            "table_headers": [passage.table_header for _, _, passage in rows],
            "anchors": [passage.anchor and storable(passage.anchor) for _, _, passage in rows],
            "pages": [passage.page for _, _, passage in rows],
            "text_hashes": [passage.text_hash for _, _, passage in rows],
        },
    )
