from collections.abc import Iterable
from datetime import datetime
from enum import StrEnum
from typing import Annotated, Any
from uuid import UUID, uuid4

import orjson
from sqlalchemy import DateTime, Enum, ForeignKey, MetaData, Text, func
from sqlalchemy.dialects.postgresql import ARRAY, JSONB
from sqlalchemy.orm import DeclarativeBase, MappedColumn, mapped_column

Json = dict[str, Any]
Id = Annotated[UUID, mapped_column(primary_key=True, default=uuid4, sort_order=-1)]
Timestamp = Annotated[datetime, mapped_column(server_default=func.clock_timestamp())]


class ExactJson(JSONB):
    def compare_values(self, x: object, y: object) -> bool:
        # To Python 1 equals true, so that correction would never be written.
        return x is y or orjson.dumps(x, default=str) == orjson.dumps(y, default=str)


class Base(DeclarativeBase):
    metadata = MetaData(
        naming_convention={
            "pk": "pk_%(table_name)s",
            "fk": "fk_%(table_name)s_%(column_0_name)s",
            "ix": "ix_%(table_name)s_%(column_0_N_name)s",
            "uq": "uq_%(table_name)s_%(column_0_N_name)s",
            "ck": "ck_%(table_name)s_%(constraint_name)s",
        }
    )
    type_annotation_map = {  # noqa: RUF012
        str: Text,
        datetime: DateTime(timezone=True),
        Json: ExactJson(none_as_null=True),
        list[Json]: JSONB,
        list[str]: ARRAY(Text),
    }


def native_enum(values: type[StrEnum], name: str) -> Enum:
    def stored(members: Iterable[StrEnum]) -> list[str]:
        return [member.value for member in members]

    return Enum(values, name=name, values_callable=stored)


def belongs_to(table: str, *, primary_key: bool = False, index: bool = False) -> MappedColumn[Any]:
    """A reference to a row that takes this one with it when it is deleted."""
    return mapped_column(ForeignKey(f"{table}.id", ondelete="CASCADE"), primary_key=primary_key, index=index)


def refers_to(table: str, *, index: bool = True) -> MappedColumn[Any]:
    """A reference to a row that this one outlives."""
    return mapped_column(ForeignKey(f"{table}.id", ondelete="SET NULL"), index=index)
