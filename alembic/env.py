"""Runs for `sluiceway migrate`, which brings a connection, and for the `alembic` command, which does not."""

import asyncio

from alembic import context
from sqlalchemy import Connection

from models import Base
from sluiceway.infra.installation import database_url_of, located
from sluiceway.infra.migrations import run_alone
from sluiceway.infra.settings import load_settings


def run_migrations(connection: Connection) -> None:
    context.configure(connection, target_metadata=Base.metadata)
    context.run_migrations()


if given := context.config.attributes.get("connection"):
    run_migrations(given)
else:
    asyncio.run(run_alone(database_url_of(located(load_settings())), run_migrations))
