"""Why a candidate is stuck, and what would help."""

from dataclasses import dataclass
from datetime import datetime
from enum import StrEnum

from assessments.lib.formatting import duration
from assessments.models.enrollment import Enrollment


class Kind(StrEnum):
    """The most urgent first."""

    DISPUTED = "disputed"
    REFUSED = "refused"
    NO_SNAPSHOTS = "snapshots"
    NOT_CONNECTED = "unconnected"
    LAPSING = "lapsing"
    REVIEW = "review"


class Remedy(StrEnum):
    START_AFRESH = "start_afresh"
    TOP_UP = "top_up"
    LIMITS = "limits"
    ASSESSMENT = "assessment"
    PROVIDERS = "providers"
    WRITE = "write"
    RESEND = "resend"
    ASSIGN = "assign"
    ASSIGN_ANOTHER = "assign_another"
    DECIDE = "decide"


@dataclass(frozen=True)
class Finding:
    kind: Kind
    enrollment: Enrollment
    text: str
    remedy: Remedy


def time_since(moment: datetime, now: datetime) -> str:
    return duration(max((now - moment).total_seconds(), 0))
