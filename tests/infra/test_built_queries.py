import pytest
from sqlalchemy import Integer, bindparam, cast, literal, select
from sqlalchemy.dialects.postgresql import JSONB

from models import RunStatus
from models.runs import RUN_STATUS
from sluiceway.infra.db.sql import Built


def asking(numbers, metadata, status):
    return Built(
        select(
            bindparam("number", type_=Integer).in_(numbers),
            cast(metadata, JSONB),
            literal(status, RUN_STATUS).in_([RunStatus.FAILED, RunStatus.CANCELLED]),
        )
    )


async def test_queries_of_one_shape_each_keep_their_own_values(stack):
    queries = [
        asking([1, 2], {"a": 1}, RunStatus.FAILED),
        asking([3, 4, 5], {"b": "100%"}, RunStatus.PENDING),
        asking([], [], RunStatus.CANCELLED),
    ]

    async def answers(tx, number):
        return [tuple(row) for query in queries for row in await tx.db.rows(query, {"number": number})]

    assert await stack.services.read(answers, 2) == [
        (True, {"a": 1}, True),
        (False, {"b": "100%"}, False),
        (False, [], True),
    ]
    assert [found for found, *_ in await stack.services.read(answers, 5)] == [False, True, False]


def test_a_value_that_was_left_open_must_be_given():
    with pytest.raises(KeyError, match="number"):
        asking([1], {}, RunStatus.FAILED).arguments({})
