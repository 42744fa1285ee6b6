"""Who is asking, and what they may do in each workspace."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from enum import StrEnum, auto
from uuid import UUID

from models import Role, Token, Workspace
from sluiceway.errors import Forbidden, NotFound


class Permission(StrEnum):
    CONNECTORS_CREATE = auto()
    CONNECTORS_READ = auto()
    CONNECTORS_UPDATE = auto()
    CONNECTORS_DELETE = auto()
    DOCUMENTS_READ = auto()
    DOCUMENTS_WRITE = auto()
    WORKSPACE_MANAGE = auto()


ALL_PERMISSIONS = frozenset(Permission)

ROLE_PERMISSIONS: Mapping[Role, frozenset[Permission]] = {
    Role.ADMIN: ALL_PERMISSIONS,
    Role.EDITOR: ALL_PERMISSIONS - {Permission.CONNECTORS_DELETE, Permission.WORKSPACE_MANAGE},
    Role.VIEWER: frozenset({Permission.CONNECTORS_READ, Permission.DOCUMENTS_READ}),
}


def permissions_of(token: Token) -> frozenset[Permission]:
    """The most that the token allows, whatever its user's roles."""
    return ALL_PERMISSIONS if token.permissions is None else frozenset(map(Permission, token.permissions))


@dataclass(frozen=True)
class Principal:
    token: Token
    # The user's role in each workspace, cut down to what the token allows.
    grants: Mapping[UUID, frozenset[Permission]]
    # Each workspace's latest event when the token was checked, which is before anything else is read.
    event_heads: Mapping[UUID, int]
    # The workspaces as they were then. Most queries start at one, and this saves them a statement.
    workspaces: Mapping[UUID, Workspace] = field(default_factory=dict)

    @property
    def user_id(self) -> UUID:
        return self.token.user_id

    def require(self, workspace_id: UUID, permission: Permission | None, kind: str = "workspace") -> None:
        """`kind` names what was asked for. With no permission, membership is enough."""
        if workspace_id not in self.grants:
            raise NotFound(kind)
        if permission is not None and permission not in self.grants[workspace_id]:
            raise Forbidden(
                f"This needs the permission {permission.name}, which your role or your token lacks in this workspace.",
                permission=permission.name,
            )

    def workspace_at_sign_in(self, id: UUID) -> Workspace:
        self.require(id, None)
        return self.workspaces[id]

    def within(self, workspace_id: UUID) -> "Principal":
        return replace(self, grants={workspace_id: self.grants[workspace_id]}, workspaces={})
