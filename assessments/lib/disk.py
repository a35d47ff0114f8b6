"""How much room an embedded install's database takes, and how much is left beside it."""

import shutil

from django.conf import settings
from django.db import connection

# Left over for the journal, without which every candidate's calls are refused.
SPARE_BYTES = 50 * 2**20


def free_bytes() -> int:
    return shutil.disk_usage(settings.DATA_DIR).free


def database_bytes() -> int:
    """What is in use of SQLite's file."""
    with connection.cursor() as cursor:
        cursor.execute(
            "SELECT (page_count - freelist_count) * page_size "
            "FROM pragma_page_count, pragma_freelist_count, pragma_page_size"
        )
        return int(cursor.fetchone()[0])


def missing_room() -> int:
    """In bytes, for a rewrite. SQLite makes a temporary copy, and then writes it to its log."""
    return max(2 * database_bytes() + SPARE_BYTES - free_bytes(), 0)
