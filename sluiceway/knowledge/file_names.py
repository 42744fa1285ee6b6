"""The names of uploaded files, and which of two namesakes takes which."""

import re
import unicodedata
from collections.abc import Iterable, Sequence
from itertools import count
from pathlib import PurePosixPath
from uuid import uuid4

from models import Original

MAX_LENGTH = 255

# Control characters, and the marks that reorder text and so can disguise an extension.
_UNSEEN = re.compile("[\0-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")
_NUMBERS = re.compile(r"( \(\d+\))+$")


def clean_name(sent: str) -> str:
    """The last part of what a client calls the file. macOS spells accents apart, and other systems don't."""
    name = unicodedata.normalize("NFC", _UNSEEN.sub("", re.split(r"[/\\]", sent)[-1])).strip()
    if not name.strip("."):
        return "file"
    stem, suffix = _split(name)
    return stem[: MAX_LENGTH - len(suffix)] + suffix


def plain_name(name: str) -> str:
    stem, suffix = _split(name)
    return _NUMBERS.sub("", stem) + suffix


def settle(arrivals: Sequence[Original], present: Iterable[Original], *, replace: bool) -> None:
    """Give each arrival its name and identity among the files that are present in its folder."""
    by_name = {original.name: original for original in present}
    # A file that was numbered is still the same file when it comes again under the name that it was sent with.
    by_content = {(name, each.sha256): each for each in by_name.values() for name in (each.sent_name, each.name)}
    arrived: set[str] = set()
    # In one request, `a.pdf`, another `a.pdf` and `a (2).pdf` must all be kept.
    reserved = {arrival.sent_name for arrival in arrivals}
    for arrival in arrivals:
        name = arrival.sent_name
        earlier = by_content.get((name, arrival.sha256))
        if replace and name not in arrived:
            earlier = by_name.get(name)
        elif earlier and by_name[earlier.name].sha256 != arrival.sha256:  # It has been replaced a moment ago.
            earlier = None
        if earlier:
            arrival.name, arrival.identity = earlier.name, earlier.identity
        else:
            free = (each for each in _numbered(name) if each not in by_name and each not in reserved)
            arrival.name, arrival.identity = next(free) if name in by_name else name, uuid4()
        by_name[arrival.name] = by_content[name, arrival.sha256] = arrival
        arrived.add(arrival.name)


def _numbered(name: str) -> Iterable[str]:
    stem, suffix = _split(name)
    return (f"{stem} ({number}){suffix}" for number in count(2))


def _split(name: str) -> tuple[str, str]:
    suffix = PurePosixPath(name).suffix
    return (name.removesuffix(suffix), suffix) if len(suffix) <= 16 else (name, "")
