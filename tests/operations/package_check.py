"""`make test-package`: each way to install, in a clean environment outside the checkout, does the main job.

Its name keeps it out of `make test`. Versions are those of `uv.lock`, so a new release elsewhere cannot fail it.
"""

import asyncio
import os
import re
import sys
from pathlib import Path

import pytest

from tests.support.machine import open_machine

ROOT = Path(__file__).parents[2]
UV = ROOT / ".uv/bin/uv"
PYTHON = os.environ.get("PACKAGE_PYTHON") or sys.executable

pytestmark = pytest.mark.timeout(900)


async def run(*argv, folder):
    process = await asyncio.create_subprocess_exec(
        *map(str, argv), cwd=folder, stdout=asyncio.subprocess.PIPE, stderr=asyncio.subprocess.STDOUT
    )
    output, _ = await process.communicate()
    assert process.returncode == 0, output.decode()


async def from_wheel(folder, versions):
    await run(UV, "build", "--wheel", "--python", sys.executable, "--out-dir", folder, folder=ROOT)
    await run(UV, "venv", "--python", PYTHON, "env", folder=folder)
    [wheel] = folder.glob("*.whl")
    await run(UV, "pip", "install", "--python", "env", "--constraint", versions, wheel, folder=folder)


async def from_git(folder, versions):
    """What is committed, by plain pip."""
    await run(PYTHON, "-m", "venv", "env", folder=folder)
    pip = folder / "env/bin/pip"
    await run(pip, "install", "--no-compile", "--constraint", versions, f"git+{ROOT.as_uri()}", folder=folder)


@pytest.fixture(scope="module")
async def installs(tmp_path_factory):
    """Both at once, since one of them mostly waits."""
    versions = tmp_path_factory.mktemp("versions") / "constraints.txt"
    await run(UV, "export", "--frozen", "--no-dev", "--no-hashes", "--no-emit-project", "-o", versions, folder=ROOT)

    async def install(way):
        folder = tmp_path_factory.mktemp(way.__name__)
        await way(folder, versions)
        return str(folder / "env/bin/sluiceway")

    tasks = {way: asyncio.create_task(install(way)) for way in (from_wheel, from_git)}
    yield tasks
    await asyncio.wait(tasks.values())


@pytest.mark.parametrize("way", [from_wheel, from_git])
async def test_it_migrates_crawls_searches_and_serves_its_console(installs, way, site, monkeypatch):
    monkeypatch.delenv("PYTHONPATH", raising=False)
    async with open_machine(await installs[way]) as machine:
        up = await machine.up()
        site.page("/", "The lock keeper opens the gates at dawn.")
        assert (await machine.command("crawl", site.url(), "--json")).json.documentsIndexed == 1
        assert site.url() in (await machine.command("search", "gates")).out
        assert (await machine.command("doctor")).status == 0

        page = await (await machine.client().get("/")).text()
        assets = re.findall(r'"[./]*(assets/[^"]+)"', page)
        assert assets, page
        for asset in assets:
            assert (await machine.client().get(f"/{asset}")).status == 200
        assert await up.stop() == 0
        assert "Traceback" not in machine.log.read_text()
