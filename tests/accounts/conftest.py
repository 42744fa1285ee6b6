import pytest


@pytest.fixture
def join(stack, api):
    """`await join("VIEWER")`: a client of another user, who has this role in `api`'s workspace."""

    async def join(role):
        member = await stack.sign_in()
        await api(
            "mutation ($id: ID!, $email: String!, $role: Role!) "
            "{ setMember(workspaceId: $id, email: $email, role: $role) { role } }",
            id=api.workspace_id,
            email=member.email,
            role=role,
        )
        return member

    return join
