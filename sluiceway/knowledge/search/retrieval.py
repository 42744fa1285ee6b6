"""One search's passages, from the retrievers that its mode and its query call for."""

import asyncio
from enum import StrEnum, auto

from sluiceway.errors import Unavailable
from sluiceway.knowledge.embedding import vectors
from sluiceway.knowledge.embedding.model import NO_MODEL, ModelProblem
from sluiceway.knowledge.search import blending, by_meaning, by_words, languages, words
from sluiceway.knowledge.search.by_meaning import Question, Stored
from sluiceway.knowledge.search.indexes import WorkspaceIndex
from sluiceway.knowledge.search.scope import Found, Ranking, Scope

# Beside the hits by words, only the nearest by meaning have a chance of a place.
_MEANING_DEPTH = 0.4
# An index or a table of contents names everything and answers nothing, so it keeps only this much of its score.
_LINKS_SHARE = 0.6


class Mode(StrEnum):
    HYBRID = auto()
    WORDS = auto()
    MEANING = auto()


class Retrieval:
    def __init__(self, index: WorkspaceIndex, scope: Scope, mode: Mode) -> None:
        self._index = index
        self._scope = scope
        self._mode = mode
        self._stored: Stored | None = None
        self._query: bytes | None = None

    async def best(self, depth: int) -> Ranking:
        """Up to `depth` passages."""
        (found, has_more), lists = await self._retrieve(depth), self._scope.link_lists
        weighted = (each._replace(score=each.score * _LINKS_SHARE) if each.passage in lists else each for each in found)
        return Ranking(sorted(weighted, key=lambda each: -each.score), has_more)

    async def _retrieve(self, depth: int) -> Ranking:
        try:
            if self._mode is not Mode.WORDS and (stored := self._stored or await self._usable_vectors()):
                self._stored = stored
                return await (self._blended if self._mode is Mode.HYBRID else self._by_meaning)(stored, depth)
        except ModelProblem as problem:
            if self._mode is Mode.MEANING:
                raise Unavailable(f"{problem} Search by words still works.") from None
        if self._mode is Mode.MEANING:
            return Ranking([], False)
        self._mode = Mode.WORDS
        return await self._index.run(by_words.retrieve, self._scope, depth)

    async def _usable_vectors(self) -> Stored | None:
        """None if the workspace has none, or if meaning could only make this search worse."""
        index, model, text = self._index, self._index.query_model, self._scope.query.text
        is_hybrid = self._mode is Mode.HYBRID
        if not model:
            raise ModelProblem(NO_MODEL)
        if not (written := words.words_of(text)) or (is_hybrid and blending.is_identifier(text)):
            return None
        log = await index.services.read(vectors.find_log, index.workspace_id, model.model.id)
        if is_hybrid and not log:
            return None
        if not await model.open():
            raise ModelProblem(model.problem or f"The model {model.model.name} is being downloaded.")
        is_known = model.knows(languages.of_query(written, self._scope.snapshot.languages))
        return Stored(index.services, log) if log and (is_known or not is_hybrid) else None

    async def _by_meaning(self, stored: Stored, depth: int) -> Ranking:
        if not (question := await self._ask(stored)):
            return Ranking([], False)
        candidates = await self._index.run(by_meaning.candidates, self._scope, question, depth)
        await stored.read(self._scope.text_key_of[each.passage] for each in candidates)
        return await self._index.run(by_meaning.related, self._scope, question, candidates, depth)

    async def _blended(self, stored: Stored, depth: int) -> Ranking:
        index, scope, nearest_depth = self._index, self._scope, int(depth * _MEANING_DEPTH)

        async def of_meaning() -> tuple[Question | None, list[Found]]:
            question = await self._ask(stored)
            candidates = await index.run(by_meaning.candidates, scope, question, nearest_depth) if question else []
            await stored.read(blending.keys_needed(scope, candidates))
            return question, candidates

        async def of_words() -> Ranking:
            ranking = await index.run(by_words.retrieve, scope, depth)
            await stored.read(blending.keys_needed(scope, ranking.found))
            return ranking

        def blend(question: Question) -> Ranking:
            related = by_meaning.related(scope, question, candidates, nearest_depth)
            if not related.found and blending.is_about_nothing(scope, question, worded.found):
                return Ranking([], False)
            found = blending.blend(scope, question, worded, related.found)
            return Ranking(found[:depth], worded.has_more or related.has_more or len(found) > depth)

        # Side by side. The model starts first, since it takes longest and lets go of the GIL at once.
        (question, candidates), worded = await asyncio.gather(of_meaning(), of_words())
        return await index.run(blend, question) if question else worded

    async def _ask(self, stored: Stored) -> Question | None:
        index, model = self._index, self._index.query_model
        assert model
        self._query = self._query or await model.embed(self._scope.query.text)
        if not (self._query and (bits := await index.bits.at(stored.log))):
            return None
        vectors.check_dimensions(self._query, stored.log.dimensions)
        return Question(self._query, bits, stored, model.baseline)
