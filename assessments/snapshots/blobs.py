"""Stores each distinct content once for a candidate: compressed against its last version, then
encrypted under that candidate's key. Destroying the key erases them all, with no rewrite.
"""

import secrets
from collections.abc import Iterable, Mapping
from functools import cached_property
from typing import NamedTuple

import zstandard
from cryptography.exceptions import InvalidTag
from cryptography.hazmat.primitives.ciphers.aead import AESSIV
from django.db import transaction
from django.db.models import F

from assessments.lib.errors import Conflict, Refused
from assessments.lib.trees import digest_of
from assessments.models.snapshots import Blob, BlobKey, SnapshotState
from proxy.archive.codec import DamagedBody

MAX_STORED_BYTES = 200_000_000

# Version 8 is based on 0, 16 on 8, 64 on 0, and 512 on nothing: any reads back in 22 steps.
_STRIDES = (64, 8, 1)
_CHAIN_LENGTH = 512
_KEY_BYTES = 32
# SQLite leaves stray copies of a row's start when it moves rows between pages. What lies past the
# first page is on an overflow page, which never moves and is zeroed when the row is deleted.
_PADDING = bytes(4096)
_BATCH_ROWS, _BATCH_BYTES = 300, 2_000_000

_WITH_BASES = """
WITH RECURSIVE chain(id, base_id) AS (
    SELECT id, base_id FROM assessments_blob WHERE key_id = %s AND digest IN ({digests})
    UNION
    SELECT b.id, b.base_id FROM assessments_blob b JOIN chain ON b.id = chain.base_id
)
SELECT * FROM assessments_blob WHERE id IN (SELECT id FROM chain) ORDER BY id
"""


class New(NamedTuple):
    content: bytes
    # The digest of the version that it replaces, if any.
    replaces: str | None = None


class KeyReplaced(Conflict):
    def __init__(self) -> None:
        super().__init__("These snapshots are being erased or rewritten. Try again shortly.")


def new_secret() -> bytes:
    return _PADDING + secrets.token_bytes(_KEY_BYTES)


class Blobs:
    """The blobs under one key."""

    def __init__(self, key_id: int) -> None:
        self.key_id = key_id

    def read(self, digests: list[str]) -> dict[str, bytes]:
        found = {bytes(row.digest).hex(): content for row, content in self._chains(digests)}
        if not found.keys() >= set(digests):
            raise DamagedBody(f"A blob under key {self.key_id} is missing.")
        return found

    def write(self, contents: Iterable[New]) -> None:
        """In short transactions. Content that is held already is passed over."""
        batch: dict[str, New] = {}
        size = 0
        for new in contents:
            batch[digest_of(new.content)] = new
            size += len(new.content)
            if len(batch) >= _BATCH_ROWS or size >= _BATCH_BYTES:
                self._write(batch)
                batch, size = {}, 0
        if batch:
            self._write(batch)

    def _write(self, batch: Mapping[str, New]) -> None:
        held = self.held(batch)
        fresh = {digest: new for digest, new in batch.items() if digest not in held}
        earlier = self._chains([new.replaces for new in fresh.values() if new.replaces])
        by_id: dict[int | None, tuple[Blob, bytes]] = {row.pk: (row, data) for row, data in earlier}
        ids = {bytes(row.digest).hex(): row.pk for row, _ in earlier}
        rows = []
        for digest, new in fresh.items():
            row = Blob(key_id=self.key_id, digest=bytes.fromhex(digest))
            base = by_id.get(ids.get(new.replaces or ""))
            row.position = (base[0].position + 1) % _CHAIN_LENGTH if base else 0
            dictionary = None
            if base and row.position:
                stride = next(stride for stride in _STRIDES if row.position % stride == 0)
                while base[0].position > row.position - stride:
                    base = by_id[base[0].base_id]
                row.base_id, dictionary = base[0].pk, _dictionary(base[1])
            packed = zstandard.ZstdCompressor(level=6, dict_data=dictionary).compress(new.content)
            row.data = self._cipher.encrypt(packed, [row.digest])
            rows.append(row)
        if rows:
            self._insert(rows)

    def held(self, digests: Iterable[str]) -> set[str]:
        rows = Blob.objects.filter(key=self.key_id, digest__in=map(bytes.fromhex, digests))
        return {bytes(digest).hex() for digest in rows.values_list("digest", flat=True)}

    @transaction.atomic
    def _insert(self, rows: list[Blob]) -> None:
        key = self._key(lock=True)
        size = sum(len(row.data) for row in rows)
        room = SnapshotState.objects.filter(pk=key.enrollment_id)
        if not room.filter(stored_bytes__lte=MAX_STORED_BYTES - size).update(
            stored_bytes=F("stored_bytes") + size
        ):
            raise Refused(f"Your snapshots have reached {MAX_STORED_BYTES // 10**6} MB, the limit.")
        Blob.objects.bulk_create(rows, ignore_conflicts=True)

    def _chains(self, digests: list[str]) -> list[tuple[Blob, bytes]]:
        """These blobs and all that they are based on, each with its content."""
        wanted = [bytes.fromhex(digest) for digest in set(digests)]
        if not wanted:
            return []
        query = _WITH_BASES.format(digests=", ".join(["%s"] * len(wanted)))
        read: dict[int, tuple[Blob, bytes]] = {}
        for row in Blob.objects.raw(query, [self.key_id, *wanted]):
            try:
                packed = self._cipher.decrypt(bytes(row.data), [bytes(row.digest)])
                base = _dictionary(read[row.base_id][1]) if row.base_id else None
                read[row.pk] = row, zstandard.ZstdDecompressor(dict_data=base).decompress(packed)
            except (InvalidTag, KeyError, zstandard.ZstdError):
                raise DamagedBody(f"{row} is damaged: it does not read back.") from None
        return list(read.values())

    @cached_property
    def _cipher(self) -> AESSIV:
        return AESSIV(bytes(self._key().secret)[-_KEY_BYTES:])

    def _key(self, lock: bool = False) -> BlobKey:
        keys = BlobKey.objects.select_for_update() if lock else BlobKey.objects.all()
        key = keys.filter(pk=self.key_id).first()
        if not key or not key.secret:
            raise KeyReplaced
        return key


def _dictionary(base: bytes) -> zstandard.ZstdCompressionDict | None:
    kind = zstandard.DICT_TYPE_RAWCONTENT
    return zstandard.ZstdCompressionDict(base, dict_type=kind) if base else None
