import logging
from collections.abc import Collection
from uuid import UUID

from django.db import InterfaceError, OperationalError

from assessments.enrollment.summary import refresh_summary
from assessments.wakeups import periodic, wake
from proxy.archive import persist, removal
from proxy.live.store import LiveUnavailable

logger = logging.getLogger(__name__)


@periodic("hermes.records.persist", every=1)
def persist_exchanges() -> None:
    try:
        _follow_up(persist.drain())
    except (LiveUnavailable, OperationalError, InterfaceError) as outage:
        logger.warning("Recorded calls are waiting in the journal: %s", outage)


@periodic("hermes.records.tidy_archive", every=300)
def tidy_archive() -> None:
    _follow_up(persist.retry_set_aside() | persist.close_lost_calls())
    removal.forget_removed_passages()


def _follow_up(account_ids: Collection[UUID]) -> None:
    for account_id in account_ids:
        refresh_summary(account_id)
    if account_ids:
        wake("hermes.records.derive")
