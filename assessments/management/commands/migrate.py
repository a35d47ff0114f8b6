from typing import Any

from django.core.management.commands import migrate
from django.db import connections
from django.db.migrations.executor import MigrationExecutor

from assessments.operations.analyst_view import create_view, view_lifted


class Command(migrate.Command):
    """Django's own, with the analysts' view kept out of its way."""

    def handle(self, *args: Any, **options: Any) -> None:
        connection = connections[options["database"]]
        executor = MigrationExecutor(connection)
        pending = executor.migration_plan(executor.loader.graph.leaf_nodes())
        if options["plan"] or options["check_unapplied"]:
            super().handle(*args, **options)
        elif pending or options["migration_name"]:
            with view_lifted(connection):
                super().handle(*args, **options)
        else:
            super().handle(*args, **options)
            create_view(connection, readers=[])
