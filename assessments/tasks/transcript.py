from assessments.lib.task_queue import periodic
from assessments.transcript.derive import derive_waiting


@periodic("hermes.records.derive", every=5)
def derive() -> None:
    derive_waiting()
