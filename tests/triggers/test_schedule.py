"""The scheduler is told the time, on an installation where no worker runs one of its own."""

import asyncio
from datetime import UTC, datetime, timedelta
from uuid import UUID

import pytest
from sqlalchemy import select

from models import Pipeline
from sluiceway.triggers import schedule
from sluiceway.triggers.skipped_slots import trim_skipped_slots
from tests.support.stack import open_stack
from tests.support.statements import statements_of
from tests.support.waiting import eventually

UPDATE = """mutation ($id: ID!, $input: UpdatePipelineInput!) {
    updatePipeline(id: $id, input: $input) { nextScheduledAt editRevision }
}"""
READ = """query ($id: ID!) { pipeline(id: $id) {
    nextScheduledAt editRevision updatedAt
    runs { items { id trigger status inputs } }
    skippedSlots { items { at lastAt count reason } }
} }"""
CANCEL = "mutation ($id: ID!) { cancelRun(id: $id) { status } }"

at = datetime.fromisoformat
MONDAY = at("2027-06-07T08:00Z")
MINUTE = timedelta(minutes=1)


@pytest.fixture(scope="module")
async def workerless(servers):
    async with open_stack(servers) as stack:
        yield stack


@pytest.fixture
async def stack(workerless):
    yield workerless
    await workerless.sql("UPDATE pipelines SET enabled = false")


@pytest.fixture
def scheduled(stack, api):
    async def scheduled(cron, due=MONDAY, timezone="UTC"):
        pipeline = await api.pipeline(scheduleCron=cron, scheduleTimezone=timezone)
        await stack.sql("UPDATE pipelines SET next_scheduled_at = $2 WHERE id = $1", pipeline.id, due)
        return pipeline.id

    return scheduled


async def tick(stack, now):
    while await stack.services.write(schedule.start_due_runs, now):
        pass


async def runs(api, id):
    return (await api(READ, id=id)).runs.items


async def next_time(api, id):
    moment = (await api(READ, id=id)).nextScheduledAt
    return moment and at(moment)


async def skipped(api, id):
    items = (await api(READ, id=id)).skippedSlots.items
    return [(item.reason, at(item.at), at(item.lastAt), item["count"]) for item in items]


async def end_runs(api, id):
    pending = [run for run in await runs(api, id) if run.status == "PENDING"]
    for run in pending:
        await api(CANCEL, id=run.id)
    return len(pending)


async def copy(stack, id, times):
    await stack.sql(
        """INSERT INTO pipelines
        SELECT (jsonb_populate_record(pipelines, jsonb_build_object('id', gen_random_uuid()))).*
        FROM pipelines, generate_series(1, $2) WHERE id = $1""",
        id,
        times,
    )


async def statements_of_a_tick(stack, now):
    with statements_of(stack.services) as sent:
        await tick(stack, now)
    return len(sent)


async def test_a_slot_starts_one_run_and_is_no_edit(stack, api, scheduled):
    id = await scheduled("0 8 * * *")
    before = await api(READ, id=id)
    await tick(stack, MONDAY - timedelta(microseconds=1))
    assert await runs(api, id) == []

    await tick(stack, MONDAY)
    after = await api(READ, id=id)
    assert [(run.trigger, run.status) for run in after.runs.items] == [("SCHEDULED", "PENDING")]
    assert at(after.nextScheduledAt) == MONDAY + timedelta(days=1)
    assert (after.editRevision, after.updatedAt, after.skippedSlots.items) == (
        before.editRevision,
        before.updatedAt,
        [],
    )


async def test_the_preview_is_what_the_scheduler_does(stack, api, scheduled):
    query = '{ schedulePreview(cron: "1 2 * * *", timezone: "Europe/Berlin", after: "2027-03-27T00:00Z", count: 3) }'
    first, *later = map(at, await api(query))
    assert later == [at("2027-03-28T03:00+02:00"), at("2027-03-29T02:01+02:00")]
    id = await scheduled("1 2 * * *", first, "Europe/Berlin")
    for slot in later:
        await tick(stack, await next_time(api, id))
        assert await next_time(api, id) == slot


async def test_a_repeated_hour_gives_one_run_even_where_the_next_time_was_lost(stack, api, scheduled):
    id = await scheduled("30 1 * * *", at("2027-10-30T01:30+01:00"), "Europe/London")
    started = []
    for day in ("2027-10-30", "2027-10-31", "2027-11-01"):
        for time in ("00:30", "01:00", "01:30"):
            if (day, time) == ("2027-10-31", "01:00"):
                await stack.sql("UPDATE pipelines SET next_scheduled_at = NULL WHERE id = $1", id)
            await tick(stack, at(f"{day}T{time}Z"))
            started += [f"{day} {time}"] * await end_runs(api, id)
    assert started == ["2027-10-30 00:30", "2027-10-31 00:30", "2027-11-01 01:30"]


async def test_two_schedulers_start_each_slot_once(stack, api, scheduled):
    id = await scheduled("* * * * *")
    for minute in range(5):
        await asyncio.gather(*(tick(stack, MONDAY + minute * MINUTE) for _ in range(2)))
        await end_runs(api, id)
    assert (len(await runs(api, id)), await skipped(api, id)) == (5, [])


async def test_a_tick_at_the_moment_a_weekly_run_ends_leaves_the_next_week_alone(stack, api, scheduled):
    id = await scheduled("0 8 * * MON")
    await tick(stack, MONDAY)
    await asyncio.gather(end_runs(api, id), tick(stack, MONDAY + MINUTE))
    await tick(stack, MONDAY + MINUTE)
    assert (len(await runs(api, id)), await next_time(api, id)) == (1, MONDAY + timedelta(days=7))


async def test_a_schedule_saved_and_switched_many_times_fires_once_on_the_current_version(stack, api):
    id = (await api.pipeline(scheduleCron="@hourly")).id
    edits = [{"scheduleCron": "@daily", "config": {"maxPages": pages}} for pages in (1, 2, 3)]
    for edit in (*edits, {"enabled": False}, {"enabled": True}):
        saved = await api(UPDATE, id=id, input=edit)
    slot = at(saved.nextScheduledAt)
    for _ in range(2):
        await tick(stack, slot)
        await end_runs(api, id)
    assert [run.inputs.config.maxPages for run in await runs(api, id)] == [3]

    assert (await api(UPDATE, id=id, input={"enabled": False})).nextScheduledAt is None
    await tick(stack, slot + timedelta(days=3))
    assert (len(await runs(api, id)), await next_time(api, id)) == (1, None)


async def test_each_slot_during_long_runs_has_a_run_or_is_shown_as_skipped(stack, api, scheduled):
    id = await scheduled("* * * * *")
    for seconds in range(0, 330, 30):
        if seconds == 150:
            await end_runs(api, id)
        await tick(stack, MONDAY + timedelta(seconds=seconds))
    assert len(await runs(api, id)) == 2
    assert await skipped(api, id) == [
        ("RUN_IN_FLIGHT", MONDAY + 4 * MINUTE, MONDAY + 5 * MINUTE, 2),
        ("RUN_IN_FLIGHT", MONDAY + 1 * MINUTE, MONDAY + 2 * MINUTE, 2),
    ]


async def test_after_downtime_one_run_stands_for_the_missed_slots(stack, api, scheduled):
    idle, busy = await scheduled("*/10 * * * *"), await scheduled("*/10 * * * *")
    await api.submit(busy)
    await tick(stack, MONDAY + 65 * MINUTE)

    downtime = ("DOWNTIME", MONDAY, MONDAY + 50 * MINUTE, 6)
    assert (len(await runs(api, idle)), await skipped(api, idle)) == (1, [downtime])
    assert await next_time(api, idle) == MONDAY + 70 * MINUTE
    assert await skipped(api, busy) == [("RUN_IN_FLIGHT", MONDAY + 60 * MINUTE, MONDAY + 60 * MINUTE, 1), downtime]


async def test_a_next_time_that_is_missing_or_has_no_schedule_is_repaired_without_a_run(stack, api, scheduled):
    unplanned, manual = await scheduled("@daily", due=None), await scheduled(None)
    await tick(stack, MONDAY)
    assert [await next_time(api, id) for id in (unplanned, manual)] == [at("2027-06-08T00:00Z"), None]
    assert [await runs(api, id) for id in (unplanned, manual)] == [[], []]


@pytest.mark.parametrize(
    ("damage", "repair"),
    [
        ("schedule_cron = 'whenever'", "schedule_cron = '0 8 * * *'"),
        ("schedule_timezone = 'Atlantis'", "schedule_timezone = 'UTC'"),
        ("config = '[]'", "config = '{}'"),
    ],
)
async def test_a_broken_pipeline_stops_no_other_and_is_tried_again_later(stack, api, scheduled, damage, repair):
    first, broken, last = [await scheduled("0 8 * * *") for _ in range(3)]
    await stack.sql(f"UPDATE pipelines SET {damage} WHERE id = $1", broken)
    await tick(stack, MONDAY)
    assert [len(await runs(api, id)) for id in (first, broken, last)] == [1, 0, 1]
    assert len(await stack.sql("SELECT FROM events WHERE workspace_id = $1", api.workspace_id)) == 2
    assert await statements_of_a_tick(stack, MONDAY + timedelta(seconds=1)) == 1
    await tick(stack, MONDAY + MINUTE)
    assert [(reason, since, count) for reason, since, _, count in await skipped(api, broken)] == [
        ("DOWNTIME", MONDAY, 1)
    ]

    await stack.sql(f"UPDATE pipelines SET {repair} WHERE id = $1", broken)
    await tick(stack, MONDAY + 2 * MINUTE)
    assert (len(await runs(api, broken)), await next_time(api, broken)) == (1, MONDAY + timedelta(days=1))


async def test_each_slot_of_a_pipeline_that_cannot_be_started_is_counted_once(stack, api, scheduled):
    id = await scheduled("*/2 * * * *")
    await stack.sql("UPDATE pipelines SET config = '[]' WHERE id = $1", id)
    for seconds in (1, 62, 123, 400):
        await tick(stack, MONDAY + timedelta(seconds=seconds))
    assert await skipped(api, id) == [("DOWNTIME", MONDAY, MONDAY + 6 * MINUTE, 4)]


async def test_a_scheduler_that_dies_before_its_commit_leaves_the_slot_due(stack, api, scheduled):
    id = await scheduled("0 8 * * *")

    async def dying(tx):
        await schedule.start_due_runs(tx, MONDAY)
        raise ConnectionError

    with pytest.raises(ConnectionError):
        await stack.services.write(dying)
    assert (await runs(api, id), await next_time(api, id)) == ([], MONDAY)


async def test_a_pipeline_that_is_being_edited_waits_and_one_that_is_being_saved_to_does_not(stack, api, scheduled):
    edited, saved_to = await scheduled("0 8 * * *"), await scheduled("0 8 * * *")

    async def tick_while_locked(tx):
        for id, read in ((edited, False), (saved_to, True)):
            row = select(Pipeline.id).where(Pipeline.id == UUID(id))
            await tx.session.execute(row.with_for_update(read=read, key_share=True))
        await tick(stack, MONDAY)

    await stack.services.write(tick_while_locked)
    assert [len(await runs(api, id)) for id in (edited, saved_to)] == [0, 1]
    await tick(stack, MONDAY)
    assert len(await runs(api, edited)) == 1


async def test_statements_do_not_grow_with_a_batch(stack, scheduled):
    id = await scheduled("* * * * *")
    for_one = [await statements_of_a_tick(stack, MONDAY + minute * MINUTE) for minute in (0, 1)]
    await copy(stack, id, 40)
    await stack.sql("UPDATE pipelines SET enabled = false WHERE id = $1", id)
    assert [await statements_of_a_tick(stack, MONDAY + minute * MINUTE) for minute in (2, 3)] == for_one


async def test_more_than_a_batch_is_started_by_asking_again(stack, api, scheduled):
    await copy(stack, await scheduled("@daily"), schedule.BATCH_SIZE)
    assert [await stack.services.write(schedule.start_due_runs, MONDAY) for _ in range(2)] == [True, False]
    started = await stack.sql("SELECT FROM pipeline_runs WHERE workspace_id = $1", api.workspace_id)
    assert len(started) == schedule.BATCH_SIZE + 1


async def test_old_skipped_slots_are_trimmed_in_batches(stack, api, scheduled):
    start = at("2001-01-01T00:00Z")
    id = await scheduled("* * * * *", start)
    for minutes in (10, 20, 30):
        await tick(stack, start + minutes * MINUTE)
        await end_runs(api, id)
    trimmed = [await stack.services.write(trim_skipped_slots, start + 25 * MINUTE, 1) for _ in range(3)]
    assert trimmed == [1, 1, 0]
    assert await skipped(api, id) == [("DOWNTIME", start + 21 * MINUTE, start + 29 * MINUTE, 9)]


async def test_a_worker_runs_a_pipeline_at_its_slot(own_stack, site):
    stack = await own_stack()
    api, _ = await asyncio.gather(stack.sign_in(), stack.start_worker())
    id = (await api.pipeline(site.pages(2), scheduleCron="@yearly")).id
    slot = datetime.now(UTC) + timedelta(seconds=0.3)
    await stack.sql("UPDATE pipelines SET next_scheduled_at = $2 WHERE id = $1", id, slot)

    [started] = await eventually(lambda: runs(api, id))
    run = await api.wait(started.id)
    assert (run.status, run.trigger, run.documentsIndexed) == ("SUCCEEDED", "SCHEDULED", 2)
    assert at(run.createdAt) >= slot
    assert await next_time(api, id) == datetime(slot.year + 1, 1, 1, tzinfo=UTC)
