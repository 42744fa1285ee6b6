import pytest


@pytest.fixture
async def empty(servers):
    async with servers.database(migrated=False) as url:
        yield url


@pytest.fixture
async def migrated(servers):
    async with servers.database() as url:
        yield url
