"""Which embedding model the settings name, and how its vectors are stored."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

from sluiceway.infra.settings import DEFAULT_EMBEDDING_MODEL, Settings

NO_MODEL = "Search by meaning is turned off: SLUICEWAY_EMBEDDING_MODEL is none."
# In words. A shorter query names a subject.
SENTENCE_LENGTH = 4
# The default model learnt from questions and their answers. Given "delete a folder", it looks for sentences like
# that one, and given "how to delete a folder", for answers. Before only a few words, this would outweigh them.
_QUESTION_PREFIX = "how to "
_QUESTION = re.compile(r"^\W*(?:how|wh(?:at|y|ich|o|en|ere)|can|is|are|does|should)\b|\?\W*$", re.IGNORECASE)


class ModelProblem(Exception):
    """The model cannot be used now. Every workspace's members may read the message."""


@dataclass(frozen=True)
class Model:
    # A name on the Hugging Face hub, the path of a folder, or what the service calls it.
    name: str
    is_service: bool
    query_prefix: str
    passage_prefix: str

    @classmethod
    def of(cls, settings: Settings) -> Self | None:
        if settings.embedding_model == "none":
            return None
        prefixes = settings.embedding_query_prefix, settings.embedding_passage_prefix
        return cls(settings.embedding_model, settings.embedding_url is not None, *prefixes)

    @property
    def id(self) -> str:
        """Vectors can be compared if their models have the same id."""
        return f"{'service' if self.is_service else 'onnx'}:{self.name}:{self.passage_prefix}"

    def query_to_embed(self, query: str) -> str:
        is_task = len(query.split()) >= SENTENCE_LENGTH and not _QUESTION.search(query)
        own_prefix = _QUESTION_PREFIX if is_task and self.name == DEFAULT_EMBEDDING_MODEL else ""
        return (self.query_prefix or own_prefix) + query


def quantized(vector: Sequence[float]) -> bytes:
    """A signed byte for each number. Only a vector's direction counts, so its largest number becomes 127."""
    scale = 127 / (max(map(abs, vector)) or 1)
    return bytes(round(number * scale) % 256 for number in vector)


_SIGN_DIGITS = bytes(b"1"[0] if 0 < byte < 128 else b"0"[0] for byte in range(256))


def signs(vector: bytes) -> bytes:
    """A bit for each number of a quantized vector, filled up to whole 64-bit words."""
    return int(vector.translate(_SIGN_DIGITS), 2).to_bytes((len(vector) + 63) // 64 * 8)
