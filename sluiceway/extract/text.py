"""Markdown and plain text, which are kept as they are written."""

import re

from sluiceway.extract import media_types
from sluiceway.extract.content import Content
from sluiceway.extract.raw import Raw

SUFFIXES = frozenset({".md", ".markdown", ".mdx", ".txt", ".text", ".rst"})

_FRONT_MATTER_TITLE = re.compile(r"""---\n(?:(?!---).*\n)*?title: *(["']?)(\S.*)\1 *$""", re.MULTILINE)
# Fenced code is matched too, so that a comment in it isn't taken for a heading.
_HEADING = re.compile(r"^(?:(```|~~~)(?s:.*?)(?:^\1|\Z)|# +(\S.*)|(\w.*)\n===+ *$)", re.MULTILINE)


def recognises(raw: Raw) -> bool:
    if raw.is_binary:
        return False
    suffix = raw.file_name.suffix.lower()
    is_untyped = raw.media_type in media_types.UNKNOWN
    return raw.media_type in media_types.TEXT or (is_untyped and (suffix in SUFFIXES or not suffix))


def read(raw: Raw) -> Content:
    text = re.sub("\r\n?", "\n", raw.text().replace("\0", "")).lstrip("\n").rstrip()
    return Content(
        title=_title(text) or raw.file_name.name,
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
