"""`{{field}}` placeholders. They are filled in one pass, so what a document says is never read as a template."""

import re
from typing import Annotated

from pydantic import AfterValidator, Field

from sluiceway.document import Document
from sluiceway.errors import ItemFailure
from sluiceway.nodes.fields import as_text, known_field, read_field

MAX_PLACEHOLDERS = 100
MAX_FILLED_LENGTH = 20_000_000

# Without quotes, so that JSON in a prompt is left alone.
_PLACEHOLDER = re.compile(r'\{\{([^{}"\n]+)\}\}')


def check(template: str) -> str:
    _check_names(_PLACEHOLDER.findall(template))
    return template


def check_json(template: dict[str, object]) -> dict[str, object]:
    _check_names(_names_in(template))
    return template


def _names_in(value: object) -> list[str]:
    if isinstance(value, dict | list):
        return [name for member in (value.values() if isinstance(value, dict) else value) for name in _names_in(member)]
    return _PLACEHOLDER.findall(value) if isinstance(value, str) else []


def _check_names(names: list[str]) -> None:
    if len(names) > MAX_PLACEHOLDERS:
        raise ValueError(f"has {len(names)} placeholders; the most is {MAX_PLACEHOLDERS}")
    for name in names:
        try:
            known_field(name.strip())
        except ValueError as error:
            raise ValueError(f"has the placeholder {{{{{name}}}}}, which {error}") from None


Template = Annotated[str, Field(min_length=1, max_length=100_000), AfterValidator(check)]


class Filler:
    """Fills the templates of one request. Missing metadata is empty in a text, and null on its own."""

    def __init__(self, document: Document, max_field_length: int | None = None) -> None:
        self._document = document
        self._max_field_length = max_field_length
        self._length = 0

    def text(self, template: str) -> str:
        return _PLACEHOLDER.sub(lambda found: self._read(found[1])[1], template)

    def json(self, template: object) -> object:
        """A string that is one placeholder and nothing else takes the field's own type."""
        match template:
            case dict():
                return {key: self.json(member) for key, member in template.items()}
            case list():
                return [self.json(member) for member in template]
            case str():
                alone = _PLACEHOLDER.fullmatch(template)
                return self._read(alone[1])[0] if alone else self.text(template)
        return template

    def _read(self, name: str) -> tuple[object, str]:
        value = read_field(self._document, name.strip())
        text = "" if value is None else as_text(value)[: self._max_field_length]
        self._length += len(text)
        if self._length > MAX_FILLED_LENGTH:
            raise ItemFailure(f"the request would have more than {MAX_FILLED_LENGTH:,} characters")
        return value, text
