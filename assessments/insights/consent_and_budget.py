"""Whether a candidate's work may go to a model, and what that may cost."""

from collections.abc import Sequence

from assessments.enrollment import terms
from assessments.lib.errors import Conflict
from assessments.llm.calls import estimate_micros
from assessments.llm.ledger import Budget
from assessments.llm.roles import Target, is_assigned
from assessments.models.assessment import Assessment
from assessments.models.enrollment import Enrollment

SWITCHED_OFF = "Model analysis is switched off for this assessment."


def missing_model(role: str) -> str:
    if is_assigned(role):
        return ""
    return f"No model is assigned to the {role} role. An admin can assign one in Settings."


def obstacle(enrollment: Enrollment, role: str) -> str:
    """Why this role's model cannot be shown the candidate's work; empty if it can."""
    if not enrollment.assessment.model_analysis:
        return SWITCHED_OFF
    if not terms.may_analyse(enrollment):
        return (
            "This candidate has not accepted a notice that covers model analysis by the providers "
            "now assigned, so their work goes to no model."
        )
    return missing_model(role)


def require_consent(enrollments: Sequence[Enrollment], *, lock: bool = False) -> None:
    """Read afresh, since a candidate can withdraw between two calls. `lock` holds off erasure."""
    ids = {enrollment.pk for enrollment in enrollments}
    rows = Enrollment.objects.filter(pk__in=ids).prefetch_related("assessment", "consents")
    current = list(rows.select_for_update() if lock else rows)
    if len(current) < len(ids) or not all(map(terms.may_analyse, current)):
        raise Conflict("A candidate's work was closed to model analysis meanwhile.")


def budget_name(owner: Enrollment | Assessment) -> str:
    return f"insights:{owner.pk}"


def session_budget(enrollment: Enrollment, target: Target) -> Budget:
    return _budget(enrollment, enrollment.assessment.analysis_budget_micros, target)


def assessment_budget(assessment: Assessment, target: Target) -> Budget:
    """Questions across an assessment share a pot of one candidate's cap for each who started."""
    cap = assessment.analysis_budget_micros
    started = assessment.enrollments.exclude(started_at=None).count()
    return _budget(assessment, cap and cap * max(started, 1), target)


def _budget(owner: Enrollment | Assessment, cap: int | None, target: Target) -> Budget:
    # A model with no known price is held to a million tokens for each dollar of the cap.
    unpriced = estimate_micros(target, 3000, 1000) is None
    return Budget(budget_name(owner), cap, cap if unpriced else None)
