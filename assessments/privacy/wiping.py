"""Making files forget what has been deleted from them."""

import shutil
from pathlib import Path

from django.db import connection

from proxy.archive.removal import wipe_deleted
from proxy.connection import live

# Left over for the journal, without which every candidate's calls are refused.
SPARE_BYTES = 50 * 1024 * 1024


def missing_room() -> int:
    """In bytes. SQLite rewrites its file through a temporary copy, and then through its log."""
    file = Path(connection.settings_dict["NAME"])
    if connection.vendor != "sqlite" or not file.is_file():
        return 0
    return max(2 * file.stat().st_size + SPARE_BYTES - shutil.disk_usage(file).free, 0)


def wipe_files() -> bool:
    """Call after the commit. False, with nothing done, if the disk has no room for it.

    The gateway has a file of its own, and so does not wait for this.
    """
    if missing_room():
        return False
    if connection.vendor == "sqlite":
        # `secure_delete` misses the copies that SQLite leaves when it moves rows between pages.
        with connection.cursor() as cursor:
            cursor.execute("VACUUM")
    wipe_deleted()
    live().wipe()
    return True
