from tests.support.servers import sql


async def add_run(url):
    """A pending run of a pipeline called Handbook, with the user and the workspace that it needs."""
    await sql(
        url,
        """
        WITH owner AS (
            INSERT INTO users (id, email) VALUES (gen_random_uuid(), 'editor@example.com') RETURNING id
        ), workspace AS (
            INSERT INTO workspaces (id, name, owner_id) SELECT gen_random_uuid(), 'Team', id FROM owner RETURNING id
        ), pipeline AS (
            INSERT INTO pipelines (id, workspace_id, name, config, flow)
            SELECT gen_random_uuid(), id, 'Handbook', '{}', '{}' FROM workspace RETURNING id, workspace_id
        )
        INSERT INTO pipeline_runs (id, pipeline_id, workspace_id, status, trigger, retained_until, inputs)
        SELECT gen_random_uuid(), id, workspace_id, 'pending', 'manual', now(), '{}' FROM pipeline
        """,
    )
