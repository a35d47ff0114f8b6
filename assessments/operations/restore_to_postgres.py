"""Loading an embedded install's backup into an empty PostgreSQL and Redis."""

import time
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from django.apps import apps
from django.contrib.contenttypes.models import ContentType
from django.core.management import call_command
from django.core.management.color import no_style
from django.db import connection, connections, transaction
from django.db.backends.sqlite3.base import DatabaseWrapper

from assessments.lib.errors import Refused
from assessments.models.assessment import Assessment
from assessments.models.staff import User
from assessments.operations import backup
from assessments.operations.key_rotation import rotate
from proxy import accounts
from proxy.connection import live
from proxy.encryption import split_keys
from proxy.live import open_live
from proxy.models import Upstream

SOURCE = "backup"


def restore_scaled(source: Path) -> None:
    """The database must have been migrated. All of the records arrive, or none."""
    if any(model.objects.exists() for model in (User, Upstream, Assessment)):
        raise Refused("The database holds an install already. Restore into an empty one.")
    with backup.unpacked(source) as files, _attached(files / backup.RECORDS):
        call_command("migrate", database=SOURCE, verbosity=0, skip_checks=True)
        keys = files / backup.ENCRYPTION_KEYS
        with transaction.atomic():
            _copy_tables()
            rotate(split_keys(keys.read_text()) if keys.exists() else [])
        accounts.reconcile()
        _copy_journal(files / backup.JOURNAL)


@contextmanager
def _attached(path: Path) -> Iterator[None]:
    options = {"ENGINE": "django.db.backends.sqlite3", "NAME": str(path), "OPTIONS": {}}
    connections[SOURCE] = DatabaseWrapper(connection.settings_dict | options, SOURCE)
    try:
        yield
    finally:
        connections[SOURCE].close()
        del connections[SOURCE]


def _copy_tables() -> None:
    # Migrating made these with other ids than the backup's rows refer to.
    ContentType.objects.all().delete()
    models = [
        model for model in apps.get_models(include_auto_created=True) if not model._meta.proxy
    ]
    for model in models:
        for row in model._base_manager.using(SOURCE).order_by().iterator(chunk_size=100):
            # Raw, so that times of creation are kept. Foreign keys are checked at the commit.
            row.save_base(raw=True, force_insert=True, using="default")
    with connection.cursor() as cursor:
        for statement in connection.ops.sequence_reset_sql(no_style(), models):
            cursor.execute(statement)
    ContentType.objects.clear_cache()


def _copy_journal(path: Path) -> None:
    """Calls that no worker had stored when the backup was made."""
    with closing(open_live(str(path))) as journal:
        while journal.backlog().entries:
            entries = journal.claim()
            for entry in entries:
                live().append(entry.account_id, entry.header, entry.body)
            journal.acknowledge(entries)
            if not entries:
                # A worker held the rest at that moment, and its lease has yet to run out.
                time.sleep(1)
