import pytest

from models.publication import PUBLISHED_COLUMNS
from sluiceway.infra import publication
from sluiceway.infra.migrations import migrate, run_alone
from tests.alembic.rows import add_run
from tests.support.processes import command
from tests.support.servers import sql

CHANGES = """
    SELECT data FROM pg_logical_slot_get_binary_changes(
        'reader', NULL, NULL, 'proto_version', '1', 'publication_names', 'zero_publication'
    )
"""


async def mismatches(url):
    return (await run_alone(url, publication.verify)).mismatches


async def test_a_pgoutput_slot_gives_pipelines_and_runs_whole_and_nothing_else(migrated):
    await sql(migrated, "SELECT pg_create_logical_replication_slot('reader', 'pgoutput')")
    try:
        await add_run(migrated)
        await sql(migrated, "UPDATE pipeline_runs SET status = 'running'")
        messages = [row["data"] for row in await sql(migrated, CHANGES)]
    finally:
        await sql(migrated, "SELECT pg_drop_replication_slot('reader')")

    def of_kind(letter):
        return [message for message in messages if message.startswith(letter)]

    # A relation message is "R", an id of four bytes, the schema, the table, and then its columns.
    relations = {message[5:].split(b"\0")[1].decode(): message for message in of_kind(b"R")}
    assert relations.keys() == {"pipelines", "pipeline_runs"}
    for table, columns in PUBLISHED_COLUMNS.items():
        assert all(f"{column}\0".encode() in relations[table] for column in columns)
    assert len(of_kind(b"I")) == 2
    assert b"Handbook" in b"".join(of_kind(b"I"))
    assert b"running" in of_kind(b"U")[0]


@pytest.mark.parametrize(
    ("change", "named"),
    [
        ("DROP PUBLICATION zero_publication", "does not exist"),
        ("ALTER PUBLICATION zero_publication DROP TABLE pipeline_runs", "pipeline_runs is not published"),
        ("ALTER PUBLICATION zero_publication ADD TABLE tokens", "tokens is published"),
        ("ALTER PUBLICATION zero_publication SET TABLE pipelines (id, name), pipeline_runs", "without: config, "),
        ("ALTER PUBLICATION zero_publication SET TABLE pipelines WHERE (enabled), pipeline_runs", "only where enabled"),
        ("ALTER PUBLICATION zero_publication SET (publish = 'insert, update')", "delete, truncate"),
        ("DROP PUBLICATION zero_publication; CREATE PUBLICATION zero_publication FOR ALL TABLES", "every table"),
    ],
)
async def test_a_mismatch_is_named_and_its_repair_mends_it(migrated, change, named):
    assert await mismatches(migrated) == []
    for statement in change.split(";"):
        await sql(migrated, statement)

    verdict = await run_alone(migrated, publication.verify)
    assert [named in mismatch for mismatch in verdict.mismatches] == [True]

    for statement in verdict.repair:
        await sql(migrated, statement)
    assert await mismatches(migrated) == []


async def test_a_publication_that_is_already_there_gains_the_tables(empty):
    await sql(empty, "CREATE PUBLICATION zero_publication")
    await migrate(empty)
    assert await mismatches(empty) == []


async def test_a_role_that_may_not_publish_migrates_and_is_given_the_sql(empty, tmp_path):
    await sql(empty, "CREATE ROLE modest LOGIN")
    await sql(empty, "GRANT CREATE ON SCHEMA public TO modest")
    modest = empty.replace("//sluiceway@", "//modest@")
    env = {"SLUICEWAY_DATABASE_URL": modest, "SLUICEWAY_DATA_DIR": str(tmp_path)}
    assert await migrate(modest)

    failed = await command("publication", "--verify", env=env)
    assert failed.status == 1
    assert "zero_publication does not exist" in failed.err

    await sql(empty, failed.out)
    assert (await command("publication", "--verify", env=env)).status == 0
