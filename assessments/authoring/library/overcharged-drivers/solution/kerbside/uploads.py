"""Reads the batches that chargers upload."""

import csv
import time
from dataclasses import dataclass
from datetime import datetime
from decimal import Decimal
from pathlib import Path


@dataclass(frozen=True)
class Session:
    charger: str
    number: int
    driver: str
    ended_at: datetime
    watt_hours: int

    @property
    def month(self):
        return time.strftime("%Y-%m", self.ended_at.utctimetuple())


def _batch_number(path):
    return int(path.stem.removeprefix("batch-"))


def read_sessions(folder):
    """Each charger's reports, in the order in which it sent them."""
    for path in sorted(Path(folder).glob("*/batch-*.csv"), key=_batch_number):
        with path.open(newline="", encoding="utf-8") as batch:
            for row in csv.DictReader(batch):
                yield Session(
                    charger=path.parent.name,
                    number=int(row["session"]),
                    driver=row["driver"],
                    ended_at=datetime.fromisoformat(row["ended_at"].replace("Z", "+00:00")),
                    watt_hours=int(Decimal(row["kwh"]) * 1000),
                )
