"""What every connector type has, whether pipelines read from it or nodes call it."""

from collections.abc import Mapping
from enum import Enum, auto
from typing import Any, ClassVar

from sluiceway.infra.inputs import Faults, JsonModel
from sluiceway.infra.settings import Settings


class Category(Enum):
    DATA_SOURCE = auto()
    MCP_TOOL = auto()
    SERVICE = auto()


class ConnectorKind:
    """A type's docstring is its description for users."""

    category: ClassVar[Category] = Category.DATA_SOURCE
    Config: ClassVar[type[JsonModel]] = JsonModel
    Secrets: ClassVar[type[JsonModel]] = JsonModel

    def __init__(self, config: Any, secrets: Mapping[str, Any]) -> None:
        """`secrets` holds the `Secrets` under each origin that they may be sent to."""
        self.config = config
        self.secrets = secrets

    @classmethod
    def origins(cls, config: Mapping[str, Any]) -> list[str]:
        """Where a connector with this config, which may be partial, sends its secrets."""
        return []

    @classmethod
    def policy_faults(cls, config: Mapping[str, Any], settings: Settings) -> Faults:
        """What the operator does not allow in a well-formed config, which may be partial."""
        return {}
