"""Runs from SQL that is written by hand. Each run takes a few statements, so there every round trip counts."""

from typing import Any

from sqlalchemy import ColumnClause, select, text
from sqlalchemy.sql.selectable import ExecutableReturnsRows

from models import Run

_COLUMNS = [column for column in Run.__table__.columns if column.name != "inputs"]
RUN_COLUMNS = ", ".join(f"run.{column.name}" for column in _COLUMNS)


def returning_runs(sql: str, *extra: ColumnClause[Any]) -> ExecutableReturnsRows:
    """The statement must return RUN_COLUMNS, then the extra ones. Its rows start with a Run."""
    return (
        select(Run, *extra)
        .from_statement(text(sql).columns(*_COLUMNS, *extra))
        .execution_options(populate_existing=True)
    )
