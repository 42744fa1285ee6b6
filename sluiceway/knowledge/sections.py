"""Cutting Markdown at its headings, then between its blocks, in one pass."""

import re
from collections.abc import Iterator

MAX_PASSAGE_LENGTH = 1500
_MAX_HEADING_LENGTH = 200

_FENCE = re.compile(r"[ \t]*(`{3,}(?=[^`]*$)|~{3,})")
_HEADING = re.compile(r" {0,3}#{1,6}[ \t]+(\S.*)")
_UNDERLINE = re.compile(r" {0,3}(?:={3,}|-{3,})\s*")
_LINK = re.compile(r"!?\[([^\[\]]{0,500})\]\((?:[^()\s]|\([^()\s]{0,200}\)){0,2000}+(?: \"[^\"\n]{0,300}\")?\)")
_ESCAPE = re.compile(r"\\([^\w\s]|_)")
# Where to cut a block that is too long, best first.
_SEAMS = ("\n", ". ", "。", " ", "，", "、")


def cut(markdown: str) -> Iterator[tuple[str, str]]:
    """Each passage's nearest heading and its text, which includes the heading's line where it begins with one."""
    heading, text, has_body = "", "", False
    for new_heading, block in _blocks(markdown):
        # A heading stays with what follows it.
        full = len(text) + len(block) > MAX_PASSAGE_LENGTH and (has_body or len(text) > MAX_PASSAGE_LENGTH // 2)
        if text and (full or (has_body and new_heading is not None)):
            yield heading, text
            text = ""
        heading = heading if new_heading is None else new_heading
        has_body = new_heading is None
        *pieces, text = _pieces(f"{text}\n\n{block}" if text else block)
        yield from ((heading, piece) for piece in pieces if piece.strip())
    if text.strip():
        yield heading, text


def without_addresses(markdown: str) -> str:
    """Links and images reduced to their text."""
    return _LINK.sub(r"\1", markdown) if "](" in markdown else markdown


def _blocks(markdown: str) -> Iterator[tuple[str | None, str]]:
    """Paragraphs, tables, whole code blocks and headings, the last with their plain text."""
    lines: list[str] = []
    fence = ""
    for line in markdown.splitlines():
        if fence:
            lines.append(line)
            if (closing := line.strip()).startswith(fence) and not closing.strip(fence[0]):
                fence = ""
        elif len(lines) == 1 and _UNDERLINE.fullmatch(line):
            yield _plain(lines[0]), f"{lines.pop()}\n{line}"
        elif (heading := _HEADING.match(line)) or not line.strip():
            if lines:
                yield None, "\n".join(lines)
                lines = []
            if heading:
                yield _plain(heading[1]), line
        else:
            lines.append(line)
            if opening := _FENCE.match(line[:200]):
                fence = opening[1]
    if lines:
        yield None, "\n".join(lines)


def _plain(heading: str) -> str:
    text = without_addresses(heading[:MAX_PASSAGE_LENGTH]).strip()
    if (unclosed := text.rstrip("#")).endswith(" "):
        text = unclosed.rstrip()
    return _ESCAPE.sub(r"\1", text.replace("`", "").replace("**", ""))[:_MAX_HEADING_LENGTH]


def _pieces(text: str) -> Iterator[str]:
    start = 0
    while len(text) - start > MAX_PASSAGE_LENGTH:
        earliest, latest = start + MAX_PASSAGE_LENGTH // 2, start + MAX_PASSAGE_LENGTH
        seams = (at + len(seam) for seam in _SEAMS if (at := text.rfind(seam, earliest, latest)) >= 0)
        end = next(seams, latest)
        yield text[start:end].rstrip()
        start = end
    yield text[start:]
