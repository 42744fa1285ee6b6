"""A function that writes a transaction's outbox, so that it can be sent in one trip with the COMMIT."""

from alembic import op

revision = "0011"
down_revision = "0010"

# A counter's row is held until the commit, so numbers become visible in order. A sequence's do not.
# An erased document has no key any more, so its tombstone keeps that of its last change.
PUBLISH = """
    CREATE FUNCTION publish_outbox(outbox jsonb) RETURNS void LANGUAGE plpgsql AS $$
    DECLARE
        workspace uuid;
        entries jsonb;
        last_used bigint;
    BEGIN
        FOR workspace, entries IN SELECT * FROM jsonb_each(outbox -> 'documents') ORDER BY key LOOP
            INSERT INTO change_logs AS log (workspace_id, epoch, head)
            VALUES (workspace, workspace, jsonb_array_length(entries))
            ON CONFLICT (workspace_id) DO UPDATE SET head = log.head + excluded.head
            RETURNING head - jsonb_array_length(entries) INTO last_used;

            INSERT INTO document_changes AS old (document_id, workspace_id, number, key, present, erased_at)
            SELECT CAST(changed.id AS uuid), workspace, last_used + place, coalesce(key, ''), coalesce(present, false),
                   CASE WHEN present IS NULL THEN now() END
            FROM jsonb_array_elements_text(entries) WITH ORDINALITY AS changed (id, place)
            LEFT JOIN LATERAL (
                SELECT key, removed_at IS NULL AS present FROM documents WHERE id = CAST(changed.id AS uuid) OFFSET 0
            ) AS document ON true
            ON CONFLICT (document_id) DO UPDATE
            SET number = excluded.number, present = excluded.present, erased_at = excluded.erased_at,
                key = CASE WHEN excluded.erased_at IS NULL THEN excluded.key ELSE old.key END;
        END LOOP;

        FOR workspace, entries IN SELECT * FROM jsonb_each(outbox -> 'events') ORDER BY key LOOP
            INSERT INTO event_logs AS log (workspace_id, head) VALUES (workspace, jsonb_array_length(entries))
            ON CONFLICT (workspace_id) DO UPDATE SET head = log.head + excluded.head
            RETURNING head - jsonb_array_length(entries) INTO last_used;

            INSERT INTO events (workspace_id, number, pipeline_id, run_id, status)
            SELECT workspace, last_used + place, CAST(entry ->> 0 AS uuid), CAST(entry ->> 1 AS uuid),
                   CAST(entry ->> 2 AS pipeline_run_status)
            FROM jsonb_array_elements(entries) WITH ORDINALITY AS changed (entry, place);
        END LOOP;

        PERFORM pg_notify('sluiceway', topic) FROM jsonb_array_elements_text(outbox -> 'topics') AS topic;
    END $$
"""


def upgrade() -> None:
    op.execute(PUBLISH)


def downgrade() -> None:
    op.execute("DROP FUNCTION publish_outbox")
