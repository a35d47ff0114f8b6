"""Reads the batches that chargers upload."""

import csv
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
        return self.ended_at.strftime("%Y-%m")


def read_sessions(folder):
    for path in sorted(Path(folder).glob("*/batch-*.csv")):
        with path.open(newline="", encoding="utf-8") as batch:
            for row in csv.DictReader(batch):
                yield Session(
                    charger=path.parent.name,
                    number=int(row["session"]),
                    driver=row["driver"],
                    ended_at=datetime.fromisoformat(row["ended_at"].replace("Z", "+00:00")),
                    watt_hours=int(Decimal(row["kwh"]) * 1000),
                )
