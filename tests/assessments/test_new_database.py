import re

import pytest
from django.conf import settings
from django.db import connection, connections
from django.db.migrations.executor import MigrationExecutor

from assessments.management.schema import create_tables

pytestmark = pytest.mark.skipif(settings.SCALED, reason="PostgreSQL always runs the migrations")


def described(database):
    """Whatever the order of a table's columns."""
    with database.cursor() as cursor:
        cursor.execute("SELECT name, sql FROM sqlite_master WHERE type != 'view' AND sql NOT NULL")
        return {name: sorted(re.findall(r"\w+", sql)) for name, sql in cursor.fetchall()}


def test_new_tables_are_as_the_migrations_make_them(db, tmp_path):
    fresh = connection.copy("fresh")
    fresh.settings_dict["NAME"] = tmp_path / "fresh.sqlite3"
    connections["fresh"] = fresh
    try:
        create_tables(fresh)

        assert described(fresh) == described(connection)
        executor = MigrationExecutor(fresh)
        assert not executor.migration_plan(executor.loader.graph.leaf_nodes())
    finally:
        fresh.close()
        del connections["fresh"]
