"""What the text index holds: one entry for each passage of a present document."""

import hashlib
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from urllib.parse import unquote
from uuid import UUID

import tantivy

from sluiceway.knowledge import sections
from sluiceway.knowledge.filters import Selection
from sluiceway.knowledge.indexing import short_id
from sluiceway.knowledge.search import languages
from sluiceway.knowledge.search.words import DIVIDER, spell

# Raise it with any change to the schema or to how words are spelled. Each index is then built anew.
VERSION = 6

SCHEMA = (
    tantivy.SchemaBuilder()
    .add_integer_field("passage", indexed=True, fast=True)
    .add_integer_field("document", indexed=True, fast=True)
    .add_integer_field("text_key", indexed=True, fast=True)
    # That of its document's first passage.
    .add_integer_field("opening_key", fast=True)
    # In characters, without link addresses.
    .add_integer_field("length", fast=True)
    # Whether it is mostly links, as an index or a table of contents is.
    .add_boolean_field("is_links", fast=True)
    # All that can be found: the title, the headings and the passage itself.
    .add_text_field("text", tokenizer_name="whitespace")
    .add_text_field("title", tokenizer_name="whitespace", index_option="freq")
    .add_text_field("heading", tokenizer_name="whitespace", index_option="freq")
    # The names that a definition defines, in its first passage.
    .add_text_field("defined", tokenizer_name="whitespace", index_option="freq")
    .add_text_field("labels", tokenizer_name="whitespace", index_option="basic")
    .build()
)
LANGUAGE_LABEL = "language:"

_MAX_TITLE_LENGTH = 300
_MAX_METADATA_LABELS = 2000
# For a document whose metadata has more values than that. Postgres decides whether it matches.
_ANY_METADATA = "metadata"
# A document's language is told from the beginnings of this many passages.
_SAMPLES = 12
_SAMPLE_LENGTH = 250
# A list of links has this many, and one in so many characters.
_MIN_LINKS, _LENGTH_PER_LINK = 4, 60
_ARGUMENTS = re.compile(r"\(.*?\)+|\[.*?\]+|<.*?>|=\S+|[(=→].*|, | (?=--)")
_FILE_NAME = re.compile(r"(?:^|/)([^/?#]+)\.[A-Za-z]\w{0,7}(?:[?#].*)?$")

# Its id, headings, term, table header, text and text hash.
PassageRow = tuple[int, list[str], str, str, str, bytes | None]


@dataclass(frozen=True)
class Indexed:
    """A document, as far as search needs it."""

    id: UUID
    key: str
    title: str
    pipeline_id: UUID | None
    folder_id: UUID | None
    tags: Sequence[str]
    metadata: Mapping[str, object]
    passages: Sequence[PassageRow]


def entries(document: Indexed) -> Iterator[tantivy.Document]:
    language = _language(document)
    file_name = _FILE_NAME.search(document.key[-_MAX_TITLE_LENGTH:])
    title = spell(document.title[:_MAX_TITLE_LENGTH], language)
    if file_name and (name := spell(unquote(file_name[1]), language)) not in title:
        title += DIVIDER + name
    shared = {"document": short_id(document.id), "title": title, "labels": _labels(document, language)}
    keys = [text_key(text_hash or b"") for *_, text_hash in document.passages]
    previous_term = ""
    for key, (id, headings, term, table_header, text, _) in zip(keys, document.passages, strict=True):
        heading = spell(term or headings[-1], language) if term or headings else ""
        above = [spell(each, language) for each in (*headings[1 : None if term else -1], table_header) if each]
        shown, links = sections.without_addresses(text), text.count("](")
        body = spell(shown, language)
        fields = {"passage": id, "heading": heading, "text": DIVIDER.join([title, *above, heading, body]), **shared}
        fields["is_links"] = not term and links >= max(_MIN_LINKS, len(shown) / _LENGTH_PER_LINK)
        if term != previous_term:
            fields["defined"], previous_term = " ".join(_defined_names(term)), term
        yield tantivy.Document.from_dict(
            fields | {"text_key": key, "opening_key": keys[0], "length": len(shown)}, SCHEMA
        )


def text_key(text_hash: bytes) -> int:
    return int.from_bytes(text_hash[:8], signed=True)


def wanted_labels(selection: Selection) -> list[list[str]]:
    """An entry is selected if it has one label of each list."""
    wanted = [[label, _ANY_METADATA] for label in _metadata_labels(selection.metadata or {})]
    if selection.pipeline_id:
        wanted.append([selection.pipeline_id.hex])
    if selection.folder_ids is not None:
        wanted.append([id.hex for id in selection.folder_ids])
    if selection.tag is not None:
        wanted.append([_label("tag", selection.tag)])
    return wanted


def _defined_names(term: str) -> set[str]:
    """Of `class os.PathLike(path)`, they are `os.pathlike` and `pathlike`."""
    signatures = [each.split() for each in _ARGUMENTS.sub("\n", term.lower()).split("\n")]
    # Before a name there may be its type, or other names.
    names = [word.strip(",:*") for each in signatures for word in each if word == each[-1] or "." in word]
    return {name.split(".", cut)[-1] for name in names for cut in range(name.count(".") + 1)}


def _labels(document: Indexed, language: str) -> str:
    of_metadata = list(_metadata_labels(document.metadata))
    labels = [LANGUAGE_LABEL + language, *(id.hex for id in (document.pipeline_id, document.folder_id) if id)]
    labels += [_label("tag", tag) for tag in document.tags]
    return " ".join(labels + (of_metadata if len(of_metadata) <= _MAX_METADATA_LABELS else [_ANY_METADATA]))


def _metadata_labels(value: object, path: tuple[str, ...] = ()) -> Iterator[str]:
    if path and isinstance(value, Mapping | list):
        yield _label(path, {} if isinstance(value, Mapping) else [])
    if isinstance(value, Mapping):
        for key, member in value.items():
            yield from _metadata_labels(member, (*path, key))
    elif isinstance(value, list):
        for member in value:
            yield from _metadata_labels(member, path)
    else:
        yield _label(path, int(value) if isinstance(value, float) and value.is_integer() else value)


def _label(kind: object, value: object) -> str:
    return hashlib.blake2b(ascii((kind, value)).encode(), digest_size=8).hexdigest()


def _language(document: Indexed) -> str:
    step = len(document.passages) // _SAMPLES + 1
    sample = " ".join(text[:_SAMPLE_LENGTH] for *_, text, _ in document.passages[::step])
    return languages.detect(sample.lower().split(), declared=document.metadata.get("language"))
