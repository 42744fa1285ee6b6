"""Text to terms, the same for documents and queries.

Tantivy's own tokenizers cannot split Chinese, nor keep `os.path.join` both whole and in parts. So terms are spelled
here, and the index only splits them at spaces.
"""

import re
import unicodedata
from collections.abc import Iterator, Sequence
from functools import cache
from itertools import repeat

from sluiceway.knowledge.search import languages

# No query has it, so no phrase reaches across it.
DIVIDER = " | "
# Before a term that is spelled backwards, by which the last part of a compound is found.
_BACKWARDS = "<"
# On both sides of a word's other spellings, until they are moved to the end of the text.
_ASIDE = "\0"

_MAX_WORD_LENGTH = 64
_MIN_COMPOUND_LENGTH = 9
_MAX_CACHED = 100_000

# Thai and Lao, Myanmar, Khmer, kana, Han, and Hangul, whose particles are joined to their words.
_UNSPACED = (
    "\u0e01-\u0e4e\u0e81-\u0ece\u1000-\u103f\u1780-\u17d3\u3005\u3041-\u3096\u30a1-\u30fa\u30fc"
    "\u3400-\u4dbf\u4e00-\u9fff\U00020000-\U000323af\uac00-\ud7a3"
)
# `\w` lacks the vowel signs of the Indic scripts, and other marks.
_MARKS = "".join(mark for mark in map(chr, range(0x300, 0xE00)) if unicodedata.category(mark).startswith("M"))
_LETTER = rf"[^\W_{_UNSPACED}]"
_LANGUAGE_NAME = r"[CcFf](?:\+\+|#)(?!\w)"
_VERSION_SIGN = r"[vV](?=\d+\.\d)"
WORD = re.compile(
    rf"(?:{_VERSION_SIGN})?({_LANGUAGE_NAME}|{_LETTER}+(?:[{_MARKS}]+{_LETTER}*)*|[{_UNSPACED}]+)",
)
# Identifiers, version numbers, file names and a command's options.
_NAME = re.compile(rf"(?<![\w-])--[a-z][a-z-]+|\b(?:{_VERSION_SIGN})?(\w++(?:\.\w++)+|[^\W_]*+_\w++)", re.ASCII)
_UNSPACED_RUN = re.compile(f"[{_UNSPACED}]+")
_INVISIBLE = re.compile("[\0\xad\u200c\u200d\u2060\ud800-\udfff]")
# Accents, but not the one that makes й a letter of its own; Hebrew points; Arabic vowels and the stretching stroke.
_OPTIONAL_MARKS = re.compile("(?!(?<=\u0438)\u0306)[\u0300-\u036f\u0591-\u05c7\u0640\u064b-\u065f\u0670]")
_PLAIN_LETTERS = str.maketrans({"ø": "o", "ł": "l", "đ": "d", "ı": "i", "æ": "ae", "œ": "oe"})
_WITHOUT_UMLAUTS = str.maketrans({"ä": "ae", "ö": "oe", "ü": "ue", "ø": "oe", "å": "aa"})
_PUNCTUATION = ".,;:!?()[]*`\"'“”|"
_HUMP = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+")


def spell(text: str, language: str) -> str:
    """What the index holds for a text: its terms in order, and then their other spellings."""
    pieces = map(str.strip, text.split(), repeat(_PUNCTUATION))
    parts = " ".join(map(_spellings(language).__getitem__, pieces)).split(_ASIDE)
    return "".join(parts[::2] + parts[1::2])


def terms_of(written: str, language: str) -> list[str]:
    """All that the index holds for one word."""
    return _spellings(language)[written].replace(_ASIDE, "").split()


def words_of(text: str) -> list[str]:
    """In lower case. In a script without spaces, each letter is one, and between them each pair."""
    return [word for written in WORD.findall(_normal(text)) for word in _words_of(written)]


def names_of(text: str) -> list[str]:
    """The terms of the names that are made of several words."""
    names = [(name[1] or name[0]).lower() for name in _NAME.finditer(text.replace("\\_", "_"))]
    # Not "e.g".
    return [name for name in names if len(name) <= _MAX_WORD_LENGTH and (len(name) > 3 or name[0].isdigit())]


def is_unspaced(word: str) -> bool:
    return word >= _UNSPACED[0] and bool(_UNSPACED_RUN.match(word))


def spaced(text: str) -> list[str]:
    """What stands between spaces. A run of a script that has no spaces stands by itself."""
    return _UNSPACED_RUN.sub(r" \g<0> ", _normal(text)).split()


def term(word: str, language: str) -> str:
    return word if is_unspaced(word) else unstemmed(languages.stems([word], language)[0], language)


def terms(words: Sequence[str], language: str) -> list[str]:
    """Of words in one script."""
    return [unstemmed(stem, language) for stem in languages.stems(words, language)]


def unstemmed(word: str, language: str) -> str:
    """A term names its language, or the Portuguese stem of "cares" would find the English "car"."""
    word = _folded(word) or DIVIDER.strip()
    is_shared = language == languages.ENGLISH or not (word.isalpha() and languages.is_latin(word))
    return word if is_shared else f"{language}:{word}"


def variants(word: str, language: str) -> list[str]:
    """The other terms of a word with accents, as it is typed without them."""
    if word.isascii() or is_unspaced(word):
        return []
    typed = (_folded(each) for each in (word, word.translate(_WITHOUT_UMLAUTS)))
    return sorted({term(each, language) for each in typed if each} - {term(word, language)})


def backwards(spelled: str) -> str:
    language, colon, stem = spelled.rpartition(":")
    return f"{_BACKWARDS}{language}{colon}{stem[::-1]}"


def forwards(spelled: str) -> str:
    return backwards(spelled.removeprefix(_BACKWARDS)).removeprefix(_BACKWARDS)


def _normal(text: str) -> str:
    return text if text.isascii() else unicodedata.normalize("NFKC", _INVISIBLE.sub("", text))


def _folded(word: str) -> str:
    if word.isascii():
        return word
    bare = _OPTIONAL_MARKS.sub("", unicodedata.normalize("NFKD", word))
    return unicodedata.normalize("NFC", bare).translate(_PLAIN_LETTERS)


def _aside(others: str) -> str:
    return others and _ASIDE + others + _ASIDE


def _words_of(written: str) -> list[str]:
    if is_unspaced(written):
        return [written[half // 2 : (half + 3) // 2] for half in range(2 * len(written) - 1)]
    return [written[:_MAX_WORD_LENGTH].casefold()]


class _Spellings(dict[str, str]):
    """A cache of what stands between two spaces. It leaves out Chinese sentences, which never come again."""

    def __init__(self, language: str) -> None:
        self._language = language

    def __missing__(self, piece: str) -> str:
        spelled = self._of_piece(piece)
        if len(self) >= _MAX_CACHED:
            self.clear()
        if len(spelled.partition(_ASIDE)[0]) <= _MAX_WORD_LENGTH >= len(piece):
            self[piece] = spelled
        return spelled

    def _of_piece(self, piece: str) -> str:
        text = _normal(piece)
        found = WORD.findall(text)
        if found == [piece]:
            return self._of_word(piece)
        parts = [self[word] if len(word) < len(piece) else self._of_word(word) for word in found]
        return " ".join(parts) + _aside("".join([f" {name}" for name in names_of(text)]))

    def _of_word(self, written: str) -> str:
        word, *more = _words_of(written)
        if more:
            return " ".join([word, *more])
        spelled = term(word, self._language)
        if written.isascii() and written[1:].islower() and self._language not in languages.COMPOUNDING:
            return spelled
        return spelled + _aside("".join([DIVIDER + other for other in self._others(written, word, spelled)]))

    def _others(self, written: str, word: str, spelled: str) -> Iterator[str]:
        yield from variants(word, self._language)
        if self._language in languages.COMPOUNDING and len(word) >= _MIN_COMPOUND_LENGTH:
            yield backwards(spelled)
        is_plain = written.isascii() and written.isalpha() and len(written) <= _MAX_WORD_LENGTH
        if is_plain and not written[1:].islower() and len(humps := _HUMP.findall(written)) > 1:
            yield " ".join(terms([hump.lower() for hump in humps], self._language))


_spellings = cache(_Spellings)
