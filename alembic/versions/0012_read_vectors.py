"""A function that reads vectors by their keys, in one trip and always by index."""

from alembic import op

revision = "0012"
down_revision = "0011"

# A plan is kept until Postgres counts the table's rows again, and one that was made for a tiny table would scan it.
READ = """
    CREATE FUNCTION read_vectors(log uuid, keys bigint[]) RETURNS TABLE (key bigint, quantized bytea)
    LANGUAGE plpgsql STABLE SET enable_seqscan = off SET plan_cache_mode = force_generic_plan AS $$
    BEGIN
        RETURN QUERY SELECT wanted, vector FROM unnest(keys) AS wanted,
        LATERAL (SELECT vector FROM vectors WHERE log_id = log AND text_key = wanted OFFSET 0) AS stored
        WHERE vector IS NOT NULL;
    END $$
"""


def upgrade() -> None:
    op.execute(READ)


def downgrade() -> None:
    op.execute("DROP FUNCTION read_vectors")
