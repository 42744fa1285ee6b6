"""Lexemes that a segment's vector holds beside its words. Each has a sign in it that no word can have."""

import zlib
from uuid import UUID

# Put before a word's lexeme, these give short lists of the segments where that word counts most.
FREQUENT = "+"
LEADING = "^"

# Level 0 is the whole workspace, and each further level is a sample of the one before, this many times smaller.
SAMPLE_STEP = 4
MAX_SAMPLE_LEVEL = 10


def sample(workspace_id: UUID, level: int = 0) -> str:
    return f"@{workspace_id.hex}/{level}"


def sample_level(key_hash: bytes, first_passage: int) -> int:
    """Drawn from the key, so that the same documents give the same scores."""
    draw = zlib.crc32(key_hash, first_passage)
    return max(level for level in range(MAX_SAMPLE_LEVEL + 1) if draw % SAMPLE_STEP**level == 0)
