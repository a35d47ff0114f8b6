"""Opens the database, and brings its tables up to date."""

import sqlite3
from contextlib import contextmanager

MIGRATIONS = [
    """
    CREATE TABLE workshops (
        id INTEGER PRIMARY KEY,
        title TEXT NOT NULL,
        starts_at REAL NOT NULL,
        capacity INTEGER NOT NULL
    );
    CREATE TABLE bookings (
        id INTEGER PRIMARY KEY AUTOINCREMENT,
        workshop_id INTEGER NOT NULL REFERENCES workshops,
        email TEXT NOT NULL,
        seats INTEGER NOT NULL,
        UNIQUE (workshop_id, email)
    );
    CREATE TABLE outbox (
        id INTEGER PRIMARY KEY,
        recipient TEXT NOT NULL,
        kind TEXT NOT NULL,
        workshop_id INTEGER NOT NULL REFERENCES workshops
    );
    """,
    "ALTER TABLE workshops ADD COLUMN cancelled INTEGER NOT NULL DEFAULT 0;",
]


def connect(path):
    db = sqlite3.connect(path, isolation_level=None)
    db.row_factory = sqlite3.Row
    db.execute("PRAGMA foreign_keys = ON")
    (version,) = db.execute("PRAGMA user_version").fetchone()
    for number, script in enumerate(MIGRATIONS[version:], version + 1):
        db.executescript(f"BEGIN; {script} PRAGMA user_version = {number}; COMMIT;")
    return db


@contextmanager
def transaction(db):
    """Takes the write lock first, so that two requests cannot both see the last seat."""
    db.execute("BEGIN IMMEDIATE")
    try:
        yield
    except BaseException:
        db.execute("ROLLBACK")
        raise
    db.execute("COMMIT")
