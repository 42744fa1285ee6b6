import asyncio
import os
import sys
from pathlib import Path

import asyncpg
import pytest
from alembic import command as alembic

from sluiceway.errors import SetupError
from sluiceway.infra.migrations import HEAD, alembic_config, migrate, run_alone
from tests.alembic.rows import add_run
from tests.support.processes import command
from tests.support.servers import sql

OBJECTS = """
    SELECT relname::text AS name, oid FROM pg_class WHERE relnamespace = 'public'::regnamespace
    UNION SELECT typname, oid FROM pg_type WHERE typnamespace = 'public'::regnamespace AND typtype = 'e'
    UNION SELECT proname, oid FROM pg_proc WHERE pronamespace = 'public'::regnamespace
    UNION SELECT pubname, oid FROM pg_publication
"""


async def objects(url):
    return {row["name"]: row["oid"] for row in await sql(url, OBJECTS)}


async def test_head_names_the_newest_migration(empty):
    await migrate(empty)
    assert await sql(empty, "SELECT FROM alembic_version WHERE version_num = $1", HEAD)


async def test_it_goes_up_down_and_up_again(empty):
    await migrate(empty)
    first = await objects(empty)
    assert {"pipelines", "pipeline_run_status", "zero_publication"} <= first.keys()

    await run_alone(empty, lambda connection: alembic.downgrade(alembic_config(connection), "base"))
    assert (await objects(empty)).keys() == {"alembic_version", "alembic_version_pkc"}

    await migrate(empty)
    assert (await objects(empty)).keys() == first.keys()


async def test_migrating_twice_changes_nothing(empty):
    assert await migrate(empty)
    before = await objects(empty)
    assert not await migrate(empty)
    assert await objects(empty) == before


async def test_of_migrations_that_start_together_one_does_the_work(empty):
    assert sorted(await asyncio.gather(*(migrate(empty) for _ in range(3)))) == [False, False, True]


async def test_the_command_needs_only_a_database(empty, tmp_path):
    env = {"SLUICEWAY_DATABASE_URL": empty, "SLUICEWAY_DATA_DIR": str(tmp_path)}
    done = await command("migrate", env=env)
    assert done.status == 0, done.err
    assert "pipelines" in await objects(empty)


async def test_alembic_finds_no_drift_from_the_models(migrated):
    check = await asyncio.create_subprocess_exec(
        Path(sys.executable).with_name("alembic"),
        "check",
        cwd=Path(__file__).parents[2],
        env=os.environ | {"SLUICEWAY_DATABASE_URL": migrated},
    )
    assert await check.wait() == 0


async def test_a_newer_schema_is_left_alone(migrated):
    await sql(migrated, "UPDATE alembic_version SET version_num = '9999'")
    with pytest.raises(SetupError, match="version 9999"):
        await migrate(migrated)


@pytest.mark.parametrize("status", ["succeeded", "failed", "cancelled"])
async def test_a_finished_run_can_be_deleted_but_never_changed(migrated, status):
    await add_run(migrated)
    await sql(migrated, "UPDATE pipeline_runs SET status = $1", status)
    with pytest.raises(asyncpg.IntegrityConstraintViolationError, match="has finished"):
        await sql(migrated, "UPDATE pipeline_runs SET documents_indexed = 1")
    assert len(await sql(migrated, "DELETE FROM pipeline_runs RETURNING id")) == 1
