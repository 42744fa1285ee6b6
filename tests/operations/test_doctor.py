from server.doctor import examine


async def faults(stack, **changes):
    findings = await examine(stack.settings.model_copy(update=changes))
    return {finding.check: finding.detail for finding in findings if finding.state == "failed"}


async def test_it_names_what_is_wrong_and_mends_nothing(own_stack, tmp_path):
    stack = await own_stack(serve=False)
    await stack.sql("ALTER PUBLICATION zero_publication DROP TABLE pipelines")
    finished = await stack.command("doctor", data_dir=tmp_path)
    failed = [line for line in finished.out.splitlines() if line.startswith("failed")]
    advice = ["pipelines is not published", "SLUICEWAY_SECRET_KEY", "SLUICEWAY_BLOB_URL", "sluiceway worker"]
    assert finished.status == 1
    assert all(text in line for text, line in zip(advice, failed, strict=True))
    assert not [path for path in tmp_path.rglob("*") if path.is_file()]


async def test_a_database_that_is_not_migrated_is_told_to_be(stack, servers):
    async with servers.database(migrated=False) as url:
        assert "sluiceway migrate" in (await faults(stack, database_url=url))["schema"]


async def test_a_database_that_is_only_migrated_has_no_fault(stack, servers):
    async with servers.database() as url:
        assert set(await faults(stack, database_url=url)) <= {"workers"}


async def test_a_database_that_does_not_exist_is_told_to_be_created(stack, servers):
    assert "createdb" in (await faults(stack, database_url=servers.url_of("absent")))["database"]


async def test_servers_that_are_away_fail_their_own_checks_alone(stack, tmp_path):
    found = await faults(
        stack, database_url=f"postgresql://admin:hunter2@/db?host={tmp_path}", redis_url=f"unix://{tmp_path}/no"
    )
    assert list(found) == ["database", "redis"]
    assert "hunter2" not in str(found)


async def test_a_direct_url_of_another_database_is_noticed(stack, servers):
    assert (
        "SLUICEWAY_DIRECT_DATABASE_URL"
        in (await faults(stack, direct_database_url=servers.postgres.url))["notifications"]
    )
