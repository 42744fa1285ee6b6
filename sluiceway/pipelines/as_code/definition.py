"""The shape of a definition. Faults are keyed by their path in it."""

from collections.abc import Iterator, Mapping
from typing import Annotated, Any

from pydantic import BeforeValidator, Field, StrictInt, model_validator

from sluiceway.errors import Invalid
from sluiceway.infra.inputs import JsonModel, model_faults, name_faults, refuse

FolderPath = tuple[str, ...]

# In `next`: the output of a node that has only one.
ONLY_OUTPUT = ""

_NO_SECRETS = "do not belong in a file; set them once with the updateConnector mutation, and applying keeps them"


def folder_path(written: object) -> FolderPath:
    names = written.strip("/").split("/") if isinstance(written, str) else written
    if not (isinstance(names, list) and names and all(isinstance(name, str) for name in names)):
        raise ValueError("must be a path such as Docs/API, or a list of names")
    for name in names:
        if faults := name_faults("", name):
            raise ValueError(f"has a name that {faults['']}")
    return tuple(name.strip() for name in names)


def _wires(written: object) -> dict[str, list[str]]:
    by_output: dict[str, Any] = written if isinstance(written, dict) else {ONLY_OUTPUT: written}
    wires = {output: to if isinstance(to, list) else [to] for output, to in by_output.items() if to is not None}
    if not all(isinstance(name, str) for names in wires.values() for name in names):
        raise ValueError("must be a node's name, or a mapping from each output to one; quote a name that is a number")
    return wires


class _Part(JsonModel):
    @model_validator(mode="before")
    @classmethod
    def _without_blanks(cls, written: object) -> object:
        """A key with nothing after it counts as left out."""
        if not isinstance(written, dict):
            return written
        known = {field.alias for field in cls.model_fields.values()}
        return {key: value for key, value in written.items() if value is not None or key not in known}


class ServicePart(_Part):
    type: str
    config: dict[str, Any] = Field(default={})


class ConnectorPart(ServicePart):
    name: str | None = None


class SchedulePart(_Part):
    cron: str | None = None
    timezone: str = "UTC"


class NodePart(_Part):
    type: str | None = None
    params: dict[str, Any] = Field(default={})
    # Lists, because an unfinished flow can have two wires on one output, and it too is exported as it is.
    next: Annotated[dict[str, list[str]], BeforeValidator(_wires)] = Field(default={})


class Definition(_Part):
    name: str
    connector: ConnectorPart
    config: dict[str, Any] = Field(default={})
    save_to_kb: bool = False
    folder: Annotated[FolderPath, BeforeValidator(folder_path)] | None = None
    schedule: SchedulePart = SchedulePart()
    enabled: bool = True
    time_limit_seconds: StrictInt | None = None
    services: dict[str, ServicePart] = Field(default={})
    flow: dict[str, NodePart] = Field(default={"Start": {"next": "End"}}, validate_default=True)


def read_definition(written: object) -> Definition:
    if not isinstance(written, dict):
        raise Invalid({"definition": "must be a mapping, with at least a name and a connector"})
    faults = {path.removeprefix("."): fault for path, fault in model_faults("", Definition, written).items()}
    for path, model, part in _parts(written):
        # Asked again, because only a part's own model can list its keys.
        faults |= model_faults(path, model, part) if isinstance(part, dict) else {path: _keys_of(model)}
    refuse({path: _NO_SECRETS if path.rpartition(".")[2] == "secrets" else fault for path, fault in faults.items()})
    return Definition.model_validate(written)


def _parts(written: Mapping[str, Any]) -> Iterator[tuple[str, type[_Part], object]]:
    for key, model in (("connector", ConnectorPart), ("schedule", SchedulePart)):
        if written.get(key) is not None:
            yield key, model, written[key]
    for key, member_model in (("services", ServicePart), ("flow", NodePart)):
        if isinstance(written.get(key), dict):
            yield from ((f"{key}.{name}", member_model, part) for name, part in written[key].items())


def _keys_of(model: type[_Part]) -> str:
    return f"must be a mapping with the keys {', '.join(model.model_fields)}"


def same(one: object, other: object) -> bool:
    """Equality as JSON has it: to Python, true is 1."""
    if isinstance(one, dict) and isinstance(other, dict):
        return one.keys() == other.keys() and all(same(member, other[key]) for key, member in one.items())
    if isinstance(one, list) and isinstance(other, list):
        return len(one) == len(other) and all(map(same, one, other))
    return one == other and isinstance(one, bool) == isinstance(other, bool)
