"""Bringing the database up to this release."""

import fcntl
from collections.abc import Iterator
from contextlib import contextmanager

from django.apps import apps
from django.conf import settings
from django.core.management import call_command
from django.db import connection, connections
from django.db.backends.base.base import BaseDatabaseWrapper
from django.db.migrations.executor import MigrationExecutor

MIGRATION_LOCK = 0x4845524D


def is_migrated() -> bool:
    executor = MigrationExecutor(connection)
    return not executor.migration_plan(executor.loader.graph.leaf_nodes())


def migrate() -> None:
    """Several processes may start together, and only one may migrate."""
    with _lock():
        if is_migrated():
            return
        if not (settings.SCALED or connection.introspection.table_names()):
            create_tables(connections["default"])
        call_command("migrate", verbosity=0, interactive=False, skip_checks=True)


def create_tables(empty: BaseDatabaseWrapper) -> None:
    """As the migrations would leave them. SQLite takes seconds longer to replay those."""
    executor = MigrationExecutor(empty)
    executor.recorder.ensure_schema()
    with empty.schema_editor() as editor:
        for model in apps.get_models():
            if model._meta.can_migrate(empty):
                editor.create_model(model)
        for app, name in executor.loader.graph.nodes:
            executor.recorder.record_applied(app, name)


@contextmanager
def _lock() -> Iterator[None]:
    if settings.SCALED:
        with connection.cursor() as cursor:
            cursor.execute("SELECT pg_advisory_lock(%s)", [MIGRATION_LOCK])
            try:
                yield
            finally:
                cursor.execute("SELECT pg_advisory_unlock(%s)", [MIGRATION_LOCK])
    else:
        with (settings.DATA_DIR / "migrate.lock").open("w") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            yield
