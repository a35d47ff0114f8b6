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
    # The last report of a session stands. It can change the month, so that is chosen afterwards.
    latest = {}
    for session in read_sessions(folder):
        latest[session.charger, session.number] = session
    readings = defaultdict(list)
    for session in latest.values():
        # A charger withdraws a session by reporting no energy.
        if session.month == month and session.watt_hours:
            readings[session.driver].append(session.watt_hours)
    return {
        driver: Statement(len(each), sum(each), price(len(each), sum(each)))
        for driver, each in readings.items()
    }
