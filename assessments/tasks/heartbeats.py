from assessments.heartbeats import BEAT_SECONDS, beat
from assessments.wakeups import periodic


@periodic("hermes.records.heartbeat", every=BEAT_SECONDS)
def records_heartbeat() -> None:
    beat("records")


@periodic("hermes.heartbeat", every=BEAT_SECONDS)
def background_heartbeat() -> None:
    beat("background")
