"""What one candidate is offered, read from their enrollment."""

from django.conf import settings

from assessments.coding_tools.access import MODEL_NAME, Access, providers_by_kind
from assessments.enrollment.accounts import limit_of
from assessments.enrollment.terms import agreed_upstreams, records_cursor_hooks
from assessments.lib.errors import Refused
from assessments.models.enrollment import Enrollment


def access_for(enrollment: Enrollment, model: str = "") -> Access:
    """`model` is the candidate's own choice, if they made one."""
    assessment = enrollment.assessment
    upstreams = agreed_upstreams(enrollment) if enrollment.consent else assessment.upstreams.all()
    access = Access(
        url=settings.PUBLIC_URL,
        kinds=frozenset(upstream.kind for upstream in upstreams if enrollment.recorded),
        patterns=tuple(limit_of(enrollment, "allowed_models")),
        chosen_model=model,
        aliases=assessment.model_aliases,
        served={
            upstream.kind: tuple(upstream.served_models)
            for upstream in upstreams
            if upstream.served_models
        },
        providers=providers_by_kind(upstreams),
        cursor_hooks=records_cursor_hooks(enrollment),
    )
    if model and not (MODEL_NAME.fullmatch(model) and access.allows(model)):
        allowed = ", ".join(access.patterns)
        raise Refused(
            f"“{model[:200]}” is not a model of this assessment, which allows: {allowed}."
        )
    return access
