"""Reads what the set-up script sends: gzip of one line of JSON, and then the files' bytes."""

import io
import zlib
from datetime import datetime
from typing import Annotated, Literal
from uuid import UUID

import msgspec
from msgspec import Meta, Struct

from assessments.lib import trees
from assessments.lib.errors import Refused

MEDIA_TYPE = "application/vnd.hermes.record"
MAX_FILE_BYTES = 1_000_000
MAX_PROJECT_BYTES = 25_000_000
MAX_FILES = 10_000
MAX_HEADER_BYTES = 4_000_000
MAX_LEFT_OUT = 200
# One member only. The gzip module reads padding and empty members a byte at a time.
_GZIP = zlib.MAX_WBITS | 16

Time = Annotated[datetime, Meta(tz=True)]
Name = Annotated[str, Meta(max_length=200)]


class OverLimit(Refused):
    pass


class Entry(Struct):
    path: str
    deleted: bool = False
    mode: Literal["100644", "100755", "120000"] = "100644"
    size: Annotated[int, Meta(ge=0)] = 0
    modified_at: Time | None = None


class LeftOut(Struct):
    path: str
    reason: Name


class Commit(Struct):
    id: Annotated[str, Meta(pattern=r"\A[0-9a-f]{0,64}\Z")] = ""
    message: str = ""


class _Record(Struct, tag_field="kind", kw_only=True):
    id: UUID
    taken_at: Time


class SnapshotRecord(_Record, tag="snapshot"):
    # Null if `files` is the whole project.
    parent: UUID | None = None
    worktree: Name = ""
    # The folder on the candidate's machine. Not kept, but it tells the masker their login.
    root: Annotated[str, Meta(max_length=4096)] = ""
    files: list[Entry] = []
    left_out: Annotated[list[LeftOut], Meta(max_length=MAX_LEFT_OUT)] = []
    commit: Commit | None = None
    unchanged_at: Time | None = None


class StartRecord(SnapshotRecord, tag="start"):
    pass


class TestRunRecord(_Record, tag="test"):
    started_at: Time
    command: str
    exit_code: Annotated[int, Meta(ge=-(2**32), le=2**32)]
    output: Annotated[str, Meta(max_length=250_000)] = ""
    snapshot: UUID | None = None


class WatchingRecord(_Record, tag="watching"):
    since: Time


Record = SnapshotRecord | StartRecord | TestRunRecord | WatchingRecord
_DECODER: msgspec.json.Decoder[Record] = msgspec.json.Decoder(Record)


def read_upload(sent: bytes) -> tuple[Record, dict[str, bytes]]:
    """The record, and its files' contents by path. Limits are checked before any file is read."""
    inflater = zlib.decompressobj(_GZIP)
    try:
        header, line_end, start = inflater.decompress(sent, MAX_HEADER_BYTES + 1).partition(b"\n")
        if len(header + line_end) > MAX_HEADER_BYTES:
            raise OverLimit(f"The record's first line is over {MAX_HEADER_BYTES // 10**6} MB.")
        if not (line_end or inflater.eof):
            raise EOFError
        record = _DECODER.decode(header)
        entries = _checked(record.files) if isinstance(record, SnapshotRecord) else []
        size = sum(entry.size for entry in entries)
        body = start + inflater.decompress(inflater.unconsumed_tail, max(size - len(start), 0) + 1)
        if len(body) <= size and (not inflater.eof or inflater.unused_data):
            raise EOFError
    except (zlib.error, EOFError):
        raise Refused("The upload is not gzip, or was cut short.") from None
    except (msgspec.DecodeError, UnicodeDecodeError, RecursionError) as error:
        raise Refused(f"The record cannot be read: {str(error)[:300]}") from None
    if len(body) != size:
        raise Refused("The files' bytes do not add up to the sizes that the record gives.")
    files = io.BytesIO(body)
    contents = {entry.path: files.read(entry.size) for entry in entries}
    for entry in entries:
        if entry.mode == trees.LINK:
            trees.check_link(entry.path, contents[entry.path])
    return record, contents


def check_size(sizes: list[int]) -> None:
    if len(sizes) > MAX_FILES:
        raise OverLimit(f"The project has over {MAX_FILES:,} files, which is the limit.")
    if sum(sizes) > MAX_PROJECT_BYTES:
        raise OverLimit(f"The project is over {MAX_PROJECT_BYTES // 10**6} MB, which is the limit.")


def _checked(entries: list[Entry]) -> list[Entry]:
    """Those that have content."""
    if len(entries) > 2 * MAX_FILES:
        raise OverLimit(f"The project has over {MAX_FILES:,} files, which is the limit.")
    for entry in entries:
        trees.check_path(entry.path)
        if entry.size > MAX_FILE_BYTES:
            raise OverLimit(
                f"{entry.path[:200]!r} is over {MAX_FILE_BYTES // 10**6} MB, the limit for a file."
            )
    if len({entry.path for entry in entries}) < len(entries):
        raise Refused("The record names a path twice.")
    present = [entry for entry in entries if not entry.deleted]
    check_size([entry.size for entry in present])
    return present
