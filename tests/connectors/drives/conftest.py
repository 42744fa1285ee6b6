import asyncio
import os

import pytest

from server.local.finder import find_or_install
from server.local.on_demand import RCLONE
from tests.support.buckets import open_s3
from tests.support.providers import open_providers
from tests.support.stack import open_stack

# What a server's own environment may hold.
AMBIENT = {"AWS_ACCESS_KEY_ID": "SERVERS-OWN", "AWS_SECRET_ACCESS_KEY": "SERVERS-OWN", "RCLONE_S3_ENV_AUTH": "true"}


@pytest.fixture(scope="module")
def s3():
    with open_s3() as server:
        yield server


@pytest.fixture(scope="module")
async def providers(tmp_path_factory):
    """While it lasts, every rclone that is started reaches the stand-ins and loopback, and nothing else."""
    folder = tmp_path_factory.mktemp("providers")
    async with open_providers(folder, await asyncio.to_thread(find_or_install, RCLONE)) as providers:
        with pytest.MonkeyPatch.context() as patch:
            patch.setenv("PATH", str(folder), prepend=os.pathsep)
            for name, value in AMBIENT.items():
                patch.setenv(name, value)
            yield providers


@pytest.fixture(scope="module")
async def drives(servers, s3, providers):
    """An installation that allows the S3 server, also under a second name."""
    async with open_stack(servers, s3_endpoints=f"{s3.url}/,{s3.url.replace('127.0.0.1', 'localhost')}") as stack:
        stack.worker = await stack.start_worker()
        yield stack


@pytest.fixture
async def api(drives):
    return await drives.sign_in()
