"""Storing each body as its difference from the earlier one that it most resembles.

A body is based on its predecessor, except that every 50th is based on the 50th before it. So
content is stored about twice however long the session, and no body is over 64 steps from its root.
"""

import logging
import threading
from collections import deque
from typing import NamedTuple
from uuid import UUID

from proxy.archive import codec
from proxy.archive.bodies import Recent, chain_of, unpack_chain
from proxy.archive.codec import STRIDE, DamagedBody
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
_latest: Recent[bytes] = Recent(64 * 2**20)
_latest_lock = threading.Lock()


class _Link(NamedTuple):
    id: int
    position: int
    sha256: str
    sketch: bytes


def _nearest(sketch: bytes, newest_first: deque[_Link]) -> _Link | None:
    shares = [(codec.share_within(sketch, link.sketch), link) for link in newest_first]
    best = max((share for share, _ in shares), default=0)
    return next((link for share, link in shares if share >= best - _SAMPLING_NOISE), None)


class BodyWriter:
    """Adds to one account's chains. Use it inside a transaction that has locked the account."""

    def __init__(self, account_id: UUID) -> None:
        self._account_id = account_id
        self._links: dict[str, deque[_Link]] = {}
        self._unsaved: list[Body] = []

    def add(self, exchange_id: UUID, direction: str, content: bytes) -> Body:
        row = Body(
            exchange_id=exchange_id, account_id=self._account_id, direction=direction, position=0
        )
        if len(content) < _MIN_CHAINED:
            codec.pack(row, content, None)
            self._unsaved.append(row)
            return row
        row.sketch = sketch = codec.sketch(content)
        links = self._recent_links(direction)
        nearest = _nearest(sketch, links)
        codec.pack(row, content, self._attach(row, nearest) if nearest else None)
        row.save()
        links.appendleft(_Link(row.pk, row.position, row.sha256, sketch))
        with _latest_lock:
            _latest.put((self._account_id, row.sha256), content, row.size)
        return row

    def finish(self) -> None:
        Body.objects.bulk_create(self._unsaved)

    def _recent_links(self, direction: str) -> deque[_Link]:
        if direction not in self._links:
            rows = Body.objects.filter(
                account=self._account_id, direction=direction, size__gte=_MIN_CHAINED
            ).order_by("-id")
            newest = rows.values_list("id", "position", "sha256", "sketch")[:_CANDIDATES]
            self._links[direction] = deque(map(_Link._make, newest), _CANDIDATES)
        return self._links[direction]

    def _attach(self, row: Body, predecessor: _Link) -> bytes | None:
        """Give the row its place after `predecessor`, and return the content of its base."""
        position = predecessor.position + 1
        with _latest_lock:
            content = _latest.take((self._account_id, predecessor.sha256))
        if position >= CHAIN_LENGTH:
            return None
        base_id = predecessor.id
        if content is None or position % STRIDE == 0:
            chain = chain_of(base_id)
            if position % STRIDE == 0:
                chain = [link for link in chain if link.position % STRIDE == 0] or chain
            try:
                base_id, content = chain[-1].pk, codec.checked(chain[-1], unpack_chain(chain))
            except DamagedBody as damage:
                logger.error("%s Run `hermes verify`.", damage)
                return None
        row.base_id, row.position = base_id, position
        return content
