"""Storing each body as its difference from the earlier one that it most resembles.

A body is based on its predecessor, except that every 50th is based on the 50th before it. So
content is stored about twice however long the session, and no body is over 64 steps from its root.
"""

import logging
from collections import deque
from typing import Any, NamedTuple
from uuid import UUID

from django.db.models import QuerySet

from proxy.archive import codec
from proxy.archive.bodies import chain_of, hashes_of, unpack_chain
from proxy.archive.caches import Cache
from proxy.archive.codec import STRIDE, DamagedBody
from proxy.archive.statements import insert_numbered, prepared
from proxy.models import Body

logger = logging.getLogger(__name__)

CHAIN_LENGTH = 15 * STRIDE
# Enough to find a conversation again after a sub-agent's calls.
_CANDIDATES = 64
# Below this a base saves less than finding it costs.
_MIN_CHAINED = 1024
# An older body must be clearly closer to be chosen over a newer one.
_SAMPLING_NOISE = 0.05

# Keyed by account and hash, so that an entry is right whatever has been rolled back or rewritten.
_latest: Cache[bytes] = Cache(64 * 2**20, seconds=90)


class _Link(NamedTuple):
    """A body that another may be built on."""

    id: int | None
    position: int
    sha256: str
    sketch: bytes
    unsaved: "_Unsaved | None" = None


class _Unsaved(NamedTuple):
    row: Body
    content: bytes
    base: _Link | None


def _nearest(sketch: bytes, newest_first: deque[_Link]) -> _Link | None:
    newest = codec.share_within(sketch, newest_first[0].sketch) if newest_first else 0
    if newest >= codec.MAX_SHARE - _SAMPLING_NOISE:
        return newest_first[0]
    shares = [(codec.share_within(sketch, link.sketch), link) for link in newest_first]
    best = max((share for share, _ in shares), default=0)
    return next((link for share, link in shares if share >= best - _SAMPLING_NOISE), None)


@prepared
def _newest(account_id: UUID, direction: str) -> QuerySet[Any, Any]:
    rows = Body.objects.filter(account=account_id, direction=direction, size__gte=_MIN_CHAINED)
    return rows.order_by("-id").values_list("id", "position", "sha256", "sketch")[:_CANDIDATES]


class BodyWriter:
    """Adds to one account's chains. `add` compresses, and needs no lock.

    Then, in a transaction that has locked the account, `save` if `bases_are_unchanged`.
    """

    def __init__(self, account_id: UUID) -> None:
        self._account_id = account_id
        self._links: dict[str, deque[_Link]] = {}
        self._unsaved: list[_Unsaved] = []

    def add(self, exchange_id: UUID, direction: str, content: bytes) -> Body:
        row = Body(
            exchange_id=exchange_id, account_id=self._account_id, direction=direction, position=0
        )
        if len(content) < _MIN_CHAINED:
            codec.pack(row, content, None)
            self._unsaved.append(_Unsaved(row, content, None))
            return row
        row.sketch = sketch = codec.sketch(content)
        if direction not in self._links:
            newest = _newest(self._account_id, direction)
            self._links[direction] = deque((_Link(*each) for each in newest), _CANDIDATES)
        nearest = _nearest(sketch, self._links[direction])
        base, base_content = (nearest and self._attach(row, nearest)) or (None, None)
        codec.pack(row, content, base_content)
        self._unsaved.append(unsaved := _Unsaved(row, content, base))
        self._links[direction].appendleft(_Link(None, row.position, row.sha256, sketch, unsaved))
        return row

    def bases_are_unchanged(self) -> bool:
        """False if a passage has been removed from one since it was read."""
        read = {(base.id, base.sha256) for _, _, base in self._unsaved if base and base.id}
        return read == hashes_of({body_id for body_id, _ in read})

    def save(self) -> None:
        for row, content, base in self._unsaved:
            if base:
                row.base_id = base.unsaved.row.pk if base.unsaved else base.id
                _latest.take((self._account_id, base.sha256))
            insert_numbered(row)
            if row.size >= _MIN_CHAINED:
                _latest.put((self._account_id, row.sha256), content, row.size)

    def _attach(self, row: Body, predecessor: _Link) -> tuple[_Link, bytes] | None:
        """Give the row its place after `predecessor`, and return its base and the content."""
        position, base = predecessor.position + 1, predecessor
        content = _latest.take((self._account_id, predecessor.sha256))
        if position >= CHAIN_LENGTH:
            return None
        jumps = position % STRIDE == 0
        while jumps and base.position % STRIDE and base.unsaved and base.unsaved.base:
            base = base.unsaved.base
        if base.unsaved:
            content = base.unsaved.content
        elif content is None or jumps:
            chain = chain_of(base.id) if base.id else []
            if jumps:
                chain = [link for link in chain if link.position % STRIDE == 0] or chain
            if not chain:
                return None  # The account is being erased.
            try:
                content = codec.checked(chain[-1], unpack_chain(chain))
            except DamagedBody as damage:
                logger.error("%s Run `hermes verify`.", damage)
                return None
            base = _Link(chain[-1].pk, chain[-1].position, chain[-1].sha256, b"")
        row.position = position
        return base, content
