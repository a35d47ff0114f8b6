"""Copying an embedded install to one file, and reading such a file back."""

import json
import os
import shutil
import sqlite3
import tempfile
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path

from django.conf import settings
from django.utils import timezone

from assessments import audit
from assessments.lib.disk import SPARE_BYTES, free_bytes
from assessments.lib.errors import Refused

FORMAT = "hermes-backup"
FORMAT_VERSION = 1
MANIFEST = "manifest.json"
JOURNAL, RECORDS = "live.sqlite3", "hermes.sqlite3"
ENCRYPTION_KEYS = "encryption-keys"
SECRETS = ("secret-key", ENCRYPTION_KEYS)


def back_up(target: Path) -> None:
    if settings.SCALED:
        raise Refused("This install is on PostgreSQL: back it up with pg_dump.")
    if target.exists():
        raise Refused(f"{target} exists already. Choose another name.")
    folder: Path = settings.DATA_DIR
    _require_room(folder, target)
    audit.record(audit.SYSTEM, "backed_up")
    manifest = {
        "format": FORMAT,
        "format_version": FORMAT_VERSION,
        "at": timezone.now().isoformat(),
    }
    try:
        # Private, and beside the target so that it appears whole or not at all.
        with tempfile.TemporaryDirectory(dir=target.parent) as scratch:
            draft = Path(scratch, "backup.zip")
            with zipfile.ZipFile(draft, "w", zipfile.ZIP_DEFLATED) as archive:
                archive.writestr(MANIFEST, json.dumps(manifest))
                # The journal first: an entry leaves it only once it is in the records.
                for name in (JOURNAL, RECORDS):
                    _snapshot(folder / name, Path(scratch, name))
                for name in (JOURNAL, RECORDS):
                    archive.write(Path(scratch, name), name)
                for name in SECRETS:
                    if (folder / name).exists():
                        archive.write(folder / name, name)
            draft.chmod(0o600)
            with draft.open("rb") as written:
                os.fsync(written.fileno())
            draft.rename(target)
    except (OSError, sqlite3.Error) as error:
        raise Refused(f"Cannot write {target}: {getattr(error, 'strerror', error)}.") from None


def _require_room(folder: Path, target: Path) -> None:
    """A backup that filled the data folder's disk would stop every candidate's calls."""
    with suppress(OSError):
        # A copy of each file, and then the archive of those.
        needed = 2 * sum(file.stat().st_size for file in folder.glob("*.sqlite3*")) + SPARE_BYTES
        shares_disk = target.parent.stat().st_dev == folder.stat().st_dev
        if shares_disk and free_bytes() < needed:
            raise Refused(
                f"A backup needs {needed >> 20:,} MB free beside it, and the data folder's disk "
                "has less. Write it to another disk."
            )


def _snapshot(source: Path, copy: Path) -> None:
    with closing(sqlite3.connect(source, timeout=30)) as live, closing(sqlite3.connect(copy)) as to:
        live.backup(to)


@contextmanager
def unpacked(source: Path) -> Iterator[Path]:
    """A folder with the backup's files, each of which has passed its checksum."""
    with tempfile.TemporaryDirectory(dir=settings.DATA_DIR) as scratch:
        try:
            with zipfile.ZipFile(source) as archive:
                _check(json.loads(archive.read(MANIFEST)))
                for name in (JOURNAL, RECORDS, *set(SECRETS) & set(archive.namelist())):
                    Path(archive.extract(name, scratch)).chmod(0o600)
        except OSError as error:
            raise Refused(f"Cannot read {source}: {error.strerror}.") from None
        except (zipfile.BadZipFile, zlib.error, EOFError, KeyError, ValueError):
            raise Refused(f"{source} is not a Hermes backup, or is damaged.") from None
        yield Path(scratch)


def _check(manifest: dict[str, object]) -> None:
    if manifest["format"] != FORMAT:
        raise ValueError
    if manifest["format_version"] != FORMAT_VERSION:
        raise Refused("A newer release made this backup. Upgrade Hermes, then restore it.")


def restore_embedded(source: Path) -> None:
    folder: Path = settings.DATA_DIR
    if (folder / RECORDS).exists() and (folder / RECORDS).stat().st_size:
        raise Refused(
            f"{folder} holds an install already. Stop it and move the folder away, or set "
            "HERMES_DATA_DIR to a new one."
        )
    with unpacked(source) as files:
        # The records go last, so that a restore that was cut short can be run again.
        for name in (*SECRETS, JOURNAL, RECORDS):
            if (files / name).exists():
                shutil.move(files / name, folder / name)
