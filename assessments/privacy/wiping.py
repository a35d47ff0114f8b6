"""Making files forget what has been deleted from them."""

from django.db import connection

from proxy.archive.removal import wipe_deleted
from proxy.connection import live


def wipe_files() -> None:
    """Call after the commit. The gateway has a file of its own, and so does not wait for this."""
    if connection.vendor == "sqlite":
        # `secure_delete` misses the copies that SQLite leaves when it moves rows between pages.
        with connection.cursor() as cursor:
            cursor.execute("VACUUM")
    wipe_deleted()
    live().wipe()
