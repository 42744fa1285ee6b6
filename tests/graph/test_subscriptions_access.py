"""A subscription outlives the request that began it, and so do the checks on who may have it."""

import pytest

from tests.support import eventually
from tests.support.following import EVENTS, STATUS, subscribed
from tests.support.reports import CANCEL
from tests.support.stack import open_stack

CREATE_TOKEN = "mutation ($input: CreateTokenInput!) { createToken(input: $input) { id secret } }"
SET_MEMBER = """mutation ($id: ID!, $email: String!, $role: Role!) {
    setMember(workspaceId: $id, email: $email, role: $role) { role }
}"""
REMOVE_MEMBER = "mutation ($id: ID!, $user: ID!) { removeMember(workspaceId: $id, userId: $user) }"
WORKSPACE = """subscription ($id: ID!) { runEvents(workspaceId: $id, after: "0") {
    run { pipeline { workspace { FIELDS } } }
} }"""


@pytest.fixture(scope="module")
async def stack(servers):
    async with open_stack(servers) as stack:
        yield stack


async def member_of(stack, api, role):
    member = await stack.sign_in()
    await api(SET_MEMBER, id=api.workspace_id, email=member.email, role=role)
    return member


@pytest.mark.parametrize(
    ("loss", "code"), [("revoked", "UNAUTHENTICATED"), ("expired", "UNAUTHENTICATED"), ("removed", "NOT_FOUND")]
)
async def test_every_subscription_ends_with_its_access_and_others_go_on(stack, api, loss, code):
    pipeline = await api.pipeline()
    run = await api.submit(pipeline.id)
    member = await member_of(stack, api, "VIEWER")
    token = await member(CREATE_TOKEN, input={"name": "Watching"})
    losing = [stack.client(token.secret)]
    async with (
        subscribed(losing, STATUS, id=run.id) as states,
        subscribed(losing, EVENTS, id=api.workspace_id) as events,
        subscribed(losing, "subscription ($id: ID!) { pipelineChanged(id: $id) { id } }", id=pipeline.id) as edits,
        subscribed(
            losing, "subscription ($id: ID!) { pipelinesChanged(workspaceId: $id) { kind } }", id=api.workspace_id
        ) as lists,
        api.subscribe(STATUS, id=run.id) as owners,
    ):
        for each in [*states, *events, *edits, *lists, owners]:
            await each.next()
        if loss == "revoked":
            await member("mutation ($id: ID!) { revokeToken(id: $id) }", id=token.id)
        elif loss == "expired":
            await stack.sql("UPDATE tokens SET expires_at = now() WHERE id = $1", token.id)
        else:
            await api(REMOVE_MEMBER, id=api.workspace_id, user=member.user_id)

        for each in [*states, *events, *edits, *lists]:
            assert (await each.refused()).code == code
            assert await each.rest() == []
        await api(CANCEL, id=run.id)
        assert (await owners.next()).status == "CANCELLED"


async def test_subscribers_with_different_permissions_never_share_an_answer(stack, api):
    run = await api.submit((await api.pipeline()).id)
    narrow = await api(CREATE_TOKEN, input={"name": "Narrow", "permissions": ["CONNECTORS_READ"]})
    clients = [api, await member_of(stack, api, "VIEWER"), stack.client(narrow.secret)]
    async with subscribed(clients, WORKSPACE.replace("FIELDS", "permissions"), id=api.workspace_id) as subscriptions:
        # The first event is read by each for itself, and the second once for all.
        for each in subscriptions:
            await each.next()
        await api(CANCEL, id=run.id)
        granted = [len((await each.next()).run.pipeline.workspace.permissions) for each in subscriptions]
    assert granted == [7] * 3 + [2] * 3 + [1] * 3


async def test_a_shared_answer_shows_no_other_workspace_of_a_subscriber(stack, api):
    run = await api.submit((await api.pipeline()).id)
    clients = [await member_of(stack, api, "VIEWER") for _ in range(2)]
    query = WORKSPACE.replace("FIELDS", "members { user { workspaces { id } } }")
    async with subscribed(clients, query, id=api.workspace_id) as subscriptions:
        events = [await each.next() for each in subscriptions]
        await api(CANCEL, id=run.id)
        events += [await each.next() for each in subscriptions]
    members = [member for event in events for member in event.run.pipeline.workspace.members]
    assert {workspace.id for member in members for workspace in member.user.workspaces} == {api.workspace_id}


async def test_a_lowered_role_reaches_an_open_subscription(stack, api):
    pipeline = await api.pipeline()
    member = await member_of(stack, api, "ADMIN")
    async with member.subscribe(WORKSPACE.replace("FIELDS", "permissions"), id=api.workspace_id) as events:

        async def permissions():
            run = await api.submit(pipeline.id)
            await api(CANCEL, id=run.id)
            await events.next()
            return (await events.next()).run.pipeline.workspace.permissions

        async def lowered():
            return "WORKSPACE_MANAGE" not in await permissions()

        assert not await lowered()
        await api(SET_MEMBER, id=api.workspace_id, email=member.email, role="VIEWER")
        await eventually(lowered)
