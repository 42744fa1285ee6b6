"""Installs a program from conda-forge."""

import sys
from pathlib import Path

from server.local.program import Program
from server.local.step import run_step


def install(program: Program, prefix: Path, scratch: Path) -> None:
    # In a process of its own, py-rattler can be timed out, and its memory and threads don't stay with the server.
    # -P keeps this folder, with its redis.py, off the script's import path.
    script = Path(__file__).with_name("conda_script.py")
    run_step("py-rattler", [sys.executable, "-P", str(script), program.conda, str(prefix), str(scratch)])
