"""The log files of children, and the cause of a failure as they tell it."""

import os
import re
from pathlib import Path
from typing import BinaryIO

_ROTATE_AT = 10 * 2**20
_COMPLAINT = re.compile(r"FATAL|PANIC|^E: |\b(?i:error|failed|cannot|can't)\b")


def open_log(path: Path) -> BinaryIO:
    """Open for appending, and for the owner alone: a database's log quotes its statements."""
    return os.fdopen(os.open(path, os.O_WRONLY | os.O_APPEND | os.O_CREAT, 0o600), "ab")


def begin_entry(path: Path) -> int:
    """Set a large log aside, and return the offset where the next process will begin to write."""
    size = path.stat().st_size if path.exists() else 0
    if size < _ROTATE_AT:
        return size
    path.replace(path.with_name(f"{path.name}.1"))
    return 0


def read_log(path: Path, offset: int = 0) -> str:
    with path.open("rb") as file:
        file.seek(offset)
        return file.read().decode(errors="replace")


def cause(output: str, exit_status: int | None) -> str:
    """The last complaint with the lines around it, which hold the details; or else the last lines."""
    lines = [" ".join(line.split()) for line in output.splitlines() if line.strip()]
    last = max((n for n, line in enumerate(lines) if _COMPLAINT.search(line)), default=len(lines) - 1)
    quoted = " | ".join(line[:300] for line in lines[max(last - 2, 0) : last + 4]).rstrip(".")
    if exit_status is None:
        return f"it timed out ({quoted or 'no output'})"
    if exit_status < 0:
        return f"signal {-exit_status} ended it ({quoted or 'no output'})"
    return quoted or f"it ended with status {exit_status}"
