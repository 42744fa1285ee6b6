"""The first tables, the guard on finished runs, and the publication."""

import sqlalchemy as sa
from alembic import op
from sqlalchemy.dialects import postgresql

from sluiceway.infra import publication

revision = "0001"
down_revision = None


def upgrade() -> None:
    for name, values in ENUMS.items():
        postgresql.ENUM(*values, name=name).create(op.get_bind())
    create_tables()
    freeze_finished_runs()
    publication.publish_if_allowed(op.get_bind())


def downgrade() -> None:
    for table in reversed(TABLES):
        op.drop_table(table)
    publication.drop_if_empty(op.get_bind())
    op.execute("DROP FUNCTION refuse_change_to_finished_run")
    for name in ENUMS:
        enum(name).drop(op.get_bind())


def freeze_finished_runs() -> None:
    op.execute("""
        CREATE FUNCTION refuse_change_to_finished_run() RETURNS trigger LANGUAGE plpgsql AS $$
        BEGIN
            RAISE integrity_constraint_violation USING MESSAGE = 'Run ' || OLD.id || ' has finished and cannot change';
        END $$
    """)
    op.execute("""
        CREATE TRIGGER finished_runs_never_change BEFORE UPDATE ON pipeline_runs
        FOR EACH ROW WHEN (OLD.status NOT IN ('pending', 'running'))
        EXECUTE FUNCTION refuse_change_to_finished_run()
    """)


def enum(name: str) -> postgresql.ENUM:
    return postgresql.ENUM(name=name, create_type=False)


ENUMS = {
    "pipeline_run_status": ("pending", "running", "succeeded", "failed", "cancelled"),
    "member_role": ("admin", "editor", "viewer"),
    "webhook_format": ("standard", "slack"),
    "webhook_delivery_status": ("pending", "delivered", "failed"),
    "pipeline_run_trigger": ("manual", "scheduled", "upload", "webhook"),
    "slot_skip_reason": ("run_in_flight", "downtime"),
    "run_item_outcome": ("saved", "unchanged", "filtered", "skipped", "failed", "removed"),
}
TABLES = (
    "discarded_blobs", "event_logs", "events", "installation_facts", "users", "balances", "ledger_entries",
    "workspaces", "connectors", "folders", "members", "tokens", "webhooks", "pipelines", "webhook_deliveries",
    "documents", "pipeline_hooks", "pipeline_runs", "skipped_slots", "source_states", "hook_calls", "originals",
    "passages", "result_parts", "run_items", "run_leases", "segments",
)  # fmt: skip


def create_tables() -> None:
    op.create_table(
        "discarded_blobs",
        sa.Column("prefix", sa.Text(), nullable=False),
        sa.Column(
            "discarded_at", sa.DateTime(timezone=True), server_default=sa.text("clock_timestamp()"), nullable=False
        ),
        sa.PrimaryKeyConstraint("prefix", name="pk_discarded_blobs"),
    )
    op.create_index("ix_discarded_blobs_discarded_at", "discarded_blobs", ["discarded_at"])

    op.create_table(
        "event_logs",
        sa.Column("workspace_id", sa.Uuid(), nullable=False),
        sa.Column("head", sa.BigInteger(), nullable=False),
        sa.Column("floor", sa.BigInteger(), server_default="0", nullable=False),
        sa.PrimaryKeyConstraint("workspace_id", name="pk_event_logs"),
    )

    op.create_table(
        "events",
        sa.Column("workspace_id", sa.Uuid(), nullable=False),
        sa.Column("number", sa.BigInteger(), nullable=False),
        sa.Column("at", sa.DateTime(timezone=True), server_default=sa.text("clock_timestamp()"), nullable=False),
        sa.Column("run_id", sa.Uuid(), nullable=False),
        sa.Column("pipeline_id", sa.Uuid(), nullable=False),
        sa.Column("status", enum("pipeline_run_status"), nullable=False),
        sa.PrimaryKeyConstraint("workspace_id", "number", name="pk_events"),
    )
    op.create_index("ix_events_at", "events", ["at"])

    op.create_table(
        "installation_facts",
        sa.Column("name", sa.Text(), nullable=False),
        sa.Column("value", sa.Text(), nullable=False),
        sa.PrimaryKeyConstraint("name", name="pk_installation_facts"),
    )

    op.create_table(
        "users",
        sa.Column("id", sa.Uuid(), nullable=False),
        sa.Column("email", sa.String(length=254), nullable=False),
        sa.Column(
            "created_at", sa.DateTime(timezone=True), server_default=sa.text("clock_timestamp()"), nullable=False
        ),
        sa.PrimaryKeyConstraint("id", name="pk_users"),
        sa.UniqueConstraint("email", name="uq_users_email"),
    )

    op.create_table(
        "balances",
        sa.Column("user_id", sa.Uuid(), nullable=False),
        sa.Column("micros", sa.BigInteger(), nullable=False),
        sa.CheckConstraint("micros >= 0", name=op.f("ck_balances_never_negative")),
        sa.ForeignKeyConstraint(["user_id"], ["users.id"], name="fk_balances_user_id", ondelete="CASCADE"),
        sa.PrimaryKeyConstraint("user_id", name="pk_balances"),
    )

    op.create_table(
        "ledger_entries",
        sa.Column("id", sa.BigInteger(), sa.Identity(always=False), nullable=False),
        sa.Column("at", sa.DateTime(timezone=True), server_default=sa.text("clock_timestamp()"), nullable=False),
        sa.Column("user_id", sa.Uuid(), nullable=False),
        sa.Column("micros", sa.BigInteger(), nullable=False),
        sa.Column("crawls", sa.Integer(), server_default="0", nullable=False),
        sa.Column("workspace_id", sa.Uuid(), nullable=True),
        sa.Column("pipeline_id", sa.Uuid(), nullable=True),
        sa.Column("run_id", sa.Uuid(), nullable=True),
        sa.ForeignKeyConstraint(["user_id"], ["users.id"], name="fk_ledger_entries_user_id", ondelete="CASCADE"),
        sa.PrimaryKeyConstraint("id", name="pk_ledger_entries"),
    )
    op.create_index("ix_ledger_entries_user_id", "ledger_entries", ["user_id"])
    op.create_index("ix_ledger_entries_workspace_id_at", "ledger_entries", ["workspace_id", "at"])

    op.create_table(
        "workspaces",
        sa.Column("id", sa.Uuid(), nullable=False),
        sa.Column("name", sa.String(length=200), nullable=False),
        sa.Column("owner_id", sa.Uuid(), nullable=False),
        sa.Column(
            "created_at", sa.DateTime(timezone=True), server_default=sa.text("clock_timestamp()"), nullable=False
        ),
        sa.ForeignKeyConstraint(["owner_id"], ["users.id"], name="fk_workspaces_owner_id"),
        sa.PrimaryKeyConstraint("id", name="pk_workspaces"),
    )
    op.create_index("ix_workspaces_owner_id", "workspaces", ["owner_id"])

    op.create_table(
        "connectors",
        sa.Column("id", sa.Uuid(), nullable=False),
        sa.Column("workspace_id", sa.Uuid(), nullable=False),
        sa.Column("name", sa.String(length=200), nullable=False),
        sa.Column("type", sa.String(length=64), nullable=False),
        sa.Column(
            "config",
            postgresql.JSONB(
                none_as_null=True,
            ),
            nullable=False,
        ),
        sa.Column("sealed_secrets", sa.LargeBinary(), nullable=True),
        sa.Column(
            "created_at", sa.DateTime(timezone=True), server_default=sa.text("clock_timestamp()"), nullable=False
        ),
        sa.ForeignKeyConstraint(
            ["workspace_id"], ["workspaces.id"], name="fk_connectors_workspace_id", ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("id", name="pk_connectors"),
    )
    op.create_index("ix_connectors_workspace_id", "connectors", ["workspace_id"])

    op.create_table(
        "folders",
        sa.Column("id", sa.Uuid(), nullable=False),
        sa.Column("workspace_id", sa.Uuid(), nullable=False),
        sa.Column("parent_id", sa.Uuid(), nullable=True),
        sa.Column("name", sa.String(length=200), nullable=False),
        sa.ForeignKeyConstraint(["parent_id"], ["folders.id"], name="fk_folders_parent_id", ondelete="CASCADE"),
        sa.ForeignKeyConstraint(
            ["workspace_id"], ["workspaces.id"], name="fk_folders_workspace_id", ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("id", name="pk_folders"),
        sa.UniqueConstraint(
            "workspace_id",
            "parent_id",
            "name",
            name="uq_folders_workspace_id_parent_id_name",
            postgresql_nulls_not_distinct=True,
        ),
    )
    op.create_index("ix_folders_parent_id", "folders", ["parent_id"])

    op.create_table(
        "members",
        sa.Column("workspace_id", sa.Uuid(), nullable=False),
        sa.Column("user_id", sa.Uuid(), nullable=False),
        sa.Column("role", enum("member_role"), nullable=False),
        sa.Column(
            "created_at", sa.DateTime(timezone=True), server_default=sa.text("clock_timestamp()"), nullable=False
        ),
        sa.ForeignKeyConstraint(["user_id"], ["users.id"], name="fk_members_user_id", ondelete="CASCADE"),
        sa.ForeignKeyConstraint(
            ["workspace_id"], ["workspaces.id"], name="fk_members_workspace_id", ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("workspace_id", "user_id", name="pk_members"),
    )
    op.create_index("ix_members_user_id", "members", ["user_id"])

    op.create_table(
        "tokens",
        sa.Column("id", sa.Uuid(), nullable=False),
        sa.Column("user_id", sa.Uuid(), nullable=False),
        sa.Column("name", sa.String(length=200), nullable=False),
        sa.Column("secret_hash", sa.LargeBinary(), nullable=False),
        sa.Column("workspace_id", sa.Uuid(), nullable=True),
        sa.Column("permissions", postgresql.ARRAY(sa.Text()), nullable=True),
        sa.Column("expires_at", sa.DateTime(timezone=True), nullable=True),
        sa.Column(
            "created_at", sa.DateTime(timezone=True), server_default=sa.text("clock_timestamp()"), nullable=False
        ),
        sa.ForeignKeyConstraint(["user_id"], ["users.id"], name="fk_tokens_user_id", ondelete="CASCADE"),
        sa.ForeignKeyConstraint(["workspace_id"], ["workspaces.id"], name="fk_tokens_workspace_id", ondelete="CASCADE"),
        sa.PrimaryKeyConstraint("id", name="pk_tokens"),
        sa.UniqueConstraint("secret_hash", name="uq_tokens_secret_hash"),
    )
    op.create_index("ix_tokens_user_id", "tokens", ["user_id"])
    op.create_index("ix_tokens_workspace_id", "tokens", ["workspace_id"])

    op.create_table(
        "webhooks",
        sa.Column("id", sa.Uuid(), nullable=False),
        sa.Column("workspace_id", sa.Uuid(), nullable=False),
        sa.Column("name", sa.String(length=200), nullable=False),
        sa.Column("origin", sa.Text(), nullable=False),
        sa.Column("sealed_url", sa.LargeBinary(), nullable=False),
        sa.Column("sealed_secret", sa.LargeBinary(), nullable=False),
        sa.Column("statuses", postgresql.ARRAY(sa.Text()), nullable=False),
        sa.Column("on_warnings", sa.Boolean(), nullable=False),
        sa.Column("format", enum("webhook_format"), nullable=False),
        sa.Column(
            "created_at", sa.DateTime(timezone=True), server_default=sa.text("clock_timestamp()"), nullable=False
        ),
        sa.Column("position", sa.BigInteger(), nullable=False),
        sa.Column(
            "busy_until", sa.DateTime(timezone=True), server_default=sa.text("clock_timestamp()"), nullable=False
        ),
        sa.Column("sender_id", sa.Uuid(), nullable=True),
        sa.ForeignKeyConstraint(
            ["workspace_id"], ["workspaces.id"], name="fk_webhooks_workspace_id", ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("id", name="pk_webhooks"),
    )
    op.create_index("ix_webhooks_workspace_id", "webhooks", ["workspace_id"])

    op.create_table(
        "pipelines",
        sa.Column("id", sa.Uuid(), nullable=False),
        sa.Column("workspace_id", sa.Uuid(), nullable=False),
        sa.Column("name", sa.String(length=200), nullable=False),
        sa.Column("connector_id", sa.Uuid(), nullable=True),
        sa.Column(
            "config",
            postgresql.JSONB(
                none_as_null=True,
            ),
            nullable=False,
        ),
        sa.Column("save_to_kb", sa.Boolean(), server_default=sa.text("false"), nullable=False),
        sa.Column("destination_folder_id", sa.Uuid(), nullable=True),
        sa.Column("schedule_cron", sa.String(length=120), nullable=True),
        sa.Column("schedule_timezone", sa.String(length=64), server_default="UTC", nullable=False),
        sa.Column("enabled", sa.Boolean(), server_default=sa.text("true"), nullable=False),
        sa.Column("next_scheduled_at", sa.DateTime(timezone=True), nullable=True),
        sa.Column("time_limit_seconds", sa.Integer(), server_default="21600", nullable=False),
        sa.Column(
            "flow",
            postgresql.JSONB(
                none_as_null=True,
            ),
            nullable=False,
        ),
        sa.Column("edit_revision", sa.Integer(), server_default="0", nullable=False),
        sa.Column("created_by_id", sa.Uuid(), nullable=True),
        sa.Column(
            "created_at", sa.DateTime(timezone=True), server_default=sa.text("clock_timestamp()"), nullable=False
        ),
        sa.Column(
            "updated_at", sa.DateTime(timezone=True), server_default=sa.text("clock_timestamp()"), nullable=False
        ),
        sa.ForeignKeyConstraint(
            ["connector_id"], ["connectors.id"], name="fk_pipelines_connector_id", ondelete="CASCADE"
        ),
        sa.ForeignKeyConstraint(
            ["created_by_id"], ["users.id"], name="fk_pipelines_created_by_id", ondelete="SET NULL"
        ),
        sa.ForeignKeyConstraint(
            ["destination_folder_id"], ["folders.id"], name="fk_pipelines_destination_folder_id", ondelete="SET NULL"
        ),
        sa.ForeignKeyConstraint(
            ["workspace_id"], ["workspaces.id"], name="fk_pipelines_workspace_id", ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("id", name="pk_pipelines"),
    )
    op.create_index("ix_pipelines_connector_id", "pipelines", ["connector_id"])
    op.create_index("ix_pipelines_created_by_id", "pipelines", ["created_by_id"])
    op.create_index("ix_pipelines_destination_folder_id", "pipelines", ["destination_folder_id"])
    op.create_index(
        "ix_pipelines_due",
        "pipelines",
        ["next_scheduled_at"],
        postgresql_where=sa.text("enabled AND next_scheduled_at IS NOT NULL"),
    )
    op.create_index(
        "ix_pipelines_unplanned",
        "pipelines",
        ["id"],
        postgresql_where=sa.text("enabled AND schedule_cron IS NOT NULL AND next_scheduled_at IS NULL"),
    )
    op.create_index("ix_pipelines_workspace_id_created_at_id", "pipelines", ["workspace_id", "created_at", "id"])
    op.create_index(
        "uq_pipelines_uploads",
        "pipelines",
        ["workspace_id"],
        unique=True,
        postgresql_where=sa.text("connector_id IS NULL"),
    )

    op.create_table(
        "webhook_deliveries",
        sa.Column("id", sa.Uuid(), nullable=False),
        sa.Column("webhook_id", sa.Uuid(), nullable=False),
        sa.Column("event_number", sa.BigInteger(), nullable=False),
        sa.Column("run_id", sa.Uuid(), nullable=False),
        sa.Column(
            "payload",
            postgresql.JSONB(
                none_as_null=True,
            ),
            nullable=False,
        ),
        sa.Column("status", enum("webhook_delivery_status"), nullable=False),
        sa.Column("attempts", sa.Integer(), server_default="0", nullable=False),
        sa.Column(
            "created_at", sa.DateTime(timezone=True), server_default=sa.text("clock_timestamp()"), nullable=False
        ),
        sa.Column("next_attempt_at", sa.DateTime(timezone=True), nullable=True),
        sa.Column("last_attempt_at", sa.DateTime(timezone=True), nullable=True),
        sa.Column("response_status", sa.Integer(), nullable=True),
        sa.Column("error", sa.Text(), nullable=True),
        sa.ForeignKeyConstraint(
            ["webhook_id"], ["webhooks.id"], name="fk_webhook_deliveries_webhook_id", ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("id", name="pk_webhook_deliveries"),
    )
    op.create_index("ix_webhook_deliveries_created_at", "webhook_deliveries", ["created_at"])
    op.create_index(
        "ix_webhook_deliveries_due",
        "webhook_deliveries",
        ["webhook_id", "next_attempt_at", "event_number"],
        postgresql_where=sa.text("next_attempt_at IS NOT NULL"),
    )
    op.create_index("uq_webhook_deliveries_event", "webhook_deliveries", ["webhook_id", "event_number"], unique=True)

    op.create_table(
        "documents",
        sa.Column("id", sa.Uuid(), nullable=False),
        sa.Column("workspace_id", sa.Uuid(), nullable=False),
        sa.Column("pipeline_id", sa.Uuid(), nullable=True),
        sa.Column("folder_id", sa.Uuid(), nullable=True),
        sa.Column("key", sa.Text(), nullable=False),
        sa.Column("key_hash", sa.LargeBinary(), nullable=False),
        sa.Column("title", sa.Text(), nullable=False),
        sa.Column("markdown", sa.Text(), nullable=False),
        sa.Column("tags", postgresql.ARRAY(sa.Text()), nullable=False),
        sa.Column(
            "metadata",
            postgresql.JSONB(
                none_as_null=True,
            ),
            nullable=False,
        ),
        sa.Column("run_id", sa.Uuid(), nullable=False),
        sa.Column("created_by_id", sa.Uuid(), nullable=True),
        sa.Column(
            "created_at", sa.DateTime(timezone=True), server_default=sa.text("clock_timestamp()"), nullable=False
        ),
        sa.Column(
            "updated_at", sa.DateTime(timezone=True), server_default=sa.text("clock_timestamp()"), nullable=False
        ),
        sa.Column("removed_at", sa.DateTime(timezone=True), nullable=True),
        sa.Column("restored", sa.Boolean(), server_default=sa.text("false"), nullable=False),
        sa.ForeignKeyConstraint(
            ["created_by_id"], ["users.id"], name="fk_documents_created_by_id", ondelete="SET NULL"
        ),
        sa.ForeignKeyConstraint(["folder_id"], ["folders.id"], name="fk_documents_folder_id", ondelete="SET NULL"),
        sa.ForeignKeyConstraint(
            ["pipeline_id"], ["pipelines.id"], name="fk_documents_pipeline_id", ondelete="SET NULL"
        ),
        sa.ForeignKeyConstraint(
            ["workspace_id"], ["workspaces.id"], name="fk_documents_workspace_id", ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("id", name="pk_documents"),
        sa.UniqueConstraint("pipeline_id", "key_hash", name="uq_documents_pipeline_id_key_hash"),
    )
    op.create_index("ix_documents_created_by_id", "documents", ["created_by_id"])
    op.create_index("ix_documents_folder_id_created_at_id", "documents", ["folder_id", "created_at", "id"])
    op.create_index(
        "ix_documents_pipeline_id_created_at_id",
        "documents",
        ["pipeline_id", "created_at", "id"],
        postgresql_where=sa.text("removed_at IS NULL"),
    )
    op.create_index(
        "ix_documents_removed_at", "documents", ["removed_at"], postgresql_where=sa.text("removed_at IS NOT NULL")
    )
    op.create_index("ix_documents_tags", "documents", ["tags"], postgresql_using="gin")
    op.create_index("ix_documents_workspace_id_created_at_id", "documents", ["workspace_id", "created_at", "id"])

    op.create_table(
        "pipeline_hooks",
        sa.Column("pipeline_id", sa.Uuid(), nullable=False),
        sa.Column("secret_hash", sa.LargeBinary(), nullable=False),
        sa.Column("rotated_at", sa.DateTime(timezone=True), nullable=False),
        sa.Column("last_called_at", sa.DateTime(timezone=True), nullable=True),
        sa.Column("run_owed", sa.Boolean(), server_default=sa.text("false"), nullable=False),
        sa.ForeignKeyConstraint(
            ["pipeline_id"], ["pipelines.id"], name="fk_pipeline_hooks_pipeline_id", ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("pipeline_id", name="pk_pipeline_hooks"),
        sa.UniqueConstraint("secret_hash", name="uq_pipeline_hooks_secret_hash"),
    )
    op.create_index("ix_pipeline_hooks_owed", "pipeline_hooks", ["pipeline_id"], postgresql_where=sa.text("run_owed"))

    op.create_table(
        "pipeline_runs",
        sa.Column("id", sa.Uuid(), nullable=False),
        sa.Column("pipeline_id", sa.Uuid(), nullable=False),
        sa.Column("workspace_id", sa.Uuid(), nullable=False),
        sa.Column("status", enum("pipeline_run_status"), nullable=False),
        sa.Column("trigger", enum("pipeline_run_trigger"), nullable=False),
        sa.Column("idempotency_key", sa.String(length=200), nullable=True),
        sa.Column("attempt", sa.Integer(), server_default="0", nullable=False),
        sa.Column("revision", sa.Integer(), server_default="0", nullable=False),
        sa.Column(
            "created_at", sa.DateTime(timezone=True), server_default=sa.text("clock_timestamp()"), nullable=False
        ),
        sa.Column("started_at", sa.DateTime(timezone=True), nullable=True),
        sa.Column("finished_at", sa.DateTime(timezone=True), nullable=True),
        sa.Column("total_duration_ms", sa.BigInteger(), nullable=True),
        sa.Column("documents_indexed", sa.Integer(), server_default="0", nullable=False),
        sa.Column("crawls_attempted", sa.Integer(), server_default="0", nullable=False),
        sa.Column("crawls_succeeded", sa.Integer(), server_default="0", nullable=False),
        sa.Column("charged_micros", sa.BigInteger(), server_default="0", nullable=False),
        sa.Column("result_blob_key", sa.Text(), nullable=True),
        sa.Column("host_version", sa.Text(), nullable=True),
        sa.Column("retained_until", sa.DateTime(timezone=True), nullable=False),
        sa.Column(
            "error",
            postgresql.JSONB(
                none_as_null=True,
            ),
            nullable=True,
        ),
        sa.Column("warnings", postgresql.JSONB(), server_default="[]", nullable=False),
        sa.Column("has_warnings", sa.Boolean(), server_default=sa.text("false"), nullable=False),
        sa.Column("stage_summary", postgresql.JSONB(), server_default="[]", nullable=False),
        sa.Column(
            "results_summary",
            postgresql.JSONB(
                none_as_null=True,
            ),
            server_default="{}",
            nullable=False,
        ),
        sa.Column(
            "inputs",
            postgresql.JSONB(
                none_as_null=True,
            ),
            nullable=False,
        ),
        sa.ForeignKeyConstraint(
            ["pipeline_id"], ["pipelines.id"], name="fk_pipeline_runs_pipeline_id", ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("id", name="pk_pipeline_runs"),
    )
    op.create_index(
        "ix_pipeline_runs_filtered_in_pipeline",
        "pipeline_runs",
        ["pipeline_id", "status", "trigger", "has_warnings", "created_at", "id"],
    )
    op.create_index(
        "ix_pipeline_runs_filtered_in_workspace",
        "pipeline_runs",
        ["workspace_id", "status", "trigger", "has_warnings", "created_at", "id"],
    )
    op.create_index("ix_pipeline_runs_of_pipeline", "pipeline_runs", ["pipeline_id", "created_at", "id"])
    op.create_index("ix_pipeline_runs_of_workspace", "pipeline_runs", ["workspace_id", "created_at", "id"])
    op.create_index("ix_pipeline_runs_retained_until", "pipeline_runs", ["retained_until"])
    op.create_index("ix_pipeline_runs_started_at", "pipeline_runs", ["started_at"])
    op.create_index(
        "uq_pipeline_runs_idempotency_key",
        "pipeline_runs",
        ["pipeline_id", "idempotency_key"],
        unique=True,
        postgresql_where=sa.text("idempotency_key IS NOT NULL"),
    )
    op.create_index(
        "uq_pipeline_runs_in_flight",
        "pipeline_runs",
        ["pipeline_id"],
        unique=True,
        postgresql_where=sa.text("status IN ('pending', 'running') AND trigger <> 'upload'"),
    )
    op.create_index(
        "uq_pipeline_runs_running_upload",
        "pipeline_runs",
        ["pipeline_id"],
        unique=True,
        postgresql_where=sa.text("status = 'running' AND trigger = 'upload'"),
    )

    op.create_table(
        "skipped_slots",
        sa.Column("pipeline_id", sa.Uuid(), nullable=False),
        sa.Column("at", sa.DateTime(timezone=True), nullable=False),
        sa.Column("last_at", sa.DateTime(timezone=True), nullable=False),
        sa.Column("count", sa.Integer(), nullable=False),
        sa.Column("reason", enum("slot_skip_reason"), nullable=False),
        sa.ForeignKeyConstraint(
            ["pipeline_id"], ["pipelines.id"], name="fk_skipped_slots_pipeline_id", ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("pipeline_id", "at", name="pk_skipped_slots"),
    )
    op.create_index("ix_skipped_slots_at", "skipped_slots", ["at"])

    op.create_table(
        "source_states",
        sa.Column("pipeline_id", sa.Uuid(), nullable=False),
        sa.Column("key_hash", sa.LargeBinary(), nullable=False),
        sa.Column("key", sa.Text(), nullable=False),
        sa.Column("last_run_id", sa.Uuid(), nullable=False),
        sa.Column("seen_at", sa.DateTime(timezone=True), server_default=sa.text("clock_timestamp()"), nullable=False),
        sa.Column("depth", sa.Integer(), nullable=False),
        sa.Column(
            "context",
            postgresql.JSONB(
                none_as_null=True,
            ),
            nullable=False,
        ),
        sa.Column("failure", sa.Text(), nullable=True),
        sa.Column("outcome", enum("run_item_outcome"), nullable=True),
        sa.Column("reason", sa.Text(), nullable=True),
        sa.Column("node_id", sa.Text(), nullable=True),
        sa.Column("fingerprint", sa.Text(), nullable=True),
        sa.Column("version", sa.Text(), nullable=True),
        sa.Column("body_digest", sa.Text(), nullable=True),
        sa.Column("content_digest", sa.Text(), nullable=True),
        sa.Column(
            "receipts",
            postgresql.JSONB(
                none_as_null=True,
            ),
            nullable=True,
        ),
        sa.Column("kind", sa.Text(), nullable=True),
        sa.Column("links", postgresql.ARRAY(sa.Text()), nullable=True),
        sa.Column("former_links", postgresql.ARRAY(sa.Text()), nullable=True),
        sa.ForeignKeyConstraint(
            ["pipeline_id"], ["pipelines.id"], name="fk_source_states_pipeline_id", ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("pipeline_id", "key_hash", name="pk_source_states"),
    )

    op.create_table(
        "hook_calls",
        sa.Column("pipeline_id", sa.Uuid(), nullable=False),
        sa.Column("key", sa.String(length=200), nullable=False),
        sa.Column("at", sa.DateTime(timezone=True), server_default=sa.text("clock_timestamp()"), nullable=False),
        sa.Column("run_id", sa.Uuid(), nullable=True),
        sa.ForeignKeyConstraint(
            ["pipeline_id"], ["pipeline_hooks.pipeline_id"], name="fk_hook_calls_pipeline_id", ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("pipeline_id", "key", name="pk_hook_calls"),
    )
    op.create_index("ix_hook_calls_at", "hook_calls", ["at"])

    op.create_table(
        "originals",
        sa.Column("id", sa.Uuid(), nullable=False),
        sa.Column("workspace_id", sa.Uuid(), nullable=False),
        sa.Column("run_id", sa.Uuid(), nullable=False),
        sa.Column("sent_to", sa.Uuid(), nullable=True),
        sa.Column("position", sa.Integer(), nullable=False),
        sa.Column("sent_name", sa.Text(), nullable=False),
        sa.Column("plain_name", sa.Text(), nullable=False),
        sa.Column("media_type", sa.Text(), nullable=True),
        sa.Column("size", sa.Integer(), nullable=False),
        sa.Column("sha256", sa.Text(), nullable=False),
        sa.Column("blob_prefix", sa.Text(), nullable=False),
        sa.Column("name", sa.Text(), nullable=False),
        sa.Column("identity", sa.Uuid(), nullable=True),
        sa.Column("document_id", sa.Uuid(), nullable=True),
        sa.Column("filed_in", sa.Uuid(), nullable=True),
        sa.ForeignKeyConstraint(
            ["document_id"], ["documents.id"], name="fk_originals_document_id", ondelete="SET NULL"
        ),
        sa.ForeignKeyConstraint(
            ["workspace_id"], ["workspaces.id"], name="fk_originals_workspace_id", ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("id", name="pk_originals"),
    )
    op.create_index("ix_originals_document_id", "originals", ["document_id"])
    op.create_index("ix_originals_run_id", "originals", ["run_id"])
    op.create_index("ix_originals_unused", "originals", ["run_id"], postgresql_where=sa.text("document_id IS NULL"))
    op.create_index("ix_originals_workspace_id_plain_name", "originals", ["workspace_id", "plain_name"])

    op.create_table(
        "passages",
        sa.Column("document_id", sa.Uuid(), nullable=False),
        sa.Column("number", sa.Integer(), nullable=False),
        sa.Column("heading", sa.Text(), nullable=False),
        sa.Column("text", sa.Text(), nullable=False),
        sa.ForeignKeyConstraint(["document_id"], ["documents.id"], name="fk_passages_document_id", ondelete="CASCADE"),
        sa.PrimaryKeyConstraint("document_id", "number", name="pk_passages"),
    )

    op.create_table(
        "result_parts",
        sa.Column("run_id", sa.Uuid(), nullable=False),
        sa.Column("number", sa.Integer(), nullable=False),
        sa.Column("blob_key", sa.Text(), nullable=False),
        sa.ForeignKeyConstraint(["run_id"], ["pipeline_runs.id"], name="fk_result_parts_run_id", ondelete="CASCADE"),
        sa.PrimaryKeyConstraint("run_id", "number", name="pk_result_parts"),
    )

    op.create_table(
        "run_items",
        sa.Column("run_id", sa.Uuid(), nullable=False),
        sa.Column("key_hash", sa.LargeBinary(), nullable=False),
        sa.Column("workspace_id", sa.Uuid(), nullable=False),
        sa.Column("key", sa.Text(), nullable=False),
        sa.Column("position", sa.BigInteger(), nullable=False),
        sa.Column("depth", sa.Integer(), nullable=False),
        sa.Column("visited_depth", sa.Integer(), nullable=True),
        sa.Column(
            "context",
            postgresql.JSONB(
                none_as_null=True,
            ),
            nullable=False,
        ),
        sa.Column("outcome", enum("run_item_outcome"), nullable=True),
        sa.Column("reason", sa.Text(), nullable=True),
        sa.Column("node_id", sa.Text(), nullable=True),
        sa.Column("document_id", sa.Uuid(), nullable=True),
        sa.ForeignKeyConstraint(["run_id"], ["pipeline_runs.id"], name="fk_run_items_run_id", ondelete="CASCADE"),
        sa.PrimaryKeyConstraint("run_id", "key_hash", name="pk_run_items"),
    )
    op.create_index(
        "ix_run_items_open",
        "run_items",
        ["run_id", "depth", "position"],
        postgresql_where=sa.text("visited_depth IS DISTINCT FROM depth"),
    )
    op.create_index(
        "ix_run_items_report",
        "run_items",
        ["run_id", "outcome", "position"],
        postgresql_where=sa.text("outcome IS NOT NULL"),
    )

    op.create_table(
        "run_leases",
        sa.Column("run_id", sa.Uuid(), nullable=False),
        sa.Column("attempt", sa.Integer(), server_default="0", nullable=False),
        sa.Column("expires_at", sa.DateTime(timezone=True), nullable=True),
        sa.Column("queued_at", sa.DateTime(timezone=True), server_default=sa.text("clock_timestamp()"), nullable=False),
        sa.Column("deaths", sa.Integer(), server_default="0", nullable=False),
        sa.Column(
            "checkpoint",
            postgresql.JSONB(
                none_as_null=True,
            ),
            server_default="{}",
            nullable=False,
        ),
        sa.ForeignKeyConstraint(["run_id"], ["pipeline_runs.id"], name="fk_run_leases_run_id", ondelete="CASCADE"),
        sa.PrimaryKeyConstraint("run_id", name="pk_run_leases"),
    )

    op.create_table(
        "segments",
        sa.Column("document_id", sa.Uuid(), nullable=False),
        sa.Column("first_passage", sa.Integer(), nullable=False),
        sa.Column("workspace_id", sa.Uuid(), nullable=False),
        sa.Column("length", sa.Integer(), nullable=False),
        sa.Column("sample_level", sa.SmallInteger(), nullable=False),
        sa.Column("vector", postgresql.TSVECTOR(), nullable=False),
        sa.ForeignKeyConstraint(["document_id"], ["documents.id"], name="fk_segments_document_id", ondelete="CASCADE"),
        sa.PrimaryKeyConstraint("document_id", "first_passage", name="pk_segments"),
    )
    op.create_index(
        "ix_segments_vector",
        "segments",
        ["vector"],
        postgresql_using="gin",
        postgresql_with={"gin_pending_list_limit": "512"},
    )
    op.create_index(
        "ix_segments_workspace_id_sample_level",
        "segments",
        ["workspace_id", "sample_level"],
        postgresql_include=["length"],
    )
