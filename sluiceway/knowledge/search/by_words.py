"""The retriever by words: BM25, with more for words in a title or a heading, or side by side as in the query."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise
from weakref import WeakKeyDictionary

from tantivy import Query as Clause

from sluiceway.knowledge.search import languages, spelling, words
from sluiceway.knowledge.search.entries import SCHEMA
from sluiceway.knowledge.search.scope import Found, Ranking, Scope, any_of, has, has_phrase

_FIELD_WEIGHTS = {"text": 1.0, "title": 0.4, "heading": 0.3}
_DEFINITION_WEIGHT = 2.0
_NEIGHBOURS_WEIGHT = 0.3
_VARIANT_SHARE = 0.3
_COMPOUND_SHARE = 0.5
_CORRECTION_SHARE = 0.7
# Word order is dear to test, so only this many of the best passages are tested, and only for the rarest pairs
# of words: as many as are in this many entries.
_RESCORED = 50
_PAIRS_BUDGET = 12_000
_MAX_WORDS = 48
_MAX_CORRECTED = 4
# In so short a query, a stop word is meant: `with statement`, `is not`.
_SHORT_QUERY = 2


@dataclass(frozen=True)
class Sought:
    """A word or a name of the query."""

    word: str
    # Among the query's words. None for a name, whose words count by themselves too.
    position: int | None
    # Its terms that the caller's documents have, each with its share of the weight.
    terms: dict[str, float]
    # Its own term in each language.
    spellings: dict[str, str]
    # How rare it is, as BM25 has it. That of a word which nothing has is the highest.
    weight: float
    is_corrected: bool = False


# Worked out once for each search.
_SOUGHT: WeakKeyDictionary[Scope, list[Sought]] = WeakKeyDictionary()


def retrieve(scope: Scope, depth: int) -> Ranking:
    found = scope.best(any_of(_term_clauses(scope)), depth)
    if in_order := list(_order_clauses(scope)):
        more = scope.scores(any_of(in_order), [each.passage for each in found[:_RESCORED]])
        found = [Found(passage, document, score + more.get(passage, 0)) for passage, document, score in found]
    return Ranking.of(sorted(found, key=lambda each: (-each.score, each.passage)), depth)


def best_coverage(scope: Scope) -> float:
    """The greatest share of the query's weight that one passage has."""
    total = sum(each.weight for each in sought(scope))
    shares = (Clause.const_score_query(any_of(map(has, each.terms)), each.weight / total) for each in sought(scope))
    return max((each.score for each in scope.best(any_of(shares), 1)), default=0)


def sought(scope: Scope) -> list[Sought]:
    if scope not in _SOUGHT:
        _SOUGHT[scope] = list(_sought(scope))
    return _SOUGHT[scope]


def _sought(scope: Scope) -> Iterator[Sought]:
    known = scope.snapshot.languages
    written = words.words_of(scope.query.text)
    # A single letter of a longer unspaced run would match nearly anything.
    in_pairs = {letter for word in written if len(word) == 2 and words.is_unspaced(word) for letter in word}
    stopping = {languages.detect(written, among=known), "ru"}
    loose = [(position, word) for position, word in enumerate(written) if word not in in_pairs]
    telling = [(position, word) for position, word in loose if stopping.isdisjoint(languages.stopped_in(word))]
    keeps_all = not telling or len({word for _, word in loose}) <= _SHORT_QUERY
    unknown = 0
    for position, word in (loose if keeps_all else telling)[:_MAX_WORDS]:
        usable = [language for language in known if keeps_all or language not in languages.stopped_in(word)]
        spellings = {language: words.term(word, language) for language in usable}
        own = set(filter(scope.frequency, spellings.values()))
        terms = {term: _COMPOUND_SHARE for language in usable for term in spelling.compounds(scope, word, language)}
        variants = filter(scope.frequency, (term for language in usable for term in words.variants(word, language)))
        terms |= dict.fromkeys(variants, _VARIANT_SHARE if own else 1) | dict.fromkeys(own, 1)
        is_unknown = not terms
        if is_unknown and (unknown := unknown + 1) <= _MAX_CORRECTED:
            meant = (term for language in usable[:2] for term in spelling.corrections(scope, word, language))
            terms = dict.fromkeys(meant, _CORRECTION_SHARE)
        weight = _rarity(sum(map(scope.frequency, own or terms)), scope.size)
        yield Sought(word, position, terms, spellings, weight, is_corrected=is_unknown and bool(terms))
    for name in list(dict.fromkeys(words.names_of(scope.query.text)))[:_MAX_WORDS]:
        frequency = scope.frequency(name)
        yield Sought(name, None, {name: 1} if frequency else {}, {}, _rarity(frequency, scope.size))


def _term_clauses(scope: Scope) -> Iterator[Clause]:
    # In a question, "read" does not ask for the function of that name.
    names = [each for each in sought(scope) if each.position is None or len(sought(scope)) == 1]
    # The definition of one name comes before a passage that only mentions them all.
    definition = _DEFINITION_WEIGHT * sum(each.weight for each in names if each.terms)
    for each in names:
        if _tantivy_weight(scope, each.word, "defined"):
            yield Clause.const_score_query(has(each.word, "defined"), definition)
    for term, weight in term_weights(scope).items():
        for field, field_weight in _FIELD_WEIGHTS.items():
            if replaced := _tantivy_weight(scope, term, field):
                yield Clause.boost_query(has(term, field), field_weight * weight / replaced)


def term_weights(scope: Scope) -> dict[str, float]:
    return {term: share * each.weight for each in sought(scope) for term, share in sorted(each.terms.items())}


def _order_clauses(scope: Scope) -> Iterator[Clause]:
    def weighted(clause: Clause, terms: Sequence[str], weight: float) -> Clause:
        replaced = sum(_tantivy_weight(scope, term) for term in terms)
        return Clause.boost_query(clause, _NEIGHBOURS_WEIGHT * weight / replaced)

    for phrase in scope.query.required:
        for terms in scope.spellings(phrase):
            if all(frequencies := list(map(scope.frequency, terms))):
                yield weighted(has_phrase(terms), terms, sum(_rarity(each, scope.size) for each in frequencies))
    pairs: dict[tuple[str, str, int], float] = {}
    for first, second in pairwise(sought(scope)):
        if first.position is not None and second.position is not None:
            for language, term in first.spellings.items():
                if term in first.terms and (following := second.spellings.get(language, "")) in second.terms:
                    # A pair is rarer than its words, so it counts even where they are everywhere.
                    pairs[term, following, second.position - first.position] = 1 + (first.weight + second.weight) / 2
    spent = 0
    for term, following, distance in sorted(pairs, key=lambda pair: min(map(scope.frequency, pair[:2]))):
        if spent > _PAIRS_BUDGET:
            break
        spent += min(scope.frequency(term), scope.frequency(following))
        pair = Clause.phrase_query(SCHEMA, "text", [(0, term), (distance, following)])
        yield weighted(pair, (term, following), pairs[term, following, distance])


def _tantivy_weight(scope: Scope, term: str, field: str = "text") -> float:
    """How rare the term is in this field of all entries, the hidden too. A boost puts our weight in its place."""
    frequency, progress = scope.snapshot.searcher.doc_freq(field, term), scope.snapshot.progress
    return frequency and _rarity(frequency, progress.live + progress.dead)


def _rarity(frequency: int, size: int) -> float:
    return math.log(1 + (max(size - frequency, 0) + 0.5) / (frequency + 0.5))
