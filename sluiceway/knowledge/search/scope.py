"""The passages that a search may return: its filters, quotes and exclusions bind every retriever alike."""

from collections.abc import Collection, Iterable, Sequence
from functools import cached_property
from itertools import compress
from typing import NamedTuple, cast

from tantivy import DocAddress, Occur
from tantivy import Query as Clause

from sluiceway.knowledge.search import words
from sluiceway.knowledge.search.entries import SCHEMA
from sluiceway.knowledge.search.query import Phrase, Query
from sluiceway.knowledge.search.text_index import Snapshot

_USUAL_MOST = 1000
_MAX_SINGLE_TERMS = 1000


class Found(NamedTuple):
    passage: int
    # Its document's short id.
    document: int
    score: float


class Ranking(NamedTuple):
    # Best first.
    found: list[Found]
    # Whether a deeper search may find others.
    has_more: bool

    @classmethod
    def of(cls, found: list[Found], depth: int) -> "Ranking":
        return cls(found[:depth], len(found) >= depth)


class Scope:
    """Its methods block, so call them through `WorkspaceIndex.run`.

    A passage is in scope if it has the labels, and one of the quoted phrases if there are any. Its whole document
    must have every phrase, and nothing that is excluded.
    """

    def __init__(self, snapshot: Snapshot, query: Query, labels: list[list[str]], visible: list[list[str]]) -> None:
        """`labels` are those of the filter. `visible` are those of all that the caller may see."""
        self.snapshot = snapshot
        self.query = query
        self.phrases = [self._phrase(phrase) for phrase in query.required]
        # Of the passages found so far: their text keys, those of their documents' first passages, their lengths,
        # and which of them are mostly links.
        self.text_key_of: dict[int, int] = {}
        self.opening_key_of: dict[int, int] = {}
        self.length_of: dict[int, int] = {}
        self.link_lists: set[int] = set()
        self._searcher = snapshot.searcher
        self._frequencies: dict[str, int] = {}
        self._visible = [_must(among("labels", each)) for each in visible]
        self._excluded = any_of(map(self._phrase, query.excluded)) if query.excluded else None
        self._conditions = [_must(among("labels", each)) for each in labels]
        if self.phrases:
            self._conditions.append(_must(any_of(self.phrases)))
        if self._excluded:
            self._conditions.append((Occur.MustNot, self._excluded))

    @property
    def is_everything(self) -> bool:
        return not self._conditions

    def count(self) -> int:
        """At most this many passages are in scope."""
        return self._count(self._narrowed(Clause.all_query()))

    def text_keys(self) -> list[int]:
        """Those of all the passages in scope, and maybe of a few more."""
        return self._values("text_key", self._all(self._narrowed(Clause.all_query())))

    def with_texts(self, keys: Collection[int]) -> list[Found]:
        """The passages in scope that have one of these text keys."""
        return self._allowed(self._all(Clause.boolean_query([_must(among("text_key", keys)), *self._conditions])))

    def best(self, scoring: Clause, depth: int) -> list[Found]:
        """Fewer than `depth` only if no more match."""
        clause, limit = self._narrowed(scoring), depth * (2 if self._excluded or len(self.phrases) > 1 else 1)
        while True:
            hits = self._searcher.search(clause, limit, count=False).hits
            if len(kept := self._allowed(hits)) >= depth or len(hits) < limit:
                return kept[:depth]
            limit *= 4

    def scores(self, scoring: Clause, passages: Collection[int]) -> dict[int, float]:
        """Of those of these passages that match."""
        clause = Clause.boolean_query([_must(among("passage", passages)), (Occur.Should, scoring)])
        hits = self._searcher.search(clause, max(len(passages), 1), count=False).hits
        return {id: score for id, (score, _) in zip(self._values("passage", hits), hits, strict=True) if score}

    @cached_property
    def size(self) -> int:
        """How many passages the caller may see."""
        return self._count(Clause.boolean_query(self._visible)) if self._visible else self.snapshot.progress.live

    def frequency(self, term: str) -> int:
        """In about how many of those it stands, and 0 only if in none. Hidden passages leave no trace in a score."""
        if term not in self._frequencies:
            frequency = self._searcher.doc_freq("text", term)
            if frequency and self._visible:
                frequency = self._count(Clause.boolean_query([_must(has(term)), *self._visible]))
            # Tantivy counts deleted entries too.
            elif 0 < frequency <= self.snapshot.progress.dead:
                frequency = self._count(has(term))
            self._frequencies[term] = frequency
        return self._frequencies[term]

    def commonest_beginning_with(self, prefix: str, limit: int) -> list[str]:
        """Terms of the passages that the caller may see."""
        visible = Clause.boolean_query(self._visible) if self._visible else None
        found = self._searcher.terms_with_prefix("text", prefix, filter_query=visible, limit=limit)
        return [term for term, _ in found if self.frequency(term)]

    def spellings(self, phrase: Phrase) -> list[Phrase]:
        """Its terms in each of the workspace's languages."""
        return sorted({tuple(words.term(word, language) for word in phrase) for language in self.snapshot.languages})

    def _phrase(self, phrase: Phrase) -> Clause:
        return any_of(map(has_phrase, self.spellings(phrase)))

    def _narrowed(self, scoring: Clause) -> Clause:
        if not self._conditions:
            return scoring
        # A quoted phrase is enough to be found.
        return Clause.boolean_query([(Occur.Should if self.phrases else Occur.Must, scoring), *self._conditions])

    def _refused(self, documents: set[int]) -> set[int]:
        refused = self._having(self._excluded, documents) if self._excluded else set()
        for phrase in self.phrases if len(self.phrases) > 1 else ():
            refused |= documents - self._having(phrase, documents - refused)
        return refused

    def _having(self, clause: Clause, documents: set[int]) -> set[int]:
        hits = self._all(Clause.boolean_query([_must(among("document", documents)), _must(clause)]))
        return set(self._values("document", hits))

    def _count(self, clause: Clause) -> int:
        return cast(int, self._searcher.search(clause, 1).count)  # type: ignore[attr-defined]

    def _all(self, clause: Clause) -> list[tuple[float, DocAddress]]:
        hits = self._searcher.search(clause, _USUAL_MOST, count=False).hits
        return hits if len(hits) < _USUAL_MOST else self._searcher.search(clause, self._count(clause), False).hits

    def _allowed(self, hits: Sequence[tuple[float, DocAddress]]) -> list[Found]:
        """Those whose whole document is in scope."""
        documents = self._values("document", hits)
        if refused := self._refused(set(documents)):
            hits = [hit for hit, document in zip(hits, documents, strict=True) if document not in refused]
            documents = [document for document in documents if document not in refused]
        passages = self._values("passage", hits)
        self.text_key_of.update(zip(passages, self._values("text_key", hits), strict=True))
        self.opening_key_of.update(zip(passages, self._values("opening_key", hits), strict=True))
        self.length_of.update(zip(passages, self._values("length", hits), strict=True))
        self.link_lists.update(compress(passages, self._values("is_links", hits)))
        return list(map(Found, passages, documents, (score for score, _ in hits)))

    def _values(self, field: str, hits: Sequence[tuple[float, DocAddress]]) -> list[int]:
        return cast(list[int], self._searcher.fast_field_values(field, [address for _, address in hits]))


def has(term: str, field: str = "text") -> Clause:
    return Clause.term_query(SCHEMA, field, term, "freq")


def has_phrase(terms: Phrase) -> Clause:
    return Clause.phrase_query(SCHEMA, "text", list(terms)) if len(terms) > 1 else has(terms[0])


def any_of(clauses: Iterable[Clause]) -> Clause:
    return Clause.boolean_query([(Occur.Should, clause) for clause in clauses])


def among(field: str, values: Collection[object]) -> Clause:
    # A set is slow to prepare, and pays only for thousands of values.
    if len(values) > _MAX_SINGLE_TERMS:
        return Clause.term_set_query(SCHEMA, field, list(values))
    return any_of(Clause.term_query(SCHEMA, field, value, "basic") for value in values)


def _must(clause: Clause) -> tuple[Occur, Clause]:
    return Occur.Must, Clause.const_score_query(clause, 0)
