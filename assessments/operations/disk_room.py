"""Warning admins before an embedded install's disk runs out."""

from typing import NamedTuple

from django.conf import settings

from assessments.lib import disk

# Beyond what a rewrite of the database needs.
WARN_BELOW_BYTES = 500 * 2**20


class DiskWarning(NamedTuple):
    is_urgent: bool
    text: str


def disk_warning() -> DiskWarning | None:
    """None on PostgreSQL too, whose disk Hermes cannot see."""
    if settings.SCALED:
        return None
    free = disk.free_bytes()
    left = f"{free >> 20:,} MB are free. At none, candidates' calls and submissions are refused."
    if missing := disk.missing_room():
        waiting = f"Erasures cannot finish until {(missing >> 20) + 1:,} MB more are free."
        return DiskWarning(True, f"The disk is nearly full: {left} {waiting}")
    if free < 2 * disk.database_bytes() + WARN_BELOW_BYTES:
        return DiskWarning(False, f"The disk is filling up: {left}")
    return None
