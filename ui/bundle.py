"""Builds `ui/` into `server/static/` unless that is current. It runs before anything is installed: no dependencies."""

import fcntl
import hashlib
import shutil
import subprocess
import sys
from collections.abc import Iterable
from pathlib import Path

UI = Path(__file__).resolve().parent
BUNDLE = UI.parent / "server" / "static"

_NPM_SECONDS = 600


class BuildFailure(Exception):
    def __init__(self, cause: str) -> None:
        super().__init__(f"The console and GraphiQL were not built. The API works without them. {cause}")


def build() -> None:
    # Two installs at once would trample each other's node_modules.
    with Path(__file__).open() as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        sources = _fingerprint([*UI.glob("*.js"), *UI.glob("*.json"), *UI.glob("*.html"), *UI.glob("src/**/*.*")])
        if _is_made_from(BUNDLE, sources):
            return
        install_packages()
        _npm("run", "build")
        _mark(UI / "dist", sources)
        shutil.rmtree(BUNDLE, ignore_errors=True)
        shutil.move(UI / "dist", BUNDLE)


def install_packages() -> None:
    packages = _fingerprint([UI / "package-lock.json"])
    if not _is_made_from(UI / "node_modules", packages):
        _npm("ci", "--include=dev", "--ignore-scripts", "--no-audit", "--no-fund", "--fetch-retries=1")
        _mark(UI / "node_modules", packages)


def _npm(*arguments: str) -> None:
    npm = shutil.which("npm")
    if npm is None:
        raise BuildFailure("They need npm, with Node.js 20.19 or newer.")
    step = f"npm {' '.join(arguments[:2])}"
    print(f"Building the console and GraphiQL: {step}", file=sys.stderr)
    try:
        done = subprocess.run([npm, *arguments], cwd=UI, capture_output=True, text=True, timeout=_NPM_SECONDS)
    except (OSError, subprocess.TimeoutExpired) as error:
        raise BuildFailure(f"`{step}` did not finish: {error}") from None
    if done.returncode:
        raise BuildFailure(f"`{step}` failed:\n{(done.stdout + done.stderr).strip()[-3000:]}")


def _fingerprint(files: Iterable[Path]) -> str:
    digest = hashlib.sha256()
    for file in sorted(files):
        if file.is_file() and file.name != "generated.ts":
            digest.update(f"{file.relative_to(UI)}\0".encode() + file.read_bytes())
    return digest.hexdigest()


def _is_made_from(folder: Path, fingerprint: str) -> bool:
    mark = folder / ".made-from"
    return mark.is_file() and mark.read_text() == fingerprint


def _mark(folder: Path, fingerprint: str) -> None:
    (folder / ".made-from").write_text(fingerprint)


if __name__ == "__main__":
    try:
        build()
        if "--packages" in sys.argv:
            install_packages()
    except BuildFailure as failure:
        sys.exit(str(failure))
