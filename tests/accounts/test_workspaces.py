CREATE = "mutation ($name: String!) { createWorkspace(name: $name) { id name owner { id } permissions eventCursor } }"
RENAME = "mutation ($id: ID!, $name: String!) { renameWorkspace(id: $id, name: $name) { name } }"
READ = "query ($id: ID!) { workspace(id: $id) { name eventCursor } }"
EVERYTHING = "{ viewer { workspaces { owner { email } members { role user { email workspaces { id } } } } } }"


async def test_a_new_workspace_is_its_creators_at_once(api):
    workspace = await api(CREATE, name="Research")
    assert (workspace.name, workspace.owner.id, workspace.eventCursor) == ("Research", api.user_id, "0")
    assert "WORKSPACE_MANAGE" in workspace.permissions


async def test_a_workspace_is_renamed(api):
    await api(RENAME, id=api.workspace_id, name="O'Brien; --")
    assert (await api(READ, id=api.workspace_id)).name == "O'Brien; --"


async def test_a_bad_name_is_refused(api):
    for name in ("", " ", "x" * 201, "a\0b"):
        assert list((await api.refused(CREATE, name=name)).fields) == ["name"]
        assert list((await api.refused(RENAME, id=api.workspace_id, name=name)).fields) == ["name"]


async def test_a_malformed_id_is_not_found(api):
    assert (await api.refused(READ, id="1 OR 1=1")).code == "NOT_FOUND"


async def test_the_event_cursor_follows_the_log(api, site):
    await api.run((await api.pipeline(site.page("/"))).id)
    assert (await api(READ, id=api.workspace_id)).eventCursor == "3"


async def test_another_users_workspaces_are_only_those_shared_with_the_caller(api, join):
    await join("EDITOR")
    [workspace] = (await api(EVERYTHING)).workspaces
    assert [member.user.workspaces for member in workspace.members] == [[{"id": api.workspace_id}]] * 2


async def test_statements_do_not_grow_with_workspaces_or_members(api, join, statements):
    await join("VIEWER")
    with statements() as few:
        await api(EVERYTHING)
    for role in ("ADMIN", "EDITOR", "VIEWER"):
        await join(role)
        await api(CREATE, name=role)
    with statements() as many:
        assert len((await api(EVERYTHING)).workspaces) == 4
    assert len(many) == len(few)
