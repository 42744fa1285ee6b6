import subprocess
import sys
import tempfile
from contextlib import suppress
from pathlib import Path

import psutil
import pytest

ROOT = Path(__file__).parents[3]


@pytest.fixture
def folder():
    """Unlike `tmp_path`, within reach of the account that runs Postgres under root."""
    with tempfile.TemporaryDirectory(dir="/tmp") as path:
        Path(path).chmod(0o711)
        yield Path(path).resolve()


class Owner:
    """Another Python process, to be killed. It runs `code`, which prints a line when it is ready."""

    def __init__(self, code, *arguments):
        self.process = subprocess.Popen(
            [sys.executable, "-c", code, *map(str, arguments)],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            cwd=ROOT,
            text=True,
        )
        self.descendants = []

    def said(self):
        return self.process.stdout.readline().strip()

    def kill(self):
        self.descendants = psutil.Process(self.process.pid).children(recursive=True)
        self.process.kill()
        self.process.wait()

    def survivors(self):
        alive = []
        for process in self.descendants:
            with suppress(psutil.NoSuchProcess):
                if process.is_running() and process.status() != psutil.STATUS_ZOMBIE:
                    alive.append(process)
        return alive


@pytest.fixture
def start_owner():
    owners = []

    def start(code, *arguments):
        owners.append(Owner(code, *arguments))
        return owners[-1]

    yield start
    for owner in owners:
        with owner.process:
            owner.process.kill()
