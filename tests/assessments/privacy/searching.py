"""Looking for a person's traces from outside Hermes's own code."""

import subprocess
from pathlib import Path

import psycopg
import redis
from django.conf import settings
from django.db import connection


def traces(*needles):
    """In the test process's own stores."""
    if not settings.SCALED:
        return in_folder(settings.DATA_DIR, needles) + in_folder(
            Path(settings.LIVE_URL).parent, needles
        )
    with connection.cursor() as cursor:
        return in_postgres(cursor, needles) + in_redis(settings.REDIS_URL, needles)


def traces_in(install, *needles):
    if not install.postgres:
        return in_folder(install.data_dir, needles)
    with psycopg.connect(install.postgres.url()) as database:
        return in_postgres(database.cursor(), needles) + in_redis(install.redis.url, needles)


def in_folder(folder, needles):
    # In another process: closing a file here would drop this process's SQLite locks on it.
    search = ["grep", "--recursive", "--files-with-matches", "--fixed-strings", "--no-messages"]
    return [
        (Path(path).name, needle)
        for needle in needles
        for path in subprocess.run(
            [*search, needle, folder], capture_output=True, text=True, check=False
        ).stdout.splitlines()
    ]


def in_postgres(cursor, needles):
    found = []
    cursor.execute("SELECT tablename FROM pg_tables WHERE schemaname = 'public'")
    for (table,) in cursor.fetchall():
        cursor.execute(f'SELECT row::text FROM "{table}" row')
        rows = " ".join(row for (row,) in cursor.fetchall())
        found += [(table, n) for n in needles if n in rows or n.encode().hex() in rows]
    return found


def in_redis(url, needles):
    with redis.Redis.from_url(url) as client:
        client.config_set("rdbcompression", "no")
        held = {key: key + (client.dump(key) or b"") for key in client.scan_iter()}
    return [(key, n) for key, value in held.items() for n in needles if n.encode() in value]
