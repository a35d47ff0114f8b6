"""A month's statement for each driver."""

from collections import defaultdict
from typing import NamedTuple

from .tariff import price
from .uploads import read_sessions


class Statement(NamedTuple):
    sessions: int
    watt_hours: int
    pence: int


def statements(folder, month):
    """By driver, for a month such as "2030-03"."""
    # A set, since chargers send a batch again when they miss our reply.
    billed = {session for session in read_sessions(folder) if session.month == month}
    readings = defaultdict(list)
    for session in billed:
        readings[session.driver].append(session.watt_hours)
    return {
        driver: Statement(len(each), sum(each), price(len(each), sum(each)))
        for driver, each in readings.items()
    }
