"""Every write of `documents`. Each keeps what it replaces, and is numbered in the workspace's change log."""

import hashlib
import math
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from enum import Enum, auto
from typing import Any, NamedTuple
from uuid import UUID, uuid4

import orjson

from sluiceway.document import Document, carry_places
from sluiceway.extract.pool import ParserPool
from sluiceway.infra.db.database import to_json
from sluiceway.infra.db.sql import Sql, Values
from sluiceway.infra.inputs import MAX_NAME_LENGTH, storable
from sluiceway.infra.services import Services, Transaction
from sluiceway.knowledge import changes, indexing
from sluiceway.knowledge.passages import Passage
from sluiceway.knowledge.removal import RESTORABLE_FOR

VERSIONS_KEPT = 10


@dataclass(frozen=True)
class Draft:
    """A document that is ready to be written. Of `document`, only the folder may still be changed."""

    key_hash: bytes
    document: Document
    content_hash: str
    passages: Sequence[Passage]
    # If the document is already there, it stays in the folder that it is in.
    keeps_folder: bool = False


class Outcome(Enum):
    # New, or back after a removal.
    ADDED = auto()
    CHANGED = auto()
    UNCHANGED = auto()


@dataclass(frozen=True)
class Saved:
    id: UUID
    outcome: Outcome


class State(NamedTuple):
    id: UUID
    # None before it exists.
    version: int | None
    folder_id: UUID | None
    present: bool


@dataclass(frozen=True)
class Reversal:
    """What a document is to become, provided that it is still as it was seen. Without a draft it keeps its text."""

    seen: State
    draft: Draft | None
    folder_id: UUID | None
    present: bool


@dataclass(frozen=True)
class _Stored:
    """A locked row, without its text."""

    id: UUID
    key_hash: bytes
    key: str
    title: str
    content_hash: str
    tags: list[str]
    metadata: Mapping[str, object]
    url: str | None
    places: list[object]
    folder_id: UUID | None
    version: int
    present: bool
    restored: bool

    @property
    def state(self) -> State:
        return State(self.id, self.version, self.folder_id, self.present)


@dataclass(frozen=True)
class _Write:
    id: UUID
    draft: Draft
    folder_id: UUID | None
    before: _Stored | None

    @property
    def version(self) -> int:
        if (old := self.before) is None:
            return 1
        new = self.draft.document
        same_text = (old.content_hash, old.title) == (self.draft.content_hash, new.title)
        is_same = same_text and _same_json([old.tags, old.metadata], [new.tags, new.metadata])
        return old.version if is_same else old.version + 1

    @property
    def changes_content(self) -> bool:
        old, new = self.before, self.draft.document
        if old is None or old.version != self.version:
            return True
        return not _same_json([old.key, old.url, old.places], [new.key, new.url, _places(new)])

    @property
    def outcome(self) -> Outcome:
        if not (self.before and self.before.present):
            return Outcome.ADDED
        is_changed = self.changes_content or self.folder_id != self.before.folder_id
        return Outcome.CHANGED if is_changed else Outcome.UNCHANGED


def _locked(which: str) -> str:
    """The ids of these documents. All writes lock in this order, and so cannot deadlock."""
    return f"ARRAY(SELECT id FROM documents WHERE {which} ORDER BY id FOR NO KEY UPDATE)"


# Key by key, or a plan that was made for a small pipeline would read all of its documents.
_WITH_KEYS = """id = ANY(ARRAY(
    SELECT (SELECT id FROM documents WHERE pipeline_id = :pipeline AND key_hash = wanted)
    FROM unnest(CAST(:key_hashes AS bytea[])) AS wanted
))"""
_STORED = """SELECT id, key_hash, key, title, content_hash, tags, metadata, url, places, folder_id, version,
    removed_at IS NULL, restored FROM documents"""
_LOCK_BY_KEYS = Sql(f"{_STORED} WHERE {_WITH_KEYS} ORDER BY id FOR NO KEY UPDATE")
_LOCK_BY_IDS = Sql(f"{_STORED} WHERE id = ANY(:ids) ORDER BY id FOR NO KEY UPDATE")
_READ_BY_KEYS = Sql(
    f"SELECT key, title, markdown, tags, metadata FROM documents WHERE {_WITH_KEYS} AND removed_at IS NULL",
    by_index=True,
)
_KEEP_FOLDERS = Sql(
    "SELECT id FROM folders WHERE workspace_id = :workspace AND id = ANY(:ids) ORDER BY id FOR KEY SHARE"
)

_DRAFTS = """(
    SELECT id, key_hash, key, title, markdown, content_hash, url, folder_id, version,
           ARRAY(SELECT jsonb_array_elements_text(CAST(tags AS jsonb))) AS tags,
           CAST(metadata AS jsonb) AS metadata, CAST(places AS jsonb) AS places
    FROM unnest(
        CAST(:ids AS uuid[]), CAST(:key_hashes AS bytea[]), CAST(:keys AS text[]), CAST(:titles AS text[]),
        CAST(:markdowns AS text[]), CAST(:content_hashes AS text[]), CAST(:urls AS text[]),
        CAST(:folder_ids AS uuid[]), CAST(:versions AS int[]), CAST(:tags AS text[]), CAST(:metadata AS text[]),
        CAST(:places AS text[])
    ) AS draft (id, key_hash, key, title, markdown, content_hash, url, folder_id, version, tags, metadata, places)
) AS draft"""
_CONTENT = ("title", "markdown", "content_hash", "tags", "metadata", "url", "places")
_WRITTEN = ("key", "folder_id", "version", *_CONTENT)
_INSERT = Sql(f"""
    INSERT INTO documents (
        id, workspace_id, pipeline_id, run_id, version_run_id, created_by_id, key_hash, {", ".join(_WRITTEN)}
    )
    SELECT id, :workspace, :pipeline, :run, :run, :author, key_hash, {", ".join(_WRITTEN)} FROM {_DRAFTS}
""")
_UPDATE = Sql(f"""
    WITH kept AS (
        INSERT INTO document_versions (document_id, number, run_id, created_at, {", ".join(_CONTENT)})
        SELECT id, version, version_run_id, version_created_at, {", ".join(_CONTENT)}
        FROM documents WHERE id = ANY(:superseded)
        RETURNING document_id, number
    ), dropped AS (
        DELETE FROM document_versions AS old USING kept
        WHERE old.document_id = ANY(:superseded) AND old.document_id = kept.document_id
          AND old.number <= kept.number - {VERSIONS_KEPT}
    )
    UPDATE documents AS old
    SET {", ".join(f"{name} = draft.{name}" for name in _WRITTEN)},
        run_id = coalesce(:run, run_id), created_by_id = coalesce(:author, created_by_id),
        version_run_id = CASE WHEN draft.version = old.version THEN version_run_id ELSE :run END,
        version_created_at = CASE WHEN draft.version = old.version THEN version_created_at ELSE clock_timestamp() END,
        updated_at = clock_timestamp(), removed_at = NULL
    FROM {_DRAFTS} WHERE old.id = draft.id AND old.id = ANY(CAST(:ids AS uuid[]))
""")
# Sent after the write. If a run changes a document twice, what it found the first time stands.
_NOTE_RUN_CHANGES = Sql("""
    INSERT INTO run_changes (
        run_id, document_id, key, version_before, folder_before, present_before,
        version_after, folder_after, present_after
    )
    SELECT :run, before.id, key, before.version, before.folder_id, present,
           after.version, after.folder_id, removed_at IS NULL
    FROM unnest(
        CAST(:ids AS uuid[]), CAST(:versions AS int[]), CAST(:folder_ids AS uuid[]), CAST(:present AS bool[])
    ) AS before (id, version, folder_id, present),
    LATERAL (SELECT key, version, folder_id, removed_at FROM documents WHERE id = before.id OFFSET 0) AS after
    ON CONFLICT (run_id, document_id) DO UPDATE SET
        version_after = excluded.version_after, folder_after = excluded.folder_after,
        present_after = excluded.present_after
""")


def _setting(assignments: str, which: str) -> Sql:
    return Sql(f"""
        UPDATE documents SET {assignments} WHERE id = ANY({_locked(which)})
        RETURNING workspace_id, id, version, folder_id
    """)


def _erasing(ids: str) -> Sql:
    return Sql(f"DELETE FROM documents WHERE id = ANY({ids}) RETURNING workspace_id, id")


_REMOVE = _setting("removed_at = now(), restored = false", "id = ANY(:ids) AND removed_at IS NULL")
_RESTORE = _setting("removed_at = NULL, restored = true", "id = ANY(:ids)")
_CONFIRM = _setting("restored = false", f"{_WITH_KEYS} AND restored")
_MOVE = _setting("folder_id = :folder", "id = ANY(:ids) AND folder_id IS DISTINCT FROM :folder")
_MOVE_OUT = _setting("folder_id = :to", "id = ANY(:ids) AND folder_id = :folder")
_DETACH = _setting("pipeline_id = NULL", "id = ANY(:ids)")
_ERASE = _erasing(_locked("id = ANY(:ids)"))
_PURGE = _erasing("""ARRAY(
    SELECT id FROM documents WHERE removed_at <= :before ORDER BY removed_at LIMIT :limit FOR UPDATE SKIP LOCKED
)""")
_ERASE_WORKSPACE = Sql("DELETE FROM documents WHERE workspace_id = :workspace")


async def prepare(key_hash: bytes, document: Document, parsers: ParserPool | None) -> Draft:
    """Call it outside any transaction. Without `parsers`, even a long document is split in this process."""
    markdown = storable(document.markdown)
    document = replace(
        document,
        key=storable(document.key),
        title=storable(document.title),
        markdown=markdown,
        places=carry_places(document.places, document.markdown, markdown),
        tags=_storable_tags(document.tags),
        metadata=_storable_json(document.metadata),
        url=document.url and storable(document.url),
    )
    content_hash = hashlib.sha256(markdown.encode()).hexdigest()
    return Draft(key_hash, document, content_hash, await indexing.prepare(document, parsers))


async def prepare_places(
    services: Services, pipeline_id: UUID, key_hash: bytes, source: Document, parsers: ParserPool | None
) -> Draft | None:
    """The present document with the address and places of `source`, the text that the flow made it from.

    Saving that makes no version. None if the pipeline has no such document.
    """
    values = {"pipeline": pipeline_id, "key_hashes": [key_hash]}
    for key, title, markdown, tags, metadata in await services.read(lambda tx: tx.db.rows(_READ_BY_KEYS, values)):
        places = carry_places(source.places, source.markdown, markdown)
        document = Document(key, title, markdown, tags, metadata, url=source.url, places=places)
        return replace(await prepare(key_hash, document, parsers), keeps_folder=True)
    return None


async def save(
    tx: Transaction,
    *,
    workspace_id: UUID,
    pipeline_id: UUID,
    run_id: UUID,
    destination_id: UUID | None,
    created_by_id: UUID | None,
    drafts: Sequence[Draft],
) -> dict[bytes, Saved]:
    """Add or replace the documents of a pipeline, for the run that holds it. Of two with one key hash, the last wins.

    A document goes to its own folder, or else to the destination. If that folder has gone, it goes to the root.
    """
    if not drafts:
        return {}
    latest = {draft.key_hash: draft for draft in drafts}
    wanted = {key_hash: draft.document.folder_id or destination_id for key_hash, draft in latest.items()}
    usable = await _keep_folders(tx, workspace_id, wanted.values())
    rows = await tx.db.rows(_LOCK_BY_KEYS, {"pipeline": pipeline_id, "key_hashes": list(latest)})
    stored = {row["key_hash"]: _Stored(*row) for row in rows}
    writes = []
    for key_hash, draft in latest.items():
        before, folder_id = stored.get(key_hash), wanted[key_hash] if wanted[key_hash] in usable else None
        if before and draft.keeps_folder:
            folder_id = before.folder_id
        writes.append(_Write(before.id if before else uuid4(), draft, folder_id, before))
    saved = {write.draft.key_hash: Saved(write.id, write.outcome) for write in writes}

    due = [write for write in writes if saved[write.draft.key_hash].outcome is not Outcome.UNCHANGED]
    await _write(tx, workspace_id, due, run_id, pipeline_id=pipeline_id, author_id=created_by_id)
    await _note(tx, run_id, [each.before.state if each.before else State(each.id, None, None, False) for each in due])
    await confirm(tx, pipeline_id, [key_hash for key_hash, before in stored.items() if before.restored])
    return saved


async def rewrite(tx: Transaction, workspace_id: UUID, id: UUID, draft: Draft) -> bool:
    """Give a present document other content, for a person. Returns whether that made a version."""
    [before] = (_Stored(*row) for row in await tx.db.rows(_LOCK_BY_IDS, {"ids": [id]}))
    write = _Write(id, draft, before.folder_id, before)
    if is_new := write.version != before.version:
        await _write(tx, workspace_id, [write], None)
    return is_new


async def put_back(tx: Transaction, workspace_id: UUID, run_id: UUID, reversals: Sequence[Reversal]) -> set[UUID]:
    """Returns the ids of those that had changed, and were left alone. If a folder has gone, its document stays put."""
    usable = await _keep_folders(tx, workspace_id, [each.folder_id for each in reversals]) | {None}
    rows = await tx.db.rows(_LOCK_BY_IDS, {"ids": [each.seen.id for each in reversals]})
    stored = {before.state: before for before in (_Stored(*row) for row in rows)}
    due = [each for each in reversals if each.seen in stored]

    writes = [_Write(each.seen.id, each.draft, each.seen.folder_id, stored[each.seen]) for each in due if each.draft]
    await _write(tx, workspace_id, writes, run_id)
    moving = [each for each in due if each.folder_id != each.seen.folder_id and each.folder_id in usable]
    for folder_id in {each.folder_id for each in moving}:
        await move(tx, [each.seen.id for each in moving if each.folder_id == folder_id], folder_id)
    await restore(tx, [each.seen.id for each in due if each.present and not each.seen.present])
    await remove(tx, [each.seen.id for each in due if not each.present])
    await _note(tx, run_id, [each.seen for each in due])
    return {each.seen.id for each in reversals if each.seen not in stored}


async def remove(tx: Transaction, ids: Collection[UUID], run_id: UUID | None = None) -> None:
    removed = await _logged(tx, _REMOVE, {"ids": list(ids)}) if ids else []
    await _note(tx, run_id, [State(row["id"], row["version"], row["folder_id"], True) for row in removed])


async def restore(tx: Transaction, ids: Collection[UUID]) -> None:
    """Bring back removed documents. Runs leave them alone until they are confirmed."""
    await _logged(tx, _RESTORE, {"ids": list(ids)})


async def confirm(tx: Transaction, pipeline_id: UUID, key_hashes: Collection[bytes]) -> None:
    """The source has these documents. Any that were restored go like the others when it no longer does."""
    if key_hashes:
        await _logged(tx, _CONFIRM, {"pipeline": pipeline_id, "key_hashes": list(key_hashes)})


async def move(tx: Transaction, ids: Collection[UUID], folder_id: UUID | None) -> None:
    await _logged(tx, _MOVE, {"ids": list(ids), "folder": folder_id})


async def move_out(tx: Transaction, ids: Collection[UUID], folder_id: UUID, to: UUID | None) -> None:
    """Those that are still in the folder."""
    await _logged(tx, _MOVE_OUT, {"ids": list(ids), "folder": folder_id, "to": to})


async def detach(tx: Transaction, ids: Collection[UUID]) -> None:
    """They stay, without a pipeline."""
    await _logged(tx, _DETACH, {"ids": list(ids)})


async def erase(tx: Transaction, ids: Collection[UUID]) -> None:
    """Delete for good, with all versions."""
    await _logged(tx, _ERASE, {"ids": list(ids)})


async def purge(tx: Transaction, now: datetime, limit: int) -> int:
    """Erase up to `limit` documents that can no longer be restored. Returns how many went."""
    return len(await _logged(tx, _PURGE, {"before": now - RESTORABLE_FOR, "limit": limit}))


async def erase_workspace(tx: Transaction, workspace_id: UUID) -> None:
    """The log goes too, since nobody is left who may read it."""
    await tx.db.run(_ERASE_WORKSPACE, {"workspace": workspace_id})
    await changes.drop(tx, workspace_id)


async def _keep_folders(tx: Transaction, workspace_id: UUID, ids: Collection[UUID | None]) -> set[UUID]:
    """Those that exist. They do so until the commit."""
    wanted = list({id for id in ids if id})
    return set(await tx.db.column(_KEEP_FOLDERS, {"workspace": workspace_id, "ids": wanted})) if wanted else set()


async def _write(
    tx: Transaction,
    workspace_id: UUID,
    writes: Sequence[_Write],
    run_id: UUID | None,
    *,
    pipeline_id: UUID | None = None,
    author_id: UUID | None = None,
) -> None:
    origin = {"workspace": workspace_id, "pipeline": pipeline_id, "run": run_id, "author": author_id}
    if new := [write for write in writes if not write.before]:
        await tx.db.run(_INSERT, _columns(new) | origin)
    if old := [write for write in writes if write.before]:
        superseded = [write.id for write in old if write.before and write.before.version != write.version]
        await tx.db.run(_UPDATE, _columns(old) | origin | {"superseded": superseded})
    if passages := {write.id: write.draft.passages for write in writes if write.changes_content}:
        await indexing.store(tx, workspace_id, passages, passages.keys() & {write.id for write in old})
    for write in writes:
        tx.outbox.document_changed(workspace_id, write.id)


async def _note(tx: Transaction, run_id: UUID | None, before: Sequence[State]) -> None:
    if run_id and before:
        columns = zip(("ids", "versions", "folder_ids", "present"), zip(*before, strict=True), strict=True)
        await tx.db.run(_NOTE_RUN_CHANGES, {"run": run_id, **dict(columns)})


async def _logged(tx: Transaction, statement: Sql, values: Values) -> list[Any]:
    rows = await tx.db.rows(statement, values)
    for row in rows:
        tx.outbox.document_changed(row["workspace_id"], row["id"])
    return rows


def _columns(writes: Sequence[_Write]) -> dict[str, object]:
    documents = [write.draft.document for write in writes]
    return {
        "ids": [write.id for write in writes],
        "folder_ids": [write.folder_id for write in writes],
        "versions": [write.version for write in writes],
        "key_hashes": [write.draft.key_hash for write in writes],
        "content_hashes": [write.draft.content_hash for write in writes],
        "keys": [document.key for document in documents],
        "titles": [document.title for document in documents],
        "markdowns": [document.markdown for document in documents],
        "urls": [document.url for document in documents],
        "tags": [to_json(document.tags) for document in documents],
        "metadata": [to_json(document.metadata) for document in documents],
        "places": [to_json(_places(document)) for document in documents],
    }


def _places(document: Document) -> list[object]:
    return [[place.offset, place.anchor and storable(place.anchor), place.page] for place in document.places]


def _same_json(stored: object, given: object) -> bool:
    """As text, since to Python 1 equals true."""
    return orjson.dumps(stored, str, orjson.OPT_SORT_KEYS) == orjson.dumps(given, str, orjson.OPT_SORT_KEYS)


def _storable_tags(tags: Sequence[str]) -> tuple[str, ...]:
    cleaned = (storable(tag)[:MAX_NAME_LENGTH] for tag in tags)  # A longer one could overflow an index entry.
    return tuple(tag for tag in dict.fromkeys(cleaned) if tag)


def _storable_json(value: object) -> Any:
    if isinstance(value, str):
        return storable(value)
    if isinstance(value, Mapping):
        return {storable(str(key)): _storable_json(member) for key, member in value.items()}
    if isinstance(value, list | tuple):
        return [_storable_json(member) for member in value]
    if isinstance(value, int) and not -(2**63) <= value < 2**63:
        return str(value)
    return None if isinstance(value, float) and not math.isfinite(value) else value
