"""The languages that have a stemmer, their stop words, and which of them a text is in."""

from collections import Counter
from collections.abc import Collection, Sequence
from functools import lru_cache, reduce
from itertools import chain

from tantivy import Filter, TextAnalyzer, TextAnalyzerBuilder, Tokenizer

ENGLISH = "en"
# Those that share the Latin alphabet, so that only a whole text tells them apart.
LATIN = {
    ENGLISH: "english", "de": "german", "es": "spanish", "fr": "french", "it": "italian", "pt": "portuguese",
    "nl": "dutch", "sv": "swedish", "da": "danish", "no": "norwegian", "fi": "finnish", "hu": "hungarian",
    "ro": "romanian", "tr": "turkish",
}  # fmt: skip
# A word in one of these shows it by its first letter.
_BY_SCRIPT = {
    "greek": ("\u0370", "\u03ff"),
    "russian": ("\u0400", "\u04ff"),
    "arabic": ("\u0600", "\u06ff"),
    "tamil": ("\u0b80", "\u0bff"),
}
# They write a compound as one word.
COMPOUNDING = frozenset({"de", "nl", "sv", "da", "no", "fi", "hu"})

# Tantivy's English list lacks the words that questions are made of, and the halves of contractions.
_ENGLISH_STOP_WORDS = """
    a about above after again against all am an and any are as at be because been before being below between both but
    by can did do does doing don down during each few for from further had has have having he her here hers herself
    him himself his how i if in into is it its itself just me more most my myself no nor not now of off on once only
    or other our ours ourselves out over own s same she should so some such t than that the their theirs them
    themselves then there these they this those through to too under until up very was we were what when where which
    while who whom why will with you your yours yourself yourselves
    aren couldn didn doesn hasn isn ll shouldn ve wasn weren wouldn could would
"""
# What a document says of itself counts as much as this many stop words. A site's template often says it wrongly.
_DECLARED_VOTES = 3


def _analyzer(*filters: Filter) -> TextAnalyzer:
    return reduce(TextAnalyzerBuilder.filter, filters, TextAnalyzerBuilder(Tokenizer.whitespace())).build()


_STEMMERS = {name: _analyzer(Filter.stemmer(name)) for name in (*LATIN.values(), *_BY_SCRIPT)}
_STOP_WORDS = {
    code: Filter.custom_stopword(_ENGLISH_STOP_WORDS.split()) if code == ENGLISH else Filter.stopword(name)
    for code, name in (LATIN | {"ru": "russian"}).items()
    if code not in ("ro", "tr")
}
_STOPPERS = {code: _analyzer(stop_words) for code, stop_words in _STOP_WORDS.items()}
_STOPPER_OF_ALL = _analyzer(*_STOP_WORDS.values())


def is_latin(word: str) -> bool:
    return word[0] < "\u0370" or "\u1e00" <= word[0] <= "\u1eff"


def stems(words: Sequence[str], language: str) -> list[str]:
    """The words are in lower case, and in one script. `language` counts only if that is Latin."""
    name = LATIN[language] if is_latin(words[0]) else _language_of_script(words[0][0])
    return _STEMMERS[name].analyze(" ".join(words)) if name else list(words)


def _language_of_script(letter: str) -> str | None:
    return next((name for name, (first, last) in _BY_SCRIPT.items() if first <= letter <= last), None)


@lru_cache(maxsize=4096)
def stopped_in(word: str) -> tuple[str, ...]:
    """The languages in which this is a stop word."""
    return tuple(code for code, stopper in _STOPPERS.items() if not stopper.analyze(word))


def detect(words: Sequence[str], among: Collection[str] = LATIN, declared: object = None) -> str:
    """The language with the most different stop words among these words. Of equals, the first."""
    distinct = set(words)
    stop_words = distinct.difference(_STOPPER_OF_ALL.analyze(" ".join(distinct)))
    votes = Counter(chain.from_iterable(map(stopped_in, stop_words)))
    if isinstance(declared, str):
        code = declared[:2].lower()
        votes["no" if code in ("nb", "nn") else code] += _DECLARED_VOTES
    return max(among, key=lambda code: votes.get(code, 0), default=ENGLISH)


def of_query(words: Sequence[str], among: Collection[str]) -> str | None:
    """None if most of its words are in another script than Latin. Without stop words, it is the first of `among`."""
    return detect(words, among) if 2 * sum(map(is_latin, words)) > len(words) else None
