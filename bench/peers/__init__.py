"""The peers, each in an environment of its own in the cache folder."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path
from typing import Any

from bench.setup import CACHE

SCRIPTS = Path(__file__).resolve().parent
_PACKAGES = {
    "crawl4ai": ["crawl4ai"],
    "dagster": [
        *("dagster", "dagster-webserver", "dagster-postgres>=0.29", "sqlalchemy<2.1"),
        *("psycopg2-binary>=2.9.9", "psycopg[binary]"),
    ],
    "prefect": ["prefect"],
    "fastembed": ["fastembed"],
    "lancedb": ["lancedb", "fastembed"],
    "scrapy": ["scrapy", "trafilatura", "resiliparse"],
    "strawberry": ["strawberry-graphql", "starlette", "python-multipart", "uvicorn[standard]"],
}


def python_of(peer: str) -> str:
    home = CACHE / peer
    python, installed = str(home / "bin/python"), home / ".installed"
    if not installed.exists():
        uv = shutil.which("uv", path=Path(__file__).parents[2] / ".uv/bin") or "uv"
        subprocess.run([uv, "venv", "-q", "--allow-existing", "--python", sys.executable, home], check=True)
        install = [uv, "pip", "install", "-q", "--compile-bytecode", "--python", python, *_PACKAGES[peer]]
        subprocess.run(install, check=True, cwd=home)
        installed.touch()
    return python


def of_search(peer: str, folder: Path) -> dict[str, Any]:
    return figures(peer, SCRIPTS.parent / "search_peers.py", peer, str(folder))


def environment() -> dict[str, str]:
    # A peer that starts a process for each run would otherwise compile its source each time.
    return {name: value for name, value in os.environ.items() if name != "PYTHONDONTWRITEBYTECODE"}


def figures(peer: str, script: Path, *arguments: str) -> dict[str, Any]:
    argv = [python_of(peer), script, *arguments]
    done = subprocess.run(argv, capture_output=True, text=True, cwd=CACHE / peer, env=environment())
    if done.returncode:
        raise RuntimeError(f"{script.name} failed:\n{done.stderr[-3000:]}")
    return json.loads(done.stdout.splitlines()[-1])
