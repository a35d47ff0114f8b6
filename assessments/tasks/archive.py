"""Sweeps from the journal to the database. Each says whether there are turns to derive."""

import logging

from django.db import InterfaceError, OperationalError

from assessments.enrollment.summary import refresh_summaries
from assessments.models.enrollment import Enrollment, State
from proxy.archive import persist, removal
from proxy.live.store import LiveUnavailable

logger = logging.getLogger(__name__)


def persist_exchanges() -> bool:
    try:
        touched = persist.drain()
        refresh_summaries(touched)
    except (LiveUnavailable, OperationalError, InterfaceError) as outage:
        logger.warning("Recorded calls are waiting in the journal: %s", outage)
        return False
    return bool(touched)


def tidy_archive() -> bool:
    touched = persist.retry_set_aside() | persist.close_lost_calls()
    refresh_summaries(touched)
    reviewed = Enrollment.objects.filter(state=State.REVIEWED, submissions__isnull=False)
    # A removal that is under way still filters by its passage.
    removal.forget_removed_passages(reviewed.filter(removing_passage=False).values("account"))
    return bool(touched)
