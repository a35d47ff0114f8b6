import logging

from django.db import InterfaceError, OperationalError

from assessments.enrollment.summary import refresh_summaries
from assessments.lib.task_queue import periodic
from proxy.archive import persist, removal
from proxy.live.store import LiveUnavailable

logger = logging.getLogger(__name__)


@periodic("hermes.records.persist", every=1, then="hermes.records.derive")
def persist_exchanges() -> bool:
    try:
        touched = persist.drain()
        refresh_summaries(touched)
    except (LiveUnavailable, OperationalError, InterfaceError) as outage:
        logger.warning("Recorded calls are waiting in the journal: %s", outage)
        return False
    return bool(touched)


@periodic("hermes.records.tidy_archive", every=300, then="hermes.records.derive")
def tidy_archive() -> bool:
    touched = persist.retry_set_aside() | persist.close_lost_calls()
    refresh_summaries(touched)
    removal.forget_removed_passages()
    return bool(touched)
