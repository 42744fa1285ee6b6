import asyncio
from contextlib import suppress
from datetime import UTC, datetime
from decimal import Decimal, InvalidOperation
from typing import Annotated, Literal

from pydantic import BeforeValidator, StrictBool, ValidationInfo, field_validator

from sluiceway.nodes.fields import FieldName, as_text, contents, fold, members, read_field
from sluiceway.nodes.node import Document, Drop, Emit, Io, JsonModel, Node
from sluiceway.nodes.patterns import Pattern


def _scalar(value: object) -> object:
    if not isinstance(value, str | int | float):
        raise ValueError("must be a text, a number, true or false")
    return value


class FilterParams(JsonModel):
    field: FieldName
    """What to test: key, title, markdown, tags, wordCount or metadata.<key>."""
    operator: Literal["contains", "equals", "matches", "greaterThan", "lessThan"]
    """`contains` ignores letter case, `equals` is exact, and `matches` searches with an RE2 pattern."""
    value: Annotated[str | int | float | bool, BeforeValidator(_scalar)]
    """What to compare with. For `greaterThan` and `lessThan`, a number or an ISO 8601 date."""
    negate: StrictBool = False
    """Pass the documents that fail the test, and drop the others."""

    @field_validator("value")
    @classmethod
    def _suits_the_operator(cls, value: object, info: ValidationInfo) -> object:
        match info.data.get("operator"):
            case "matches":
                Pattern(as_text(value))
            case "contains" if value == "":
                raise ValueError("cannot be empty")
            case "greaterThan" | "lessThan" if _number(value) is None:
                if info.data.get("field") == "wordCount":
                    raise ValueError("must be a number")
                if _timestamp(value) is None:
                    raise ValueError("must be a number, or a date such as 2030-05-17")
        return value


class Filter(Node[FilterParams]):
    """Passes the documents that meet a test, and drops the rest."""

    Params = FilterParams

    def __init__(self, params: FilterParams) -> None:
        super().__init__(params)
        self._pattern = Pattern(as_text(params.value)) if params.operator == "matches" else None

    async def process(self, document: Document, io: Io) -> Emit | Drop:
        params = self.params
        met = await self._is_met(read_field(document, params.field))
        if met != params.negate:
            return Emit(document)
        return Drop(f"`{params.field} {params.operator} {as_text(params.value)[:100]}` is {as_text(met)}")

    async def _is_met(self, found: object) -> bool:
        if pattern := self._pattern:
            return await asyncio.to_thread(lambda: any(pattern.occurs_in(as_text(one)) for one in members(found)))
        if self.params.operator == "contains":
            return fold(self.params.value) in contents(found)
        return any(map(self._compares, members(found)))

    def _compares(self, found: object) -> bool:
        wanted = self.params.value
        if self.params.operator == "equals":
            both_numbers = {type(found), type(wanted)} <= {int, float}
            return found == wanted if both_numbers else as_text(found) == as_text(wanted)
        measure = _timestamp if _number(wanted) is None else _number
        left, right = measure(found), measure(wanted)
        if left is None or right is None:
            return False
        return left > right if self.params.operator == "greaterThan" else left < right


def _number(value: object) -> Decimal | None:
    # A float cannot tell two long ids apart.
    with suppress(InvalidOperation):
        if (number := Decimal(as_text(value))).is_finite():
            return number
    return None


def _timestamp(value: object) -> float | None:
    try:
        moment = datetime.fromisoformat(as_text(value))
    except ValueError:
        return None
    return moment.replace(tzinfo=moment.tzinfo or UTC).timestamp()
