"""The connectors that a flow names, which count only in the pipeline's own workspace."""

from collections.abc import Collection
from uuid import UUID

from sqlalchemy import select

from models import Connector
from sluiceway.connectors.definitions import secrets_by_origin
from sluiceway.connectors.registry import Availability, connector_type
from sluiceway.connectors.services.service import Service
from sluiceway.errors import Invalid, Unavailable
from sluiceway.infra.inputs import model_faults
from sluiceway.infra.services import Services, Transaction


async def existing(tx: Transaction, workspace_id: UUID, ids: Collection[UUID]) -> list[Connector]:
    if not ids:
        return []
    query = select(Connector).where(Connector.workspace_id == workspace_id, Connector.id.in_(ids))
    return list(await tx.session.scalars(query))


async def open_all(tx: Transaction, workspace_id: UUID, ids: Collection[UUID]) -> dict[UUID, Service]:
    """Raises Unavailable unless each can be called."""
    found = await existing(tx, workspace_id, ids)
    if len(found) < len(ids):
        raise Unavailable("A connector that the flow names has been deleted.")
    return {connector.id: _open(tx.services, connector) for connector in found}


def _open(services: Services, connector: Connector) -> Service:
    kind = connector_type(services.settings, connector.type)
    service, subject = kind.implementation, f"The connector {connector.name} cannot be called"
    if kind.availability is not Availability.AVAILABLE:
        raise Unavailable(f"{subject}: its type {kind.name} is {kind.availability.name} on this server.")
    if not issubclass(service, Service):
        raise Unavailable(f"{subject}: its type {kind.name} is no SERVICE.")
    if faults := model_faults("config", service.Config, connector.config):
        raise Unavailable(f"{subject}: {Invalid(faults)}")
    secrets = secrets_by_origin(services.vault, service, connector.sealed_secrets)
    return service(service.Config.model_validate(connector.config), secrets)
