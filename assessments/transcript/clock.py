"""Moments in a session, told as the time since the candidate pressed Start."""

from dataclasses import dataclass
from datetime import datetime, timedelta

from assessments.models.enrollment import Enrollment

BEFORE_START = "set-up"
# In a shorter session, minutes would not tell one turn from the next.
SHORT_SESSION = timedelta(minutes=10)


@dataclass(frozen=True)
class Clock:
    start: datetime | None
    with_seconds: bool = False

    @classmethod
    def of(cls, enrollment: Enrollment) -> "Clock":
        start, summary = enrollment.started_at, getattr(enrollment, "summary", None)
        last = summary and summary.last_exchange_at
        return cls(start, bool(start and last and last - start < SHORT_SESSION))

    def is_before_start(self, moment: datetime) -> bool:
        return self.start is None or moment < self.start

    def __call__(self, moment: datetime) -> str:
        if self.start is None or moment < self.start:
            return BEFORE_START
        minutes, seconds = divmod(int((moment - self.start).total_seconds()), 60)
        shown = f"{minutes // 60}:{minutes % 60:02}"
        return f"{shown}:{seconds:02}" if self.with_seconds else shown
