"""Keeps the secrets that a source renews as it works, such as a refreshed OAuth token."""

from sluiceway.connectors.definitions import reseal
from sluiceway.execution.plan import Plan
from sluiceway.infra.services import Services


class Renewal:
    def __init__(self, services: Services, plan: Plan) -> None:
        self._services = services
        self._plan = plan
        self._sealed = plan.sealed_secrets

    async def keep(self) -> None:
        if self._plan.connector_id and self._sealed and (secrets := await self._plan.source.renewed_secrets()):
            self._sealed = await self._services.write(reseal, self._plan.connector_id, self._sealed, secrets)
