"""Text to words, the same for documents and queries.

Postgres stems the words, but does not find them: its parser keeps `os.path.join` whole, cannot split Chinese, and
depends on the database's locale. So each word is spelled here in a way that the parser takes as it is.
"""

import re
import unicodedata
from collections.abc import Callable
from itertools import chain

# It stems Latin letters as English, and Cyrillic as Russian. A word with a digit in it is left alone.
STEMMER = "pg_catalog.russian"

# A segment reads: title, then heading and text of each passage, with this after every one of them. So a word's
# position tells where it stands, and no phrase reaches from one to the next.
DIVIDER = "z0divider"
# The stemmer drops it, which leaves a position empty. No word is spelled so, as `_KEPT` has this one.
GAP = "a"

_MAX_WORD_LENGTH = 64
_MAX_CACHED = 50_000
_MAX_CACHED_PARTS = 7
_ENGLISH_STOP_WORDS = """
    a about above after again against all am an and any are as at be because been before being below between both but
    by can did do does doing don down during each few for from further had has have having he her here hers herself
    him himself his how i if in into is it its itself just me more most my myself no nor not now of off on once only
    or other our ours ourselves out over own s same she should so some such t than that the their theirs them
    themselves then there these they this those through to too under until up very was we were what when where which
    while who whom why will with you your yours yourself yourselves
"""
# The stemmer would drop these, and quotes need them. A digit keeps them from it.
_KEPT = {word: f"{word}0z" for word in _ENGLISH_STOP_WORDS.split()}
STOP_WORDS = frozenset(_KEPT.values())

# Thai and Lao, Myanmar, Khmer, kana, Han, and Hangul, whose particles are joined to their words.
_UNSPACED = (
    "\u0e01-\u0e4e\u0e81-\u0ece\u1000-\u103f\u1780-\u17d3\u3005\u3041-\u3096\u30a1-\u30fa\u30fc"
    "\u3400-\u4dbf\u4e00-\u9fff\U00020000-\U000323af\uac00-\ud7a3"
)
# `\w` lacks the vowel signs of the Indic scripts, and other marks.
_MARKS = "".join(mark for mark in map(chr, range(0x300, 0xE00)) if unicodedata.category(mark).startswith("M"))
_LETTER = rf"[^\W_{_UNSPACED}]"
_LANGUAGE_NAME = r"[CcFf](?:\+\+|#)(?!\w)"
_WORD = re.compile(rf"{_LANGUAGE_NAME}|{_LETTER}+(?:[{_MARKS}]+{_LETTER}*)*|[{_UNSPACED}]+")
_UNSPACED_RUN = re.compile(f"[{_UNSPACED}]")
_PIECE = re.compile(rf"(?P<unspaced>[{_UNSPACED}]+)|[^\s{_UNSPACED}]+")
_INVISIBLE = re.compile("[\0\xad\u200c\u200d\u2060\ud800-\udfff]")
# Accents, but not the one that makes й a letter of its own; Hebrew points; Arabic vowels and the stretching stroke.
_OPTIONAL_MARKS = re.compile("(?!(?<=\u0438)\u0306)[\u0300-\u036f\u0591-\u05c7\u0640\u064b-\u065f\u0670]")
_PLAIN_LETTERS = str.maketrans({"ø": "o", "ł": "l", "đ": "d", "ı": "i", "æ": "ae", "œ": "oe"})
_STEMMABLE = re.compile("[a-z0-9\u0430-\u045f]*")
_HUMP = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+")


def written_words(text: str) -> list[str]:
    """The words as they stand. In a script without spaces, a whole run of letters is one."""
    return _WORD.findall(unicodedata.normalize("NFKC", _INVISIBLE.sub("", text)))


def spell(written: list[str]) -> list[str]:
    """What the index holds for these words, in order."""
    return list(chain.from_iterable(map(_SPELLINGS.__getitem__, written)))


def spell_loosely(written: list[str]) -> list[str]:
    """As `spell`, less the single letters of longer unspaced runs, which alone would match nearly anything."""
    return list(chain.from_iterable(spelled[1::2] or spelled for spelled in map(_SPELLINGS.__getitem__, written)))


def spell_humps(written: list[str]) -> list[str]:
    """The parts of names like `OrderedDict`. A gap before each name keeps a phrase from reaching into it."""
    return list(chain.from_iterable(map(_HUMP_SPELLINGS.__getitem__, dict.fromkeys(written))))


def offset_of(text: str, word_number: int) -> int:
    """About where in the text that word of its spelling stands, counted from 0."""
    for piece in _PIECE.finditer(text):
        count = len(spell(written_words(piece[0])))
        if word_number < count:
            return piece.start() + (word_number // 2 if piece["unspaced"] else 0)
        word_number -= count
    return 0


def _spell_humps(word: str) -> tuple[str, ...]:
    humps = _HUMP.findall(word) if word.isascii() and word.isalpha() and len(word) <= _MAX_WORD_LENGTH else []
    return (GAP, *spell(humps)) if len(humps) > 1 else ()


def _spell(word: str) -> tuple[str, ...]:
    if _UNSPACED_RUN.match(word):
        # Each letter, and between them each pair, so that any part of the run can be found.
        return tuple(_in_hex(word[half // 2 : (half + 3) // 2]) for half in range(2 * len(word) - 1))
    folded = _OPTIONAL_MARKS.sub("", unicodedata.normalize("NFKD", word[:_MAX_WORD_LENGTH].casefold()))
    folded = unicodedata.normalize("NFC", folded).translate(_PLAIN_LETTERS)
    if not _STEMMABLE.fullmatch(folded) or DIVIDER in folded:
        return (_in_hex(folded),)
    return (_KEPT.get(folded, folded),) if folded else ()


def _in_hex(word: str) -> str:
    return "u0" + word.encode("utf-16-be").hex()


class _Spellings(dict[str, tuple[str, ...]]):
    """A cache of short spellings. `lru_cache` would also keep whole Chinese sentences, which never come again."""

    def __init__(self, speller: Callable[[str], tuple[str, ...]]) -> None:
        self._speller = speller

    def __missing__(self, word: str) -> tuple[str, ...]:
        spelled = self._speller(word)
        if len(self) >= _MAX_CACHED:
            self.clear()
        if len(word) <= _MAX_WORD_LENGTH and len(spelled) <= _MAX_CACHED_PARTS:
            self[word] = spelled
        return spelled


_SPELLINGS = _Spellings(_spell)
_HUMP_SPELLINGS = _Spellings(_spell_humps)
