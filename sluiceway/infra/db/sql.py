"""Statements that go straight to asyncpg, and the rows of a table as they come back from one."""

from collections.abc import Collection, Mapping, Sequence
from functools import lru_cache
from typing import Any, Generic, TypeVar

from sqlalchemy import Enum, Select, select, text
from sqlalchemy.dialects.postgresql import asyncpg
from sqlalchemy.util import LRUCache

from models import Base
from sluiceway.infra.db.database import to_json

Model = TypeVar("Model", bound=Base)
Values = Mapping[str, object]
Query = Select[*tuple[Any, ...]]

_DIALECT = asyncpg.dialect(json_serializer=to_json)  # type: ignore[no-untyped-call]
# By a query's shape, whatever its values.
_COMPILED: LRUCache[Any, Any] = LRUCache(500)


class Sql:
    """Its parameters are written `:name`. Their values go to asyncpg as they are, so JSON is passed as text.

    Give `by_index` to one that finds rows by key in a table that a run fills: see `Connection.prefer_indexes`.
    """

    def __init__(self, statement: str, *, by_index: bool = False) -> None:
        self.by_index = by_index
        compiled = text(statement).compile(dialect=_DIALECT)
        self.text = compiled.string
        self._names = compiled.positiontup or []

    def arguments(self, values: Values) -> list[object]:
        return [values[name] for name in self._names]


class Built(Sql):
    """A query that was built from parts. It keeps the values that it was built with, and takes those left open.

    Running it through SQLAlchemy would take longer than Postgres does. This leans on SQLAlchemy's inner workings.
    """

    def __init__(self, query: Query) -> None:
        compiled: Any
        compiled, own, *_ = query._compile_w_cache(_DIALECT, compiled_cache=_COMPILED, column_keys=[])
        expanded = compiled.construct_expanded_state(compiled.construct_params(extracted_parameters=own, _check=False))
        encoders = compiled._bind_processors | expanded.processors
        self.by_index = False
        self.text = expanded.statement
        self._names = expanded.positiontup
        self._own = {
            name: encoders[name](value) if name in encoders else value
            for name, value in expanded.parameters.items()
            if not (name in compiled.binds and compiled.binds[name].required)
        }

    def arguments(self, values: Values) -> list[object]:
        return super().arguments({**self._own, **values})


class Columns(Generic[Model]):
    """A model's columns, but for the deferred ones. With `only`, just those, provided that all are among them."""

    def __init__(self, model: type[Model], only: Collection[str] = ()) -> None:
        self._model = model
        self.by_key = {each.key: each.columns[0] for each in model.__mapper__.column_attrs if not each.deferred}
        if only and self.by_key.keys() >= set(only):
            self.by_key = {key: column for key, column in self.by_key.items() if key in only}
        types = {key: column.type for key, column in self.by_key.items()}
        self._enums = {
            key: {member.value: member for member in type.enum_class}
            for key, type in types.items()
            if isinstance(type, Enum) and type.enum_class
        }

    def __len__(self) -> int:
        return len(self.by_key)

    def of(self, alias: str) -> str:
        return ", ".join(f"{alias}.{column.name}" for column in self.by_key.values())

    def select(self) -> Query:
        return select(*(column.label(key) for key, column in self.by_key.items()))

    def read(self, row: Sequence[Any]) -> Model:
        """From a row that starts with them. The instance is read-only, since tracking changes is slow."""
        instance = object.__new__(self._model)
        values = vars(instance)
        values.update(zip(self.by_key, row, strict=False))
        for key, members in self._enums.items():
            values[key] = values[key] and members[values[key]]
        return instance


columns_of = lru_cache(maxsize=256)(Columns)
