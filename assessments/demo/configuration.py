"""The demo's providers, models and assessment. What an admin has set already is left alone."""

from django.db import transaction

from assessments import audit
from assessments.authoring.importing import import_task
from assessments.demo.roles import MODEL
from assessments.demo.scripts import sample_text
from assessments.demo.task import NAME, sample_task
from assessments.llm import roles
from assessments.models.assessment import Assessment
from assessments.models.documents import Document
from assessments.models.llm import Role
from assessments.models.organisation import Organisation
from proxy import accounts
from proxy.models import PriceOverride, Upstream

SLUG = f"{NAME}-sample"
# The first release's demo was on another task. A data folder that has that round gains this one.
_EARLIER_SLUG = "settle-up-sample"

_PROVIDERS = {
    Upstream.Kind.OPENAI: ("Demo provider (OpenAI protocols)", "/v1"),
    Upstream.Kind.ANTHROPIC: ("Demo provider (Anthropic protocol)", ""),
    Upstream.Kind.GEMINI: ("Demo provider (Gemini protocol)", ""),
}


@transaction.atomic
def set_up(provider_url: str) -> Assessment:
    upstreams = [_provider(kind, provider_url) for kind in _PROVIDERS]
    samples = Assessment.objects.filter(is_sample=True).exclude(slug__startswith=_EARLIER_SLUG)
    if assessment := samples.order_by("created_at").first():
        return assessment
    if not Assessment.objects.exists():
        sample = {"name": "Sample Company", "contact_email": "hiring@example.com"}
        Organisation.objects.get_or_create(pk=1, defaults=sample)
        # Roles serve the whole install, and rules must never speak about a real candidate.
        for role in (Role.SUMMARY, Role.ASK, Role.JUDGE, Role.ASSISTANT):
            if not roles.is_assigned(role):
                roles.assign(role, upstreams[0], MODEL, audit.SYSTEM)
    free = {"input_micros": 0, "output_micros": 0}
    for model in ("demo", MODEL):
        PriceOverride.objects.get_or_create(model=model, defaults=free)
    assessment = Assessment.objects.create(
        slug=SLUG,
        budget_micros=2_000_000,
        model_analysis=True,
        record_workspace=True,
        is_sample=True,
    )
    assessment.upstreams.set(upstreams)
    assessment = import_task(sample_task(), SLUG, audit.SYSTEM).version.assessment
    assessment.documents.create(
        title="Questions that candidates ask (sample)",
        audience=Document.Audience.CANDIDATES,
        text=sample_text("questions.md"),
    )
    return assessment


def _provider(kind: Upstream.Kind, url: str) -> Upstream:
    """Its port changes with every run."""
    name, path = _PROVIDERS[kind]
    upstream, _ = Upstream.objects.update_or_create(
        is_demo=True,
        kind=kind,
        defaults={"base_url": url + path},
        create_defaults={"base_url": url + path, "name": name},
    )
    accounts.publish_upstream(upstream)
    return upstream
