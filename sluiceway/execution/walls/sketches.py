"""A sketch stands for a text in 264 bytes.

It has the smallest hashes of the text's words and word pairs, a hash of its first line, and its length in words.
"""

import re
import struct
from functools import lru_cache
from heapq import heapify, heappop
from itertools import repeat
from urllib.parse import unquote
from zlib import crc32

# Every page is sketched on every change, so only its opening is.
OPENING = 3000

_WHOLE = 200_000
_SIZE = 64
# A request id, a time and an IP address have this many parts with digits. More are a text's content.
_MAX_NONCE_WORDS = 20
# One word that differs is a large part of a text that does not fill its sketch.
_ALIKE, _ALIKE_IF_SHORT = 0.8, 0.55

_LINK_ADDRESS = re.compile(r"\]\([^)\s]*")
# In scripts without spaces, a character counts as a word.
_WORD = re.compile(r"[\u0e00-\u0eff\u3040-\u30ff\u3400-\u9fff]|[^\W_\u0e00-\u0eff\u3040-\u30ff\u3400-\u9fff]+")
# A word that could be an address, or a part of one.
_ADDRESS = re.compile(r"(?<!\S)\S*?(?:/|\w[-_.%]\w)\S*")
# A UUID or an IPv6 address. By chance, one of its groups may have no digit.
_GROUPED_ID = re.compile(r"\b[\da-f]++(?:[-:]++[\da-f]++){2,}\b", re.IGNORECASE)
_DIGIT = re.compile(r"\d")


def of_opening(markdown: str) -> bytes:
    return _sketch(_without_numbers(_words(markdown[:OPENING])), _first_line(markdown))


def of_answer(markdown: str, key: str, old: bytes | None) -> bytes:
    """Without what a wall says differently to each request: the page's address, its old heading, and nonces."""
    return _of_answer(markdown[:_WHOLE], key, old)


# The screen asks twice in a row: for a page's sign, and to keep it with the suspect.
@lru_cache(maxsize=1)
def _of_answer(text: str, key: str, old: bytes | None) -> bytes:
    of_address = set(_words(_ungrouped(f"{key} {unquote(key)}")))
    if old and int.from_bytes(old[-8:-4]) == _first_line(text):
        text = text.partition("\n")[2]
    text = _ungrouped(text)
    words = _words(_ADDRESS.sub(lambda found: " ".join(w for w in _words(found[0]) if w not in of_address), text))
    if len(words) - len(plain := _without_numbers(words)) <= _MAX_NONCE_WORDS:
        words = plain
    return _sketch(words)


def of_key(key: str) -> bytes:
    return _sketch([key])


def length(sketch: bytes) -> int:
    return int.from_bytes(sketch[-4:])


def share_kept(old: bytes, markdown: str) -> float:
    """How much of the sketched text is anywhere in this one."""
    if not (hashes := _hashes(old)):
        return 1
    return len(hashes.intersection(_features(_without_numbers(_words(markdown[:_WHOLE]))))) / len(hashes)


def are_alike(a: bytes, b: bytes) -> bool:
    first, second = _hashes(a), _hashes(b)
    if first == second:
        return True
    shared, least = first & second, _ALIKE if min(len(first), len(second)) == _SIZE else _ALIKE_IF_SHORT
    if len(shared) < least * max(len(first), len(second)):
        return False
    sample = sorted(first | second)[:_SIZE]
    return len(shared.intersection(sample)) >= least * len(sample)


def _ungrouped(text: str) -> str:
    return _GROUPED_ID.sub(lambda id: id[0].replace("-", "").replace(":", ""), text)


def _words(text: str) -> list[str]:
    return _WORD.findall(_LINK_ADDRESS.sub("", text).lower())


def _without_numbers(words: list[str]) -> list[str]:
    return [word for word in words if word.isalpha() or not _DIGIT.search(word)]


def _features(words: list[str]) -> set[int]:
    encoded = list(map(str.encode, words))
    singles = list(map(crc32, encoded))
    # A pair's CRC goes on from that of its first word, over a space and the second.
    return {*singles, *map(crc32, encoded[1:], map(crc32, repeat(b" "), singles))}


def _first_line(markdown: str) -> int:
    return crc32(markdown[:OPENING].partition("\n")[0].encode(errors="replace"))


def _sketch(words: list[str], first_line: int = 0) -> bytes:
    """The smallest hash comes first, so that sorting brings like sketches together."""
    heapify(hashes := list(_features(words)))
    smallest = [heappop(hashes) for _ in hashes[:_SIZE]]
    return struct.pack(f">{len(smallest) + 2}I", *smallest, first_line, len(words))


@lru_cache(maxsize=512)
def _hashes(sketch: bytes) -> frozenset[int]:
    return frozenset(struct.unpack_from(f">{len(sketch) // 4 - 2}I", sketch))
