import asyncio
from datetime import timedelta
from uuid import uuid4

import pytest

from sluiceway.accounts import ownership

SET = """mutation ($id: ID!, $email: String!, $role: Role!) {
    setMember(workspaceId: $id, email: $email, role: $role) { role user { id email workspaces { permissions } } }
}"""
REMOVE = "mutation ($id: ID!, $user: ID!) { removeMember(workspaceId: $id, userId: $user) }"
TRANSFER = """mutation ($id: ID!, $user: ID!, $consent: String) {
    transferWorkspace(id: $id, userId: $user, consent: $consent) { owner { id } }
}"""
CONSENT = "mutation ($id: ID!) { consentToOwn(workspaceId: $id) }"
READ = "query ($id: ID!) { workspace(id: $id) { permissions owner { id } members { role user { id } } } }"

READING = {"CONNECTORS_READ", "DOCUMENTS_READ"}
EDITING = READING | {"CONNECTORS_CREATE", "CONNECTORS_UPDATE", "DOCUMENTS_WRITE"}


async def roles(api):
    return {member.user.id: member.role for member in (await api(READ, id=api.workspace_id)).members}


@pytest.mark.parametrize(
    ("role", "permissions"),
    [("VIEWER", READING), ("EDITOR", EDITING), ("ADMIN", EDITING | {"CONNECTORS_DELETE", "WORKSPACE_MANAGE"})],
)
async def test_a_role_gives_its_permissions(api, join, role, permissions):
    member = await join(role)
    assert set((await member(READ, id=api.workspace_id)).permissions) == permissions


async def test_an_address_names_one_user_in_any_case(stack, api):
    email = f"{uuid4().hex}@example.com"
    added = await api(SET, id=api.workspace_id, email=email.upper(), role="VIEWER")
    await api(SET, id=api.workspace_id, email=email, role="EDITOR")

    assert added.user.email == email
    assert await roles(api) == {api.user_id: "ADMIN", added.user.id: "EDITOR"}
    assert (await stack.sign_in(email)).workspace_id == api.workspace_id


async def test_what_is_not_one_address_is_refused(api):
    for email in ("", "editor", "a@b@c", "a b@example.com", "a\0@example.com", "a\x1b@b", "a" * 250 + "@example.com"):
        assert list((await api.refused(SET, id=api.workspace_id, email=email, role="VIEWER")).fields) == ["email"]


async def test_the_owner_can_be_neither_demoted_nor_removed(api, join):
    for caller in (api, await join("ADMIN")):
        assert (await caller.refused(SET, id=api.workspace_id, email=api.email, role="EDITOR")).code == "CONFLICT"
        assert (await caller.refused(REMOVE, id=api.workspace_id, user=api.user_id)).code == "CONFLICT"


async def test_an_admin_who_steps_down_has_the_new_role_in_the_answer(api, join):
    admin = await join("ADMIN")
    member = await admin(SET, id=api.workspace_id, email=admin.email, role="VIEWER")
    assert set(member.user.workspaces[0].permissions) == READING


async def test_a_removed_member_loses_access_and_what_they_made_stays(api, join):
    editor = await join("EDITOR")
    pipeline = await editor.pipeline(workspaceId=api.workspace_id)
    assert await api(REMOVE, id=api.workspace_id, user=editor.user_id) == editor.user_id

    assert (await editor.refused(READ, id=api.workspace_id)).code == "NOT_FOUND"
    assert (await api("query ($id: ID!) { pipeline(id: $id) { id } }", id=pipeline.id)).id == pipeline.id
    assert (await api.refused(REMOVE, id=api.workspace_id, user=editor.user_id)).code == "NOT_FOUND"


async def test_any_role_may_leave_but_not_with_a_token_made_for_reading(stack, api, join):
    viewer = await join("VIEWER")
    token = await viewer('mutation { createToken(input: {name: "r", permissions: [DOCUMENTS_READ]}) { secret } }')
    refusal = await stack.client(token.secret).refused(REMOVE, id=api.workspace_id, user=viewer.user_id)
    assert refusal.code == "FORBIDDEN"

    await viewer(REMOVE, id=api.workspace_id, user=viewer.user_id)
    assert list(await roles(api)) == [api.user_id]


async def test_a_new_owner_becomes_an_admin_and_can_remove_the_old_one(api, join):
    heir = await join("VIEWER")
    assert (await api(TRANSFER, id=api.workspace_id, user=heir.user_id)).owner.id == heir.user_id
    assert await roles(api) == {api.user_id: "ADMIN", heir.user_id: "ADMIN"}
    assert await heir(REMOVE, id=api.workspace_id, user=api.user_id) == api.user_id


async def test_only_the_owner_hands_over_and_only_to_a_member(stack, api, join):
    admin, stranger = await join("ADMIN"), await stack.sign_in()
    assert (await admin.refused(TRANSFER, id=api.workspace_id, user=admin.user_id)).code == "FORBIDDEN"
    assert (await api.refused(TRANSFER, id=api.workspace_id, user=stranger.user_id)).code == "NOT_FOUND"


async def test_a_handover_that_races_a_removal_leaves_an_owner_who_is_an_admin(api, join):
    for _ in range(5):
        heir = await join("EDITOR")
        both = [api.raw(mutation, id=api.workspace_id, user=heir.user_id) for mutation in (TRANSFER, REMOVE)]
        assert sum("errors" in answer for answer in await asyncio.gather(*both)) == 1
        owner = (await api(READ, id=api.workspace_id)).owner
        assert (await roles(api))[owner.id] == "ADMIN"
        if owner.id == heir.user_id:
            await heir(TRANSFER, id=api.workspace_id, user=api.user_id)


async def test_where_crawls_have_a_price_the_new_owner_must_agree(own_stack, monkeypatch):
    stack = await own_stack(crawl_price_micros=1000)
    owner, heir = await stack.sign_in(), await stack.sign_in()
    id = owner.workspace_id
    await owner(SET, id=id, email=heir.email, role="ADMIN")
    with monkeypatch.context() as patch:
        patch.setattr(ownership, "CONSENT_LASTS", timedelta(0))
        expired = await heir(CONSENT, id=id)

    for consent in (None, "é", expired, await owner(CONSENT, id=id), await heir(CONSENT, id=heir.workspace_id)):
        assert list((await owner.refused(TRANSFER, id=id, user=heir.user_id, consent=consent)).fields) == ["consent"]
    agreed = await heir(CONSENT, id=id)
    assert (await owner(TRANSFER, id=id, user=heir.user_id, consent=agreed)).owner.id == heir.user_id
