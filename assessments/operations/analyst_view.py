"""The SQL view for analysts. It is no migration, so that it never stands in the way of one."""

from collections.abc import Iterator
from contextlib import contextmanager

from django.db import transaction
from django.db.backends.base.base import BaseDatabaseWrapper

VIEW = "hermes_exchanges"

# Leaves out whoever `access.CONTENT_IS_OPEN` does, and trials.
_QUERY = """
    SELECT
        x.id AS exchange_id, a.slug AS assessment, a.is_sample,
        e.id AS candidate_id, e.name AS candidate, x.tool, x.upstream_name AS provider,
        x.protocol, x.operation, x.model_requested, x.model, x.outcome, x.status,
        x.started_at, x.first_byte_ms, x.response_time_ms,
        x.input_tokens, x.cached_input_tokens, x.output_tokens, x.usage_estimated,
        x.cost_micros / 1000000.0 AS cost_usd, x.preview
    FROM proxy_exchange x
    JOIN assessments_enrollment e ON e.account_id = x.account_id
    JOIN assessments_assessment a ON a.id = e.assessment_id
    WHERE e.state NOT IN ('withdrawn', 'erased')
        AND e.restricted_at IS NULL AND e.content_erased_at IS NULL AND NOT e.is_trial
        AND NOT e.removing_passage
"""
_READERS = """
    SELECT CASE grantee WHEN 0 THEN 'PUBLIC' ELSE grantee::regrole::text END
    FROM pg_class, aclexplode(relacl)
    WHERE pg_class.oid = to_regclass(%s) AND privilege_type = 'SELECT'
"""


@contextmanager
def view_lifted(connection: BaseDatabaseWrapper) -> Iterator[None]:
    """Drop the view while the schema changes. Whoever could read it can read the new one."""
    readers = []
    with connection.cursor() as cursor:
        if connection.vendor == "postgresql":
            cursor.execute(_READERS, [VIEW])
            readers = [name for (name,) in cursor.fetchall()]
            cursor.execute(f"DROP VIEW IF EXISTS {VIEW} CASCADE")
        else:
            cursor.execute(f"DROP VIEW IF EXISTS {VIEW}")
    yield
    create_view(connection, readers)


def create_view(connection: BaseDatabaseWrapper, readers: list[str]) -> None:
    with transaction.atomic(connection.alias), connection.cursor() as cursor:
        tables = connection.introspection.table_names(cursor, include_views=True)
        if VIEW in tables or "assessments_enrollment" not in tables:
            return
        cursor.execute(f"CREATE VIEW {VIEW} AS {_QUERY}")
        for reader in readers:
            cursor.execute(f"GRANT SELECT ON {VIEW} TO {reader}")
