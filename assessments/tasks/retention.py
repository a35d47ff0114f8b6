from assessments.lib.task_queue import periodic
from assessments.privacy import passages, purge


@periodic("hermes.retention.purge", every=600)
def purge_due() -> None:
    purge.purge(spare_working=True)


@periodic("hermes.retention.requests", every=20)
def carry_out_requests() -> None:
    passages.remove_waiting_passages()
    purge.purge_requested()
