"""Claiming pending work. SQLite has no row locks, so a claim is a conditional update.

A lease is a time in a column of the row: until then the row is one worker's, and after it anyone's.
"""

import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Any

from django.db import DatabaseError, connection
from django.db.models import Q, QuerySet
from django.utils import timezone


@dataclass(frozen=True)
class Lease:
    field: str
    length: timedelta

    def free(self) -> Q:
        return Q(**{self.field: None}) | Q(**{f"{self.field}__lte": timezone.now()})

    def held(self) -> Q:
        return Q(**{f"{self.field}__gt": timezone.now()})

    def take(self, row: QuerySet[Any], **changes: Any) -> datetime | None:
        """When the new lease ends; None if another worker has the row."""
        return self.renew(row.filter(self.free()), **changes)

    def renew(self, row: QuerySet[Any], **changes: Any) -> datetime | None:
        """None if `row` no longer matches."""
        until = timezone.now() + self.length
        return until if row.update(**{self.field: until}, **changes) else None

    @contextmanager
    def kept(self, row: QuerySet[Any]) -> Iterator[None]:
        """Renew a taken row for as long as this process lives, and free it afterwards."""
        released = threading.Event()

        def keep_renewing() -> None:
            while not released.wait(self.length.total_seconds() / 3):
                with suppress(DatabaseError):
                    self.renew(row)
                connection.close()

        renewer = threading.Thread(target=keep_renewing, daemon=True)
        renewer.start()
        try:
            yield
        finally:
            released.set()
            renewer.join()
            row.update(**{self.field: None})
