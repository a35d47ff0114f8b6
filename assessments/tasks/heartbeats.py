from assessments.lib.task_queue import periodic
from assessments.operations.heartbeats import BEAT_SECONDS, beat


@periodic("hermes.records.heartbeat", every=BEAT_SECONDS)
def records_heartbeat() -> None:
    beat("records")


@periodic("hermes.heartbeat", every=BEAT_SECONDS)
def background_heartbeat() -> None:
    beat("background")
