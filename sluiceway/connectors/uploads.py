"""The source of the Uploads pipeline: the files of one request, which are in the blob store already."""

from collections.abc import Iterable, Sequence

import obstore
from obstore.exceptions import BaseError
from obstore.store import ObjectStore

from models import Original
from sluiceway.connectors.files import FileSource, media_type_of
from sluiceway.connectors.io import Io
from sluiceway.connectors.source import Answer, Fetched, Item, Unchanged
from sluiceway.errors import ItemFailure, PassingFailure


class Uploads(FileSource):
    """A key is a file's name, which is unique within a run."""

    is_whole = False
    is_chosen = True

    def __init__(self, store: ObjectStore, originals: Sequence[Original]) -> None:
        super().__init__(None, {})
        self._store = store
        self._originals = {original.name: original for original in originals}

    def seeds(self) -> Iterable[Item]:
        return [Item(name) for name in self._originals]

    def identity(self, key: str) -> str:
        return str(self._originals[key].identity) if key in self._originals else key

    async def fetch(self, item: Item, version: str | None, io: Io) -> Answer:
        original = self._originals[item.key]
        if version == original.sha256:
            return Unchanged()
        try:
            body = await (await obstore.get_async(self._store, original.blob_key)).bytes_async()
        except FileNotFoundError:
            raise ItemFailure("it is no longer in the file store; upload it again") from None
        except (BaseError, OSError):
            raise PassingFailure("the file store cannot be read") from None
        media_type = media_type_of(original.name, original.media_type)
        return Fetched(bytes(body), media_type, version=original.sha256, original_id=original.id)
