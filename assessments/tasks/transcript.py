from assessments.transcript.derive import derive_waiting
from assessments.wakeups import periodic


@periodic("hermes.records.derive", every=5)
def derive() -> None:
    derive_waiting()
