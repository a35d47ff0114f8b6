from assessments.enrollment import lifecycle, summary
from assessments.lib.task_queue import periodic
from proxy import accounts


@periodic("hermes.records.summarise", every=30)
def summarise() -> None:
    summary.refresh_stale_summaries()


@periodic("hermes.records.expire", every=5)
def expire() -> None:
    lifecycle.expire_overdue()


@periodic("hermes.records.restore", every=5)
def restore_live_state() -> None:
    accounts.restore_if_lost()


@periodic("hermes.records.reconcile", every=60)
def reconcile() -> None:
    accounts.reconcile()
