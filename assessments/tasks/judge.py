from celery import shared_task

from assessments.judge import privacy, steps
from assessments.lib.task_queue import periodic


@shared_task(name=steps.STEP_TASK)
def step(judgement_id: str) -> None:
    steps.wake_workers(judgement_id, steps.step(judgement_id))


@periodic("hermes.judge.sweep", every=5)
def sweep() -> None:
    steps.wake_stalled()


@periodic("hermes.judge.expire", every=3600)
def expire() -> None:
    privacy.delete_old_posted_judgements()
