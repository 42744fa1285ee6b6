import shutil

import pytest

from sluiceway.errors import SetupError
from sluiceway.infra import installation
from sluiceway.infra.services import open_services
from sluiceway.infra.settings import Settings
from tests.support.processes import command
from tests.support.servers import sql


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


async def test_a_line_end_is_no_part_of_a_key(stack):
    await join(stack, secret_key=(stack.settings.data_dir / "secret-key").read_text())


async def test_an_empty_key_file_is_refused_and_not_used_as_the_key(stack, tmp_path):
    (tmp_path / "secret-key").touch()
    finished = await stack.command("token", data_dir=tmp_path)
    assert (finished.status, f"{tmp_path}/secret-key has under 32 characters" in finished.err) == (1, True)


async def test_users_are_not_told_where_a_failing_store_is(own_stack):
    stack = await own_stack()
    api, store = await stack.sign_in(), stack.settings.data_dir / "blobs"
    shutil.rmtree(store)
    store.touch()
    finished = await command("upload", __file__, env=api.env)
    assert finished.err == "Error: The file store cannot be written. Try again later.\n"


async def test_up_does_not_migrate_a_direct_url_beside_its_own_database(machine, servers):
    async with servers.database(migrated=False) as url:
        machine.env["SLUICEWAY_DIRECT_DATABASE_URL"] = url
        assert "needs SLUICEWAY_DATABASE_URL" in (await machine.command("up", "--port", 0)).err
        assert not await sql(url, "SELECT FROM pg_tables WHERE schemaname = 'public'")
