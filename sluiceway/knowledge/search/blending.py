"""Words and meaning, blended into one order. Where the words single out a passage, they win.

The numbers were chosen on half of the questions of `bench/search.py`, which reports the other half.
"""

import math
import re
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from sluiceway.knowledge.embedding.model import SENTENCE_LENGTH
from sluiceway.knowledge.search import by_words, words
from sluiceway.knowledge.search.by_meaning import Question, Vector
from sluiceway.knowledge.search.scope import Found, Ranking, Scope

# Meaning's share of a score grows as the tenth hit by words comes closer to the first.
_RIVAL, _CLOSENESS, _SHARES = 10, (0.4, 0.75), (0.33, 0.6)
# It grows further for a passage that has no more of a sentence's words than chance gives among so many passages.
# The evidence is the mean of its score by words and the best one, over the logarithm of their number.
_EVIDENCE, _SHARE_OF_A_PARAPHRASE = (1.5, 2.5), 0.85
# The model can read neither an identifier nor a misspelt word.
_SHARE_OF_THE_UNREADABLE = 0.25
# A document's first passage says what it is about, so that one's similarity counts too.
_OPENING_WEIGHT = 0.25
# A model finds a few words on the subject nearer than a paragraph that answers. So a passage loses some similarity,
# as it is shorter than this many characters.
_LENGTHS, _LOSSES = (0, 100, 250, 550), (0.12, 0.07, 0.035, 0)
# A passage that is not among the best by words is taken to have this much of the last one's score.
_BEYOND_THE_LAST = 0.8
# The query's vector is drawn towards this many of the best passages, which brings up others like them.
_LEADERS, _PULL = 4, 0.45
# Similarities are scaled from 1 for the nearest passage, to 0 for the one of this rank.
_SCALED = 100
_MIN_SPREAD = 0.05
# Below this similarity, a passage that has some of the query's words has them in another sense.
_SAME_SENSE = 0.2
# The bar is higher if the words that no document has carry this much of the query's weight.
_MUCH_UNKNOWN, _SAME_SENSE_BESIDE_THE_UNKNOWN = 0.25, 0.27
# A passage with this much of the query's weight is a hit in whatever sense.
_MOST_WORDS = 0.75
# A digit, a hump or punctuation inside a word, an underscore, brackets, or an option's dash.
_IDENTIFIER = re.compile(r"\d|\w[.:/]+\w|[a-z][A-Z]|_|\(\)|^-")
_SMALL_NUMBER = re.compile(r"\W*\d\d?(\.\d+)?\W*")


def is_identifier(text: str) -> bool:
    """To a model, `E1234` means the same as `E1243`. Only words tell them apart."""
    return all(map(_IDENTIFIER.search, words.spaced(text)))


def keys_needed(scope: Scope, found: list[Found]) -> set[int]:
    """The texts whose vectors must have been read before these passages are blended."""
    return {keys[each.passage] for keys in (scope.text_key_of, scope.opening_key_of) for each in found}


def blend(scope: Scope, question: Question, worded: Ranking, related: list[Found]) -> list[Found]:
    """One order of the hits by words and those by meaning."""
    stored, key_of, found = question.stored, scope.text_key_of, worded.found
    embedded = list({each.passage: each for each in (*found, *related) if key_of[each.passage] in stored}.values())
    if not embedded:
        return found
    waiting = [each for each in found if key_of[each.passage] not in stored]
    vectors = stored.rows(key_of[each.passage] for each in embedded)
    known, best = {each.passage: each.score for each in found}, (found and found[0].score) or 1
    unscored = _BEYOND_THE_LAST * found[-1].score if worded.has_more else 0
    scores = np.array([known.get(each.passage, unscored) for each in embedded], np.float32)
    # The answer may be among the passages that wait, and then the nearest of the others is no answer.
    trust = 1 - len(waiting) / (len(found) or 1)
    curve = _share_curve(scope, found)
    shares, share = np.interp(scores, *curve), float(np.interp(best, *curve))
    # Each passage's words count by its own share, on the scale of the best hit by words.
    of_words = share / shares * (1 - shares * trust) * scores / best
    openings = ((scope.opening_key_of[each.passage], key_of[each.passage]) for each in embedded)
    of_opening = question.similarities_of(opening if opening in stored else own for opening, own in openings)
    loss = np.interp([scope.length_of[each.passage] for each in embedded], _LENGTHS, _LOSSES)

    def blended(sought: Vector) -> Vector:
        similarities = question.similarities(vectors, sought) + _OPENING_WEIGHT * of_opening - loss
        return np.asarray(of_words + share * trust * _scaled(similarities))

    leaders = vectors[np.argsort(-blended(question.vector))[:_LEADERS]]
    final = blended((1 - _PULL) * question.vector + _PULL * leaders.mean(axis=0)).tolist()
    hits = [Found(passage, document, score) for (passage, document, _), score in zip(embedded, final, strict=True)]
    hits += [Found(passage, document, score / best) for passage, document, score in waiting]
    return sorted(hits, key=lambda each: (-each.score, each.passage))


def _share_curve(scope: Scope, found: list[Found]) -> tuple[Sequence[float], Sequence[float]]:
    """Some scores by words, and meaning's share for a passage with each."""
    sought = by_words.sought(scope)
    is_misspelt = 2 * sum(each.is_corrected for each in sought) > len(sought)
    if is_misspelt or _has_identifier(scope):
        return [0], [_SHARE_OF_THE_UNREADABLE]
    if len(found) < _RIVAL:
        return [0], [_SHARES[0]]
    best = found[0].score
    share = float(np.interp(found[_RIVAL - 1].score / (best or 1), _CLOSENESS, _SHARES))
    if len(words.spaced(scope.query.text)) < SENTENCE_LENGTH:
        return [0], [share]
    return [2 * evidence * math.log(scope.size) - best for evidence in _EVIDENCE], [_SHARE_OF_A_PARAPHRASE, share]


def _has_identifier(scope: Scope) -> bool:
    return any(is_identifier(word) and not _SMALL_NUMBER.fullmatch(word) for word in words.spaced(scope.query.text))


def is_about_nothing(scope: Scope, question: Question, found: list[Found]) -> bool:
    """Nothing is related to "recipe for chocolate cake", but a manual may have the word "recipe"."""
    if scope.phrases or not found or any(scope.text_key_of[each.passage] not in question.stored for each in found):
        return False
    sought = by_words.sought(scope)
    unknown = sum(each.weight for each in sought if not each.terms) / (sum(each.weight for each in sought) or 1)
    nearest = question.similarities_of(scope.text_key_of[each.passage] for each in found).max()
    if unknown >= _MUCH_UNKNOWN:
        return bool(nearest < (_SAME_SENSE if _has_identifier(scope) else _SAME_SENSE_BESIDE_THE_UNKNOWN))
    return bool(nearest < _SAME_SENSE) and not _has_identifier(scope) and by_words.best_coverage(scope) < _MOST_WORDS


def _scaled(similarities: NDArray[np.floating]) -> Vector:
    low = float(np.sort(similarities)[-_SCALED] if len(similarities) >= _SCALED else min(similarities.min(), 0))
    return np.asarray(np.maximum(similarities - low, 0) / max(float(similarities.max()) - low, _MIN_SPREAD))
