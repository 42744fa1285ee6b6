"""The Postgres and Redis that Sluiceway runs for itself: found or installed, started, watched and stopped."""
