"""Reading stored bodies back."""

from collections import OrderedDict
from collections.abc import Collection, Hashable, Iterable, Iterator
from itertools import islice
from typing import Any, Generic, Literal, TypeVar
from uuid import UUID

from django.db import connection
from django.db.models import BigIntegerField, Func, QuerySet, Sum

from proxy.archive import codec
from proxy.archive.codec import DamagedBody
from proxy.models import Body, Exchange, SetAsideEntry

__all__ = ["BodyReader", "DamagedBody", "read_body", "read_session", "stored_bytes"]

Direction = Literal["request", "response"]
Held = TypeVar("Held")

_REMEMBERED_BYTES = 32 * 2**20
_EXCHANGES_PER_QUERY = 50
# One statement, so that it sees a chain either before a rewrite or after it. A base always has
# the lower id, which ends the recursion even on damaged rows.
_CHAIN = """
    WITH RECURSIVE chain (id, base_id) AS (
        SELECT id, base_id FROM proxy_body WHERE id = %s
        UNION ALL
        SELECT b.id, b.base_id FROM proxy_body b JOIN chain c ON b.id = c.base_id AND b.id < c.id
    )
    SELECT b.* FROM proxy_body b JOIN chain c ON b.id = c.id ORDER BY b.id
"""


class Recent(Generic[Held]):
    """The most recently used bodies, in whatever form, up to a total size."""

    def __init__(self, limit: int = _REMEMBERED_BYTES) -> None:
        self._room = limit
        self._held: OrderedDict[Hashable, tuple[Held, int]] = OrderedDict()

    def take(self, key: Hashable) -> Held | None:
        if key not in self._held:
            return None
        body, size = self._held.pop(key)
        self._room += size
        return body

    def get(self, key: Hashable) -> Held | None:
        if key not in self._held:
            return None
        self._held.move_to_end(key)
        return self._held[key][0]

    def put(self, key: Hashable, body: Held, size: int) -> None:
        self.take(key)
        self._held[key] = body, size
        self._room -= size
        while self._room < 0 and len(self._held) > 1:
            self.take(next(iter(self._held)))


class BodyReader:
    """Remembers what it has read, so that reading a session in order costs one step a body."""

    def __init__(self, remembered_bytes: int = _REMEMBERED_BYTES) -> None:
        self._recent: Recent[bytes] = Recent(remembered_bytes)

    def read(self, exchange: Exchange | UUID, direction: Direction) -> bytes:
        """Empty if there is none, as for a pending reply. Raises `DamagedBody`."""
        rows = Body.objects.filter(exchange=exchange, direction=direction)
        return next((self.content(row) for row in rows), b"")

    def content(self, row: Body) -> bytes:
        base = self._recent.get(row.base_id)
        if row.base_id is None or base is not None:
            try:
                return self._remember(row, codec.unpack(row, base))
            except DamagedBody:
                pass  # Or a passage has been removed since the base was read.
        chain = chain_of(row.pk)
        return self._remember(chain[-1], unpack_chain(chain)) if chain else b""

    def _remember(self, row: Body, content: bytes) -> bytes:
        self._recent.put(row.pk, codec.checked(row, content), row.size)
        return content


def read_body(exchange: Exchange | UUID, direction: Direction) -> bytes:
    """Empty if there is none, as for a pending reply. Raises `DamagedBody`."""
    return BodyReader().read(exchange, direction)


def read_session(exchanges: Iterable[Exchange]) -> Iterator[tuple[Exchange, bytes, bytes]]:
    """Each exchange with its request and reply, in bounded memory. Cheapest oldest first."""
    reader, remaining = BodyReader(), iter(exchanges)
    while batch := list(islice(remaining, _EXCHANGES_PER_QUERY)):
        found = Body.objects.filter(exchange__in=[exchange.pk for exchange in batch])
        rows = {(row.exchange_id, row.direction): row for row in found}
        for exchange in batch:
            request, response = (rows.get((exchange.pk, way)) for way in ("request", "response"))
            yield (
                exchange,
                reader.content(request) if request else b"",
                reader.content(response) if response else b"",
            )


def chain_of(body_id: int) -> list[Body]:
    """The rows that a body is built from, ending with its own."""
    return list(Body.objects.raw(_CHAIN, [body_id]))


def hashes_of(body_ids: Collection[int]) -> set[tuple[int, str]]:
    if not body_ids:
        return set()
    places = ", ".join(["%s"] * len(body_ids))
    with connection.cursor() as cursor:
        cursor.execute(f"SELECT id, sha256 FROM proxy_body WHERE id IN ({places})", [*body_ids])
        return set(cursor.fetchall())


def unpack_chain(chain: list[Body]) -> bytes:
    content = b""
    for row in chain:
        content = codec.unpack(row, content)
    return content


class _Bytes(Func):
    template = "OCTET_LENGTH(%(expressions)s::text)"
    output_field = BigIntegerField()

    def as_sqlite(self, compiler: Any, connection: Any, **context: Any) -> Any:
        return self.as_sql(compiler, connection, template="LENGTH(CAST(%(expressions)s AS BLOB))")


def stored_bytes(account_id: UUID) -> int:
    """The size of an account's bodies as stored, and of the text kept beside them."""
    bodies = Body.objects.filter(account=account_id)
    texts = ("request_headers", "preview", "text", "tool_calls", "error")
    return (
        _total(bodies, binary=("data", "sketch"), text=("sha256",))
        + _total(Exchange.objects.filter(account=account_id), text=texts)
        + _total(SetAsideEntry.objects.filter(account=account_id), binary=("header", "body"))
    )


def _total(rows: QuerySet[Any], binary: Iterable[str] = (), text: Iterable[str] = ()) -> int:
    sizes = [Func(name, function="LENGTH", output_field=BigIntegerField()) for name in binary]
    sizes += map(_Bytes, text)
    totals = rows.aggregate(**{f"size{index}": Sum(size) for index, size in enumerate(sizes)})
    return sum(int(total or 0) for total in totals.values())
