"""Checks on what callers send. Each returns its faults by field, so that a refusal can name all of them at once."""

import math
import re
from collections.abc import Iterator, Mapping
from enum import Enum
from typing import Final

from pydantic import BaseModel, ConfigDict, ValidationError
from pydantic.alias_generators import to_camel

from sluiceway.errors import Invalid

Faults = dict[str, str]

MAX_NAME_LENGTH = 200
MAX_JSON_DEPTH = 32

_UNSTORABLE = re.compile("[\0\ud800-\udfff]")


class Keep(Enum):
    KEEP = "keep"


# In an update: leave the field as it is. None clears it.
KEEP: Final = Keep.KEEP


class JsonModel(BaseModel):
    """The shape of a JSON value that users write: camelCase keys, and no unknown ones."""

    model_config = ConfigDict(alias_generator=to_camel, extra="forbid", frozen=True, use_attribute_docstrings=True)


def refuse(faults: Mapping[str, str]) -> None:
    if faults:
        raise Invalid(faults)


def storable(text: str) -> str:
    """The text without the characters that Postgres refuses."""
    return _UNSTORABLE.sub("", text)


def name_faults(field: str, name: str | None) -> Faults:
    if name is None or not name.strip():
        return {field: "cannot be empty"}
    if len(name) > MAX_NAME_LENGTH:
        return {field: f"has {len(name)} characters; the most is {MAX_NAME_LENGTH}"}
    return storage_faults(field, name)


def storage_faults(field: str, value: object) -> Faults:
    """What JSON or Postgres cannot hold, anywhere in the value."""
    return dict(_storage_faults(field, value, MAX_JSON_DEPTH))


def _storage_faults(path: str, value: object, depth_left: int) -> Iterator[tuple[str, str]]:
    if depth_left < 0:
        yield path, f"is nested more than {MAX_JSON_DEPTH} levels deep"
    elif isinstance(value, str) and _UNSTORABLE.search(value):
        yield path, "contains a NUL or half of a surrogate pair, which cannot be stored"
    elif isinstance(value, float) and not math.isfinite(value):
        yield path, "must be a finite number"
    elif isinstance(value, int) and not -(2**63) <= value < 2**63:
        yield path, "is too large a number"
    elif isinstance(value, Mapping):
        for key, member in value.items():
            yield from _storage_faults(path, key, depth_left)
            yield from _storage_faults(f"{path}.{storable(key)}", member, depth_left - 1)
    elif isinstance(value, list):
        for index, member in enumerate(value):
            yield from _storage_faults(f"{path}.{index}", member, depth_left - 1)


def model_faults(field: str, model: type[BaseModel], value: object, *, partial: bool = False) -> Faults:
    """Where the value departs from the model. A partial value may lack required keys. No message repeats the value."""
    if not isinstance(value, Mapping):
        return {field: "must be a JSON object"}
    if faults := storage_faults(field, value):
        return faults
    try:
        model.model_validate(value)
    except ValidationError as error:
        for fault in error.errors():
            if not (partial and fault["type"] == "missing"):
                faults[".".join([field, *map(str, fault["loc"])])] = _wording(model, fault["type"], fault["msg"])
    return faults


def _wording(model: type[BaseModel], kind: str, message: str) -> str:
    if kind == "missing":
        return "is required"
    if kind == "extra_forbidden":
        known = ", ".join(field.alias or name for name, field in model.model_fields.items())
        return f"is not a known key; the keys are {known}" if known else "is not a known key; none are taken"
    return message.removeprefix("Value error, ").removeprefix("Input ")
