"""Where each line of a file came from, and how that is stored."""

import hashlib
import zlib
from itertools import groupby
from typing import NamedTuple
from uuid import UUID

import msgspec

from assessments.models.snapshots import SnapshotChange

_RAW_DEFLATE = -15


class Mark(NamedTuple):
    """The step that brought a line, and its place in that snapshot's `sources`, from 1."""

    number: int
    # 0 is outside the agent.
    source: int


FROM_THE_START = Mark(0, 0)


def content_key(enrollment_id: UUID, digest: str) -> int:
    hashed = hashlib.sha256(enrollment_id.bytes + digest.encode()).digest()
    return int.from_bytes(hashed[:8], signed=True)


def pack(marks: list[Mark]) -> bytes:
    runs = [(len(list(alike)), *mark) for mark, alike in groupby(marks)]
    columns = list(zip(*runs, strict=True))
    return zlib.compress(msgspec.msgpack.encode(columns), wbits=_RAW_DEFLATE) if runs else b""


def unpack(packed: bytes) -> list[Mark]:
    columns = msgspec.msgpack.decode(zlib.decompress(packed, _RAW_DEFLATE)) if packed else []
    return [mark for count, *run in zip(*columns, strict=True) for mark in [Mark(*run)] * count]


def stored_marks(enrollment_id: UUID, digest: str, number: int) -> list[Mark] | None:
    """As of that step. None if no step had brought this content, so that it is the starter's."""
    changes = SnapshotChange.objects.filter(content_key=content_key(enrollment_id, digest))
    latest = changes.filter(snapshot__number__lte=number).order_by("-snapshot__number", "-pk")
    packed = latest.values_list("lines", flat=True).first()
    return None if packed is None else unpack(bytes(packed))
