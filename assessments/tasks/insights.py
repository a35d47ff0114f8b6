from uuid import UUID

from celery import shared_task

from assessments.insights import analysis
from assessments.lib.task_queue import periodic
from assessments.llm import ledger


@shared_task(name=analysis.TASK)
def analyse(enrollment_id: str) -> None:
    if analysis.run(UUID(enrollment_id)):
        analysis.wake_waiting()


@periodic("hermes.insights.sweep", every=10)
def sweep() -> None:
    analysis.sweep()


@periodic("hermes.insights.forget_old_replies", every=3600)
def forget_old_replies() -> None:
    ledger.forget_unowned_replies()
