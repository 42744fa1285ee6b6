"""A whole installation in one file. It needs no `pg_dump`, and any later Sluiceway or Postgres can take it in."""
