"""The parts of a document that a node's params can name."""

from collections.abc import Callable, Mapping
from typing import Annotated

import orjson
from pydantic import AfterValidator, Field

from sluiceway.document import Document

_METADATA = "metadata."


def _word_count(document: Document) -> int:
    # Markdown's own marks, such as `#` and `|`, are no words.
    return sum(word.isalnum() or any(map(str.isalnum, word)) for word in document.markdown.split())


_READERS: dict[str, Callable[[Document], object]] = {
    "key": lambda document: document.key,
    "title": lambda document: document.title,
    "markdown": lambda document: document.markdown,
    "tags": lambda document: document.tags,
    "wordCount": _word_count,
}


def known_field(field: str) -> str:
    if field in _READERS or (field.startswith(_METADATA) and field != _METADATA):
        return field
    raise ValueError(f"must be one of {', '.join(_READERS)}, or metadata.<key>")


FieldName = Annotated[str, AfterValidator(known_field), Field(examples=[*_READERS, "metadata.language"])]


def read_field(document: Document, field: str) -> object:
    """None where the document has no such metadata."""
    if reader := _READERS.get(field):
        return reader(document)
    return look_up(document.metadata, field.removeprefix(_METADATA))


def look_up(value: object, path: str) -> object:
    """A dot leads into an object, or is part of a key."""
    if not isinstance(value, Mapping):
        return None
    if path in value:
        return value[path]
    nested = (look_up(value[key], path.removeprefix(f"{key}.")) for key in value if path.startswith(f"{key}."))
    return next((found for found in nested if found is not None), None)


def members(value: object) -> list[object]:
    """A list is tested member by member, and a missing value passes no test."""
    return [member for member in (value if isinstance(value, list | tuple) else [value]) if member is not None]


def as_text(value: object) -> str:
    return value if isinstance(value, str) else orjson.dumps(value, default=str).decode()


def contents(value: object) -> str | set[str]:
    """What `fold(word) in ...` searches: a text for a part of it, a list for a whole member."""
    if value is None or isinstance(value, list | tuple):
        return {fold(member) for member in members(value)}
    return fold(value)


def fold(value: object) -> str:
    # Keywords are stored upper-cased, and folding alone would not bring a dotless i back from that.
    return as_text(value).upper().casefold()
