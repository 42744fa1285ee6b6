import asyncio
from contextlib import contextmanager
from unittest.mock import patch

from sqlalchemy import event

from sluiceway.infra.db.connection import Connection
from sluiceway.knowledge.search import indexes


def _is_upkeep():
    """The search indexes follow the change log by themselves, whatever a test is asking."""
    return asyncio.current_task().get_coro().cr_code.co_filename == indexes.__file__


@contextmanager
def statements_of(services):
    """A list that collects the SQL that is sent within the block, whether it was built or written by hand."""
    sent, rows, pool = [], Connection.rows, services.pool

    def record_built(connection, cursor, statement, *_):
        if not _is_upkeep():
            sent.append(statement)

    def record_written(connection, sql, values):
        if connection._pool is pool and not _is_upkeep():
            sent.append(sql.text)
        return rows(connection, sql, values)

    event.listen(pool.engine, "before_cursor_execute", record_built)
    try:
        with patch.object(Connection, "rows", record_written):
            yield sent
    finally:
        event.remove(pool.engine, "before_cursor_execute", record_built)
