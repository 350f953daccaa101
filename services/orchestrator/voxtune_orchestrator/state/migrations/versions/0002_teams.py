"""Usage, webhooks, filtered lists and a quota on inference. No existing table changes."""

import sqlalchemy as sa
from alembic import op

revision = "0002"
down_revision = "0001"

COUNTER = sa.BigInteger().with_variant(sa.Integer(), "sqlite")


def upgrade() -> None:
    op.create_table(
        "usage",
        sa.Column("number", COUNTER, primary_key=True),
        *(
            sa.Column(name, sa.String, nullable=False)
            for name in ("project", "task_id", "name", "service", "device_name")
        ),
        sa.Column("device_count", sa.Integer, nullable=False),
        sa.Column("started_at", sa.Double, nullable=False),
        sa.Column("ended_at", sa.Double, index=True),
    )
    op.create_index("usage_by_project", "usage", ["project", "number"])
    op.create_table(
        "outbox",
        sa.Column("number", COUNTER, primary_key=True),
        *(sa.Column(name, sa.String, nullable=False) for name in ("message_id", "target", "payload")),
        sa.Column("tries", sa.Integer, nullable=False),
        sa.Column("made_at", sa.Double, nullable=False),
        sa.Column("due_at", sa.Double, nullable=False, index=True),
    )
    # The orchestrator fills it with what was stored before, since that takes reading the messages.
    op.create_table(
        "listings",
        sa.Column("id", sa.String, primary_key=True),
        sa.Column("number", sa.BigInteger, nullable=False),
        *(sa.Column(name, sa.String, nullable=False) for name in ("project", "kind", "name", "tags")),
    )
    op.create_index("listings_by_project", "listings", ["project", "kind", "number"])
    op.create_table(
        "inference_calls",
        sa.Column("id", sa.String, primary_key=True),
        sa.Column("project", sa.String, nullable=False),
        sa.Column("held_until", sa.Double, nullable=False),
    )
