import pytest

from sluiceway.errors import SetupError
from sluiceway.infra import installation
from sluiceway.infra.services import open_services
from sluiceway.infra.settings import Settings


async def join(stack, **changes):
    places = stack.settings.model_dump(include={"data_dir", "database_url", "redis_url"})
    async with open_services(Settings(_env_file=None, **places, **changes)) as services:
        await installation.join(services)


async def test_another_secret_key_or_blob_store_is_refused(stack, tmp_path):
    with pytest.raises(SetupError, match="SLUICEWAY_SECRET_KEY"):
        await join(stack, secret_key="another key, of thirty-two characters")
    with pytest.raises(SetupError, match="SLUICEWAY_BLOB_URL"):
        await join(stack, blob_url=tmp_path.as_uri())


async def test_the_same_key_and_store_are_accepted_however_they_are_given(stack):
    folder = stack.settings.data_dir
    await join(stack, secret_key=(folder / "secret-key").read_text().strip(), blob_url=(folder / "blobs").as_uri())


@pytest.mark.parametrize("name", ["serve", "worker"])
async def test_a_process_refuses_a_database_that_is_not_migrated(stack, servers, name):
    async with servers.database(migrated=False) as url:
        finished = await stack.command(name, database_url=url, port=0)
    [line] = finished.err.splitlines()
    assert finished.status == 1
    assert "sluiceway migrate" in line
