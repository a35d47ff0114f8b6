"""All that a candidate's own pages may say about checks."""

from typing import TypedDict

from assessments.authoring import versions
from assessments.models.enrollment import Enrollment


class Beforehand(TypedDict):
    setup: str
    image: str
    timeout_seconds: int
    network: bool


def told_beforehand(enrollment: Enrollment) -> Beforehand | None:
    """What their code can count on when it is run. None for a task without checks."""
    version = versions.version_for(enrollment)
    if not (version and version.has_checks):
        return None
    return Beforehand(
        setup=version.setup,
        image=version.image,
        timeout_seconds=version.timeout_seconds,
        network=False,
    )
