"""A document as passages: the parts that are found, read and cited by themselves. Pure, so any process can run it.

A heading, a definition or a page starts a passage. Between those, neighbouring pieces of text are joined for as long
as they fit, in an order that is drawn from their own text. So an edit changes the passages around it and no others,
where filling them from the top would shift every later one, and have it embedded again.
"""

import hashlib
import re
import zlib
from bisect import bisect_right
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from enum import IntEnum, auto
from itertools import pairwise
from operator import attrgetter
from typing import NamedTuple
from urllib.parse import quote

from sluiceway.document import Place
from sluiceway.knowledge import sections
from sluiceway.knowledge.sections import Block

# In characters, without link addresses. That is about what an embedding model reads.
SIZE = 1000
# A piece as short as this, such as a heading, may go beyond the size rather than stand alone.
SLACK = 200
_MAX_WITH_ADDRESSES = 12_000
_MAX_CONTEXT_LENGTH = 300
_NOWHERE = Place(0)
_NUMBERING = re.compile(r"^(?:\d{1,3}\.)+\s+")


class Passage(NamedTuple):
    # The same for as long as the document has this text under these headings.
    fingerprint: int
    start: int
    end: int
    text: str
    # Plain text, outermost first.
    headings: tuple[str, ...]
    # What the definition that it belongs to defines, such as a function's signature.
    term: str
    # The first row of the table that it continues.
    table_header: str
    anchor: str | None
    page: int | None
    # Of its `text_to_embed`.
    text_hash: bytes


class _Seam(IntEnum):
    """What lies between two pieces. The earlier kinds are closed first."""

    AFTER_HEADING = auto()
    WORDS = auto()
    SENTENCES = auto()
    LINES = auto()
    AFTER_COLON = auto()
    BLOCKS = auto()


# Where to cut a block that is too long, best first.
_CUTS = (
    (_Seam.LINES, re.compile(r"\n")),
    (_Seam.SENTENCES, re.compile(r"[.!?][\"'”)]?\s+|[。！？]")),
    (_Seam.WORDS, re.compile(r"(?:[^\s，、]*+[\s，、]++){1,8}+|[^\s，、]++")),
    (_Seam.WORDS, re.compile(rf".{{{SIZE}}}")),
)


@dataclass(slots=True)
class _Piece:
    start: int
    end: int
    size: int
    # Before it.
    seam: _Seam
    block: Block


@dataclass
class _Section:
    blocks: list[Block]
    headings: tuple[str, ...] = ()
    term: str = ""
    # How many of its first blocks only name what follows.
    labels: int = 0
    # Where its last heading starts, or the definition that follows that at once.
    cited_from: int = 0


def split(title: str, markdown: str, places: Sequence[Place] = ()) -> list[Passage]:
    """At least one passage, so that a document with no text is found by its title."""
    masked = sections.mask_addresses(markdown)
    anchors, pages = [place for place in places if place.anchor], [place for place in places if place.page]
    seen: Counter[bytes] = Counter()
    passages = []
    for section in _sections(markdown, places):
        for piece in _joined(masked, list(_pieces(masked, section))):
            text = markdown[piece.start : piece.end]
            table_header = piece.block.header if not text.startswith(piece.block.header) else ""
            table_header = table_header and sections.plain(table_header)[:_MAX_CONTEXT_LENGTH]
            anchor, page = _last(anchors, max(piece.start, section.cited_from)).anchor, _last(pages, piece.start).page
            identity = _hash("\n".join([*section.headings, text]))
            seen[identity] += 1
            fingerprint = int.from_bytes(identity[:8]) + seen[identity]
            about = (section.headings, section.term, table_header)
            text_hash = _hash(text_to_embed(title, *about, text))
            passages.append(Passage(fingerprint, piece.start, piece.end, text, *about, anchor, page, text_hash))
    return passages


def text_to_embed(title: str, headings: Sequence[str], term: str, table_header: str, text: str) -> str:
    """A passage as plain text, after what a reader would know on coming to it."""
    body = sections.plain(text)
    # A page's title often repeats its first heading, and adds the site's name.
    title = headings[0] if headings and title.startswith(headings[0]) else title[:_MAX_CONTEXT_LENGTH]
    above = [_NUMBERING.sub("", line) for line in (title, *headings[-2:])]
    context = dict.fromkeys([*above, term, table_header])
    # What is said twice would outweigh a short passage.
    said = "\0".join([body[: len(" ".join([title, *headings, term, table_header]))], *context])
    return "\n".join([line for line in context if said.count(line) == 1] + [body])


def address(document_url: str | None, anchor: str | None, page: int | None) -> str | None:
    """Where a person can open a passage at the source."""
    fragment = quote(anchor, safe="/?:@!$&'*+,;=") if anchor else page and f"page={page}"
    return f"{document_url.partition('#')[0]}#{fragment}" if document_url and fragment else document_url


def _sections(markdown: str, places: Sequence[Place]) -> Iterator[_Section]:
    page_starts = {place.offset for place in places if place.page}
    definitions = {place.offset for place in places if not place.page}
    section = _Section([])
    above: list[Block] = []
    for block in sections.blocks(markdown, page_starts | definitions):
        defines = not block.level and block.start in definitions
        has_body = len(section.blocks) > section.labels
        if block.level:
            goes_on = not has_body and not section.term and bool(above) and block.level > above[-1].level
        else:
            goes_on = not (defines and has_body)
        if section.blocks and (not goes_on or block.start in page_starts):
            yield section
            section = _Section([], section.headings, "" if block.level or defines else section.term)
        if block.level or (defines and not section.term):
            section.cited_from = block.start
        if block.level:
            above = [*(heading for heading in above if heading.level < block.level), block]
            section.headings = tuple(heading.title for heading in above if heading.title)
            section.labels += 1
        elif defines and len(term := sections.plain(markdown[block.start : block.end])) <= _MAX_CONTEXT_LENGTH:
            section.term = f"{section.term} {term}".strip()[:_MAX_CONTEXT_LENGTH]
            section.labels += 1
        section.blocks.append(block)
    yield section if section.blocks else _Section([Block(0, 0)])


def _pieces(masked: str, section: _Section) -> Iterator[_Piece]:
    seam = _Seam.BLOCKS
    for number, block in enumerate(section.blocks):
        yield from _cut(masked, block, block.start, block.end, seam, _CUTS)
        if number < section.labels:
            seam = _Seam.AFTER_HEADING
        else:
            seam = _Seam.AFTER_COLON if masked.endswith(":", 0, block.end) else _Seam.BLOCKS


def _cut(
    masked: str, block: Block, start: int, end: int, seam: _Seam, cuts: Sequence[tuple[_Seam, re.Pattern[str]]]
) -> Iterator[_Piece]:
    size = end - start - masked.count("\0", start, end)
    if not cuts or (size <= SIZE and end - start <= _MAX_WITH_ADDRESSES):
        yield _Piece(start, end, size, seam, block)
        return
    (inner_seam, pattern), *finer = cuts
    for first, last in pairwise([start, *(cut.end() for cut in pattern.finditer(masked, start, end)), end]):
        if length := len(masked[first:last].rstrip()):
            yield from _cut(masked, block, first, first + length, seam, finer)
            seam = inner_seam


def _joined(masked: str, pieces: list[_Piece]) -> Iterator[_Piece]:
    order = [piece.seam << 32 | zlib.crc32(masked[piece.start : piece.end][:60].encode()) for piece in pieces]
    # A run of joined pieces is kept in its first. Each of its two ends has the number of the other.
    other_end = list(range(len(pieces)))
    for number in sorted(range(1, len(pieces)), key=order.__getitem__):
        first, last = other_end[number - 1], other_end[number]
        left, right = pieces[first], pieces[number]
        size = left.size + right.start - left.end + right.size
        room = SIZE + SLACK if left.size <= SLACK or right.size <= SLACK else SIZE
        if size <= room and right.end - left.start <= _MAX_WITH_ADDRESSES:
            left.end, left.size = right.end, size
            other_end[first], other_end[last] = last, first
    number = 0
    while number < len(pieces):
        yield pieces[number]
        number = other_end[number] + 1


def _last(places: Sequence[Place], offset: int) -> Place:
    count = bisect_right(places, offset, key=attrgetter("offset"))
    return places[count - 1] if count else _NOWHERE


def _hash(text: str) -> bytes:
    return hashlib.sha256(text.encode()).digest()[:16]
