import asyncio
from contextlib import suppress
from functools import partial
from itertools import count
from uuid import uuid4

import asyncpg
import pytest
from sqlalchemy import func, select

from models import User
from sluiceway.infra.db.database import is_outage
from sluiceway.infra.db.sql import Sql
from sluiceway.infra.services import open_services
from tests.support.waiting import eventually

ADD_USER = Sql("INSERT INTO users (id, email) VALUES (gen_random_uuid(), :email)")
COUNT_USERS = Sql("SELECT count(*) FROM users WHERE email = ANY(:emails)")
BACKEND = Sql("SELECT pg_backend_pid()")
HAS_NO_WRITES = Sql("SELECT txid_current_if_assigned() IS NULL")
WAIT_OF = Sql("SELECT coalesce(wait_event, '') FROM pg_stat_activity WHERE pid = :pid")


@pytest.fixture
def emails():
    return [f"{uuid4().hex}@example.com" for _ in range(2)]


async def stored(stack, emails):
    return await stack.services.read(lambda tx: tx.db.value(COUNT_USERS, {"emails": emails}))


@pytest.mark.parametrize("fails", [False, True])
async def test_built_and_written_statements_see_each_other_and_land_together(stack, emails, fails):
    async def rule(tx):
        await tx.db.run(ADD_USER, {"email": emails[0]})
        assert await tx.session.scalar(select(func.count()).where(User.email.in_(emails))) == 1
        tx.session.add(User(email=emails[1]))
        assert await tx.db.value(COUNT_USERS, {"emails": emails}) == 2
        assert await stored(stack, emails) == 0
        if fails:
            raise LookupError

    with suppress(LookupError):
        await stack.services.write(rule)
    assert await stored(stack, emails) == (0 if fails else 2)


async def test_a_rule_that_overlooks_a_failed_statement_does_not_pass_for_committed(stack, emails):
    async def rule(tx):
        for _ in range(2):
            with suppress(asyncpg.UniqueViolationError):
                await tx.db.run(ADD_USER, {"email": emails[0]})

    with pytest.raises(RuntimeError, match="rolled back"):
        await stack.services.write(rule)
    assert await stored(stack, emails) == 0


async def test_a_cancelled_rule_ends_its_statement_and_writes_nothing(stack, emails):
    backend = asyncio.Future()

    async def rule(tx):
        await tx.db.run(ADD_USER, {"email": emails[0]})
        backend.set_result(await tx.db.value(BACKEND, {}))
        await tx.db.run(Sql("SELECT pg_sleep(600)"), {})

    async def waits_for(event):
        return await stack.services.read(lambda tx: tx.db.value(WAIT_OF, {"pid": backend.result()})) == event

    writing = asyncio.create_task(stack.services.write(rule))
    await backend
    await eventually(lambda: waits_for("PgSleep"))
    writing.cancel()
    await asyncio.wait([writing])
    await eventually(lambda: waits_for(None))
    assert await stored(stack, emails) == 0


async def test_after_its_connection_is_lost_a_rule_does_not_go_on_outside_its_transaction(stack, emails):
    async def rule(tx):
        with suppress(Exception):
            await tx.session.execute(select(func.pg_terminate_backend(func.pg_backend_pid())))
        await tx.session.rollback()
        tx.session.add(User(email=emails[0]))

    with pytest.raises(Exception) as lost:
        await stack.services.write(rule)
    assert is_outage(lost.value)
    assert await stored(stack, emails) == 0


async def test_a_savepoint_takes_back_written_statements_and_their_failure(stack, emails):
    async def rule(tx):
        await tx.db.run(ADD_USER, {"email": emails[0]})
        with pytest.raises(asyncpg.UniqueViolationError):
            async with tx.session.begin_nested():
                for email in reversed(emails):
                    await tx.db.run(ADD_USER, {"email": email})

    await stack.services.write(rule)
    assert (await stored(stack, emails[:1]), await stored(stack, emails[1:])) == (1, 0)


async def test_a_rule_that_reads_writes_no_change_to_a_row(stack, emails):
    async def rule(tx):
        user = await tx.session.scalar(select(User).where(User.email == emails[0]))
        user.email = emails[1]
        await tx.session.scalar(select(1))
        await tx.db.value(BACKEND, {})

    await stack.services.write(lambda tx: tx.db.run(ADD_USER, {"email": emails[0]}))
    await stack.services.read(rule)
    assert await stored(stack, emails[1:]) == 0


@pytest.mark.parametrize("ending", ["commits", "fails", "is cut off"])
@pytest.mark.parametrize("insists", [False, True])
async def test_wherever_a_rule_is_cancelled_its_connection_comes_back_clean(stack, ending, insists):
    async def rule(tx, emails):
        await tx.db.run(ADD_USER, {"email": emails[0]})
        tx.session.add(User(email=emails[1]))
        await tx.session.flush()
        if ending == "is cut off":
            await tx.db.run(Sql("SELECT pg_terminate_backend(pg_backend_pid())"), {})
        if ending == "fails":
            raise LookupError

    async with open_services(stack.settings) as services:
        for waits in count():
            emails = [f"{uuid4().hex}@example.com" for _ in range(2)]
            await services.read(lambda tx: tx.db.value(BACKEND, {}))
            writing = Cancelling(services.write(rule, emails), waits, insists)
            await asyncio.gather(writing, return_exceptions=True)
            assert services.pool.in_use == 0
            assert await services.read(lambda tx: tx.db.value(HAS_NO_WRITES, {}))
            assert await stored(stack, emails) in ((0, 2) if ending == "commits" else (0,))
            if not writing.has_cancelled:
                break


class Cancelling:
    """Awaits the work, and cancels it after so many of its waits. If it insists, at each later one too."""

    def __init__(self, work, waits, insists):
        self._work, self._waits, self._insists = work, waits, insists
        self.has_cancelled = False

    def __await__(self):
        resume = partial(self._work.send, None)
        for done in count():
            try:
                future = resume()
            except StopIteration as end:
                return end.value
            if done == self._waits or (self.has_cancelled and self._insists):
                self.has_cancelled = asyncio.current_task().cancel()
            try:
                yield future
                resume = partial(self._work.send, None)
            except BaseException as error:
                resume = partial(self._work.throw, error)


@pytest.mark.parametrize("how", ["read", "write"])
@pytest.mark.parametrize("is_first", [True, False])
async def test_a_statement_that_asks_for_an_index_gets_it_and_later_rules_are_planned_as_usual(stack, how, is_first):
    explain = "EXPLAIN SELECT * FROM users WHERE id >= '00000000-0000-0000-0000-000000000000'"

    async def plan(tx, by_index):
        if not is_first:
            await tx.db.run(BACKEND, {})
        return " ".join(await tx.db.column(Sql(explain, by_index=by_index), {}))

    call = getattr(stack.services, how)
    assert "Index Scan" in await call(plan, True)
    assert "Seq Scan" in await call(plan, False)
