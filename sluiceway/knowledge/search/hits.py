"""A search, from the text typed to the hits."""

import math
from collections import Counter, defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from uuid import UUID

from models import Document, Passage
from sluiceway.accounts.context import Context
from sluiceway.accounts.permissions import Permission
from sluiceway.infra.db.database import to_json
from sluiceway.infra.db.paging import limit_faults
from sluiceway.infra.db.sql import Columns, Sql
from sluiceway.infra.inputs import refuse
from sluiceway.knowledge import filters
from sluiceway.knowledge.embedding import backlog, vectors
from sluiceway.knowledge.embedding.model import NO_MODEL
from sluiceway.knowledge.filters import Filter, Selection
from sluiceway.knowledge.search import by_words, snippets
from sluiceway.knowledge.search.entries import wanted_labels
from sluiceway.knowledge.search.indexes import PATIENCE_SECONDS, Indexes
from sluiceway.knowledge.search.query import read_query
from sluiceway.knowledge.search.retrieval import Mode, Retrieval
from sluiceway.knowledge.search.scope import Found, Scope

# How many passages are retrieved at first, and at most if long documents have taken the places.
_MIN_DEPTH = 100
_MAX_DEPTH = 100_000
# While the index is behind, Postgres may refuse some of the best. This many more are then tried.
_SPARES = 1000
# A document's score is a soft maximum over its best passages: each adds more, the closer it comes to the best.
_PASSAGES_COUNTED, _SOFTNESS = 5, 0.12

_PASSAGE, _DOCUMENT = Columns(Passage), Columns(Document)
_SHOWN = Sql(f"""
    SELECT {_PASSAGE.of("passage")}, {_DOCUMENT.of("document")}
    FROM unnest(CAST(:ids AS bigint[])) AS wanted (id),
         LATERAL (SELECT * FROM passages WHERE id = wanted.id OFFSET 0) AS passage,
         LATERAL (SELECT * FROM documents WHERE id = passage.document_id OFFSET 0) AS document
    WHERE document.workspace_id = :workspace AND removed_at IS NULL
      AND (CAST(:pipeline AS uuid) IS NULL OR pipeline_id = :pipeline)
      AND (CAST(:folders AS uuid[]) IS NULL OR folder_id = ANY(:folders))
      AND (CAST(:tag AS text) IS NULL OR :tag = ANY(tags))
      AND metadata @> CAST(CAST(:metadata AS text) AS jsonb)
""")
_PASSAGE_COUNT = Sql("""
    SELECT count(*) FROM passages JOIN documents ON documents.id = document_id
    WHERE documents.workspace_id = :workspace AND removed_at IS NULL
""")


@dataclass(frozen=True)
class Search:
    typed: str
    mode: Mode = Mode.HYBRID
    filter: Filter = Filter()  # noqa: RUF009
    limit: int = 10


@dataclass(frozen=True)
class Hit:
    passage: Passage
    score: float
    # Of the terms that were sought, and the languages that they are in.
    weights: Mapping[str, float]
    languages: Sequence[str]

    @cached_property
    def snippet(self) -> snippets.Snippet:
        return snippets.snippet(self.passage.text, self.weights, self.languages)


@dataclass(frozen=True)
class IndexState:
    workspace_id: UUID
    passages: int
    behind: int
    model: str | None = None
    problem: str | None = NO_MODEL
    embedded: int = 0


async def search_documents(ctx: Context, indexes: Indexes, workspace_id: UUID, search: Search) -> list[Hit]:
    """The best passage of each of the best documents."""
    refuse(limit_faults(search.limit))
    return await _search(ctx, indexes, workspace_id, search, _by_document)


async def search_passages(
    ctx: Context, indexes: Indexes, workspace_id: UUID, search: Search, per_document: int | None = None
) -> list[Hit]:
    too_few = per_document is not None and per_document < 1
    refuse(limit_faults(search.limit) | ({"perDocument": "must be at least 1"} if too_few else {}))
    return await _search(ctx, indexes, workspace_id, search, partial(_at_most, per_document or search.limit))


async def index_state(ctx: Context, indexes: Indexes, workspace_id: UUID) -> IndexState:
    ctx.principal.require(workspace_id, Permission.DOCUMENTS_READ)
    index = indexes.of(workspace_id)
    behind = await index.behind(await index.catch_up(PATIENCE_SECONDS))
    passages = await ctx.db.value(_PASSAGE_COUNT, {"workspace": workspace_id}) if behind else index.passages
    await ctx.db.release()
    if not (model := index.query_model):
        return IndexState(workspace_id, passages, behind)
    is_open = await model.open()
    embedded = await backlog.count_embedded(ctx, workspace_id, model.model.id, passages)
    of_workers = await vectors.reported_problem(ctx, model.model.id) if embedded < passages else None
    problem = model.problem or of_workers
    is_in_use = not problem or (is_open and embedded > 0)
    return IndexState(workspace_id, passages, behind, model.model.name if is_in_use else None, problem, embedded)


async def _search(
    ctx: Context, indexes: Indexes, workspace_id: UUID, search: Search, arrange: Callable[[list[Found]], list[Found]]
) -> list[Hit]:
    visible = await filters.visible_documents(ctx, workspace_id)
    selection = await filters.narrow(ctx, workspace_id, visible, search.filter)
    # No connection is held while the search waits for the index or for a thread.
    await ctx.db.release()
    index = indexes.of(workspace_id)
    scope = Scope(await index.snapshot(), read_query(search.typed), wanted_labels(selection), wanted_labels(visible))
    retrieval = Retrieval(index, scope, search.mode)
    depth = max(_MIN_DEPTH, 2 * search.limit)
    while True:
        found, has_more = await retrieval.best(depth)
        best, is_last = arrange(found), not has_more or depth >= _MAX_DEPTH
        if len(best) >= search.limit or is_last:
            hits = await _shown(ctx, workspace_id, selection, scope, best[: search.limit])
            if len(hits) < search.limit:
                hits += await _shown(ctx, workspace_id, selection, scope, best[search.limit : _SPARES])
            if len(hits) >= search.limit or is_last or len(best) >= _SPARES:
                return hits[: search.limit]
            await ctx.db.release()
        depth *= 4


def _at_most(per_document: int, found: list[Found]) -> list[Found]:
    taken: Counter[int] = Counter()
    kept = []
    for each in found:
        taken[each.document] += 1
        if taken[each.document] <= per_document:
            kept.append(each)
    return kept


def _by_document(found: list[Found]) -> list[Found]:
    best: dict[int, Found] = {}
    sums: dict[int, float] = defaultdict(float)
    scale = _SOFTNESS * ((found and found[0].score) or 1)
    for each in _at_most(_PASSAGES_COUNTED, found):
        sums[each.document] += math.exp((each.score - best.setdefault(each.document, each).score) / scale)
    scored = (Found(passage, id, score + scale * math.log(sums[id])) for passage, id, score in best.values())
    return sorted(scored, key=lambda each: -each.score)


async def _shown(ctx: Context, workspace_id: UUID, selection: Selection, scope: Scope, found: list[Found]) -> list[Hit]:
    """The index may be behind, so Postgres says what each passage is now, and whether the caller may see it."""
    if not found:
        return []
    values = {
        "ids": [each.passage for each in found],
        "workspace": workspace_id,
        "pipeline": selection.pipeline_id,
        "folders": None if selection.folder_ids is None else list(selection.folder_ids),
        "tag": selection.tag,
        "metadata": to_json(selection.metadata or {}),
    }
    passages = {row[0]: _passage(row) for row in await ctx.db.rows(_SHOWN, values)}
    weights, languages = by_words.term_weights(scope), scope.snapshot.languages
    # A score's last digits come from Tantivy's rounding, which depends on passages that the caller may not see.
    return [Hit(passages[id], float(f"{score:.5g}"), weights, languages) for id, _, score in found if id in passages]


def _passage(row: Sequence[object]) -> Passage:
    passage = _PASSAGE.read(row)
    passage.document = _DOCUMENT.read(row[len(_PASSAGE) :])
    return passage
