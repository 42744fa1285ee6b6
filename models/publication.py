"""What sync engines may replicate. Each table is published with all of its columns."""

from collections.abc import Mapping

from models.base import Base
from models.pipelines import Pipeline
from models.runs import Run

PUBLICATION = "zero_publication"

PUBLISHED_COLUMNS: Mapping[str, frozenset[str]] = {
    name: frozenset(Base.metadata.tables[name].columns.keys()) for name in (Pipeline.__tablename__, Run.__tablename__)
}
