"""Another design: load every report into SQLite, and let a query choose."""

import csv
import sqlite3
from decimal import Decimal
from pathlib import Path
from typing import NamedTuple

from .tariff import price

QUERY = """
SELECT driver, count(*), sum(energy) FROM (
    SELECT *, row_number() OVER (PARTITION BY charger, number ORDER BY batch DESC, line DESC) AS age
    FROM reports
) WHERE age = 1 AND energy > 0 AND strftime('%Y-%m', ended_at) = ? GROUP BY driver
"""


class Statement(NamedTuple):
    sessions: int
    watt_hours: int
    pence: int


def statements(folder, month):
    db = sqlite3.connect(":memory:")
    db.execute("CREATE TABLE reports (charger, batch INT, line, number, driver, ended_at, energy)")
    for path in Path(folder).rglob("*.csv"):
        for line, (*row, kwh) in enumerate(list(csv.reader(path.read_text().splitlines()))[1:]):
            report = path.parent.name, path.stem[6:], line, *row, int(Decimal(kwh) * 1000)
            db.execute("INSERT INTO reports VALUES (?, ?, ?, ?, ?, ?, ?)", report)
    totals = db.execute(QUERY, (month,))
    return {driver: Statement(*used, price(*used)) for driver, *used in totals}
