"""Markdown and plain text, which are kept as they are written."""

import re

from sluiceway.extract import media_types
from sluiceway.extract.content import Content
from sluiceway.extract.source import Source

SUFFIXES = frozenset({".md", ".markdown", ".mdx", ".txt", ".text", ".rst"})

_FRONT_MATTER_TITLE = re.compile(r"""---\n(?:(?!---).*\n)*?title: *(["']?)(\S.*)\1 *$""", re.MULTILINE)
# Fenced code is matched too, so that a comment in it isn't taken for a heading.
_HEADING = re.compile(r"^(?:(```|~~~)(?s:.*?)(?:^\1|\Z)|# +(\S.*)|(\w.*)\n===+ *$)", re.MULTILINE)


def recognises(source: Source) -> bool:
    if source.is_binary:
        return False
    suffix = source.file_name.suffix.lower()
    is_untyped = source.media_type in media_types.UNKNOWN
    return source.media_type in media_types.TEXT or (is_untyped and (suffix in SUFFIXES or not suffix))


def read(source: Source) -> Content:
    text = re.sub("\r\n?", "\n", source.text().replace("\0", "")).lstrip("\n").rstrip()
    return Content(
        title=_title(text) or source.file_name.name,
        markdown=text,
        metadata={},
        skip_reason=None if text else "the file has no text",
        is_blank=not text,
    )


def _title(text: str) -> str | None:
    if declared := _FRONT_MATTER_TITLE.match(text):
        return declared[2].strip()
    headings = (match[2] or match[3] for match in _HEADING.finditer(text) if not match[1])
    return next(headings, "").strip().removesuffix(" #")
