"""A file per feature. Import a model from its file; this list only registers them."""

from assessments.models import (  # noqa: F401
    assessment,
    assistant,
    audit,
    documents,
    enrollment,
    insights,
    judge,
    llm,
    organisation,
    outbox,
    portal,
    retention,
    review,
    staff,
    submission,
    turn,
    uptime,
)
