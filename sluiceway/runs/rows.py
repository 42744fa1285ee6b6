"""Runs from SQL that is written by hand. Each run takes a few statements, so there every round trip counts."""

from models import Run
from sluiceway.infra.sql import Columns

RUN = Columns(Run)
