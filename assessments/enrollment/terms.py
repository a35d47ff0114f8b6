"""The terms that a notice states, read from the real settings and frozen at consent."""

from typing import NamedTuple, NotRequired, TypedDict, cast
from urllib.parse import urlsplit

from django.db.models import Q

from assessments.models.assessment import Assessment
from assessments.models.assistant import AssistantSettings
from assessments.models.enrollment import Enrollment, State
from assessments.models.integrations import Application, Integration
from assessments.models.llm import ModelRole
from assessments.models.organisation import Organisation
from proxy.models import Upstream

WITHDRAWAL_DAYS = 7
# The shortest month, so that a right of access "within one month" always holds.
REVIEW_HELD_DAYS = 28
# What may be recorded beside the calls, each only under a notice that names it.
_RECORDS = ("snapshots", "cursor_hooks")


class Recipient(TypedDict):
    name: str
    host: str
    # The company that runs a cloud's endpoint.
    operator: NotRequired[str]


class Terms(TypedDict):
    organisation: str
    contact_email: str
    lawful_basis: str
    transfers: str
    providers: list[Recipient]
    model_analysis: bool
    analysis_providers: list[Recipient]
    assistant_providers: list[Recipient]
    allow_unrecorded: bool
    retention_days: int
    record_retention_days: int
    minimum_retention_days: int
    # Present only when true, so that the terms of an assessment without them stay as they were.
    snapshots: NotRequired[bool]
    cursor_hooks: NotRequired[bool]
    checks: NotRequired[bool]
    tracking_systems: NotRequired[list[str]]
    # Absent from the first release's terms.
    review_held_days: NotRequired[int]
    questions: NotRequired[bool]
    rules: NotRequired[str]


def recipient(upstream: Upstream) -> Recipient:
    named: Recipient = {"name": upstream.name, "host": urlsplit(upstream.base_url).hostname or ""}
    if operator := upstream.endpoint.operator:
        named["operator"] = operator
    return named


class Periods(NamedTuple):
    """In days."""

    content: int
    record: int
    minimum: int


def current_periods(assessment: Assessment, organisation: Organisation) -> Periods:
    minimum = assessment.minimum_retention_days
    content, record = assessment.retention_days, assessment.record_retention_days
    content = max(minimum, organisation.retention_days if content is None else content)
    record = organisation.record_retention_days if record is None else record
    # The record says whose the content is and that they agreed, so it cannot go first.
    return Periods(content, max(content, record), minimum)


def current_terms(assessment: Assessment) -> Terms:
    organisation = Organisation.load()
    periods = current_periods(assessment, organisation)
    terms: Terms = {
        "organisation": organisation.name,
        "contact_email": organisation.contact_email,
        "lawful_basis": organisation.lawful_basis,
        "transfers": organisation.transfers,
        "providers": [recipient(upstream) for upstream in assessment.upstreams.all()],
        "model_analysis": assessment.model_analysis,
        "analysis_providers": _analysis_providers() if assessment.model_analysis else [],
        "assistant_providers": _assistant_providers(assessment),
        "allow_unrecorded": assessment.allow_unrecorded,
        "retention_days": periods.content,
        "record_retention_days": periods.record,
        "minimum_retention_days": periods.minimum,
        "review_held_days": REVIEW_HELD_DAYS,
        "questions": True,
        "rules": assessment.rules,
    }
    if assessment.record_workspace:
        terms["snapshots"] = True
    if assessment.allow_cursor_hooks:
        terms["cursor_hooks"] = True
    if (task := assessment.task_versions.only("assessment", "command").last()) and task.has_checks:
        terms["checks"] = True
    if systems := _tracking_systems(assessment):
        terms["tracking_systems"] = systems
    return terms


def accepted_terms(enrollment: Enrollment) -> Terms | None:
    consent = enrollment.consent
    return cast(Terms, consent.terms) if consent else None


def agreed_upstreams(enrollment: Enrollment) -> list[Upstream]:
    """The assessment's providers, less any at a host that the accepted notice did not name."""
    terms = accepted_terms(enrollment)
    named = _hosts(terms["providers"]) if terms else set()
    return [u for u in enrollment.assessment.upstreams.all() if recipient(u)["host"] in named]


def records_workspace(enrollment: Enrollment) -> bool:
    """Whether snapshots are on, and the notice that this candidate accepted named them."""
    if not (enrollment.recorded and enrollment.assessment.record_workspace):
        return False
    terms = accepted_terms(enrollment)
    return bool(terms and terms.get("snapshots"))


def records_cursor_hooks(enrollment: Enrollment) -> bool:
    """Whether Cursor's hooks are on, and the notice that this candidate accepted named them."""
    if not (enrollment.recorded and enrollment.assessment.allow_cursor_hooks):
        return False
    terms = accepted_terms(enrollment)
    return bool(terms and terms.get("cursor_hooks"))


def runs_checks(enrollment: Enrollment) -> bool:
    """Whether the notice that this candidate accepted said that their code is run."""
    terms = accepted_terms(enrollment)
    return bool(terms and terms.get("checks"))


def keeps_questions(enrollment: Enrollment) -> bool:
    """Whether the accepted notice said that reviewers read questions to the product owner."""
    terms = accepted_terms(enrollment)
    return bool(terms and terms.get("questions"))


def may_analyse(enrollment: Enrollment) -> bool:
    """Whether Hermes may show this candidate's work to a model, for insights or the judge."""
    terms = accepted_terms(enrollment)
    return bool(
        terms
        and terms["model_analysis"]
        and enrollment.assessment.model_analysis
        and enrollment.state not in (State.WITHDRAWN, State.ERASED)
        and not (enrollment.restricted_at or enrollment.content_erased_at)
        and not enrollment.removing_passage
        and _covers_analysis_providers(terms, _analysis_providers())
    )


def covers_assistant_provider(enrollment: Enrollment, upstream: Upstream) -> bool:
    """Whether the accepted notice named this host, or said that one was still to be chosen."""
    terms = accepted_terms(enrollment)
    if terms is None:
        return False
    named = terms["assistant_providers"]
    return not named or recipient(upstream)["host"] in _hosts(named)


def needs_new_consent(enrollment: Enrollment) -> bool:
    """The assessment now asks for more than was accepted. The accepted terms hold meanwhile."""
    accepted = accepted_terms(enrollment)
    if not accepted or enrollment.state not in (State.CONSENTED, State.STARTED):
        return False
    now = current_terms(enrollment.assessment)
    task = enrollment.task_version
    if not enrollment.started_at:
        task = enrollment.assessment.task_versions.last()
    return (
        bool(task and task.has_checks and "checks" not in accepted)
        or bool(task and task.clarifications and "questions" not in accepted)
        or (enrollment.recorded and not _hosts(now["providers"]) <= _hosts(accepted["providers"]))
        or (enrollment.recorded and any(k in now and k not in accepted for k in _RECORDS))
        or now["model_analysis"] > accepted["model_analysis"]
        or not _covers_analysis_providers(accepted, now["analysis_providers"])
        or ("tracking_systems" in now and not _names_tracking_systems(accepted, enrollment))
    )


def _tracking_systems(assessment: Assessment) -> list[str]:
    """Those that invite to it, or did: notes go on after a rule is removed."""
    linked = Application.objects.filter(enrollment__assessment=assessment.pk)
    used = Q(pk__in=assessment.stage_rules.values("integration")) | Q(
        pk__in=linked.values("integration")
    )
    return sorted(set(map(str, Integration.objects.filter(used).only("kind"))))


def _names_tracking_systems(terms: Terms, enrollment: Enrollment) -> bool:
    theirs = Integration.objects.filter(applications__enrollment=enrollment).only("kind")
    return set(map(str, theirs)) <= set(terms.get("tracking_systems", ()))


def _covers_analysis_providers(terms: Terms, providers: list[Recipient]) -> bool:
    # A notice that named none said that the provider was still to be chosen.
    named = terms["analysis_providers"]
    return not named or _hosts(providers) <= _hosts(named + terms["providers"])


def _analysis_providers() -> list[Recipient]:
    return _recipients(ModelRole.objects.exclude(role="assistant").values("upstream"))


def _assistant_providers(assessment: Assessment) -> list[Recipient]:
    own = AssistantSettings.objects.filter(assessment=assessment.pk).values("upstream")
    site = ModelRole.objects.filter(role="assistant").values("upstream")
    return _recipients(own) or _recipients(site)


def _recipients(upstream_ids: object) -> list[Recipient]:
    return [recipient(upstream) for upstream in Upstream.objects.filter(pk__in=upstream_ids)]


def _hosts(recipients: list[Recipient]) -> set[str]:
    return {named["host"] for named in recipients}
