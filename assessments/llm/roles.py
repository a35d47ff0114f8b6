"""Which model does which job. A role is off until an admin assigns it."""

from dataclasses import dataclass, replace

from assessments import audit
from assessments.llm import transport
from assessments.llm.errors import NoModel
from assessments.models.llm import ModelRole
from proxy.models import Upstream

# Code and logs run to about three characters a token; prose has more.
CHARS_PER_TOKEN = 3
INSTRUCTION_TOKENS = 800


@dataclass(frozen=True)
class Target:
    upstream: Upstream
    model: str
    context_tokens: int = ModelRole.DEFAULT_CONTEXT_TOKENS
    # For a caller with someone waiting: the call fails once the model is silent for this long.
    silence_seconds: float | None = None

    @property
    def max_output_tokens(self) -> int:
        return min(self.context_tokens // 4, 8000)

    @property
    def input_chars(self) -> int:
        """The room left for a caller's text, after the instructions and the reply."""
        return (self.context_tokens - self.max_output_tokens - INSTRUCTION_TOKENS) * CHARS_PER_TOKEN


def is_assigned(role: str) -> bool:
    return ModelRole.objects.filter(role=role).exists()


def impatient(target: Target) -> Target:
    """For a call that someone on a page is waiting for: a model that hangs is not asked again."""
    return replace(target, silence_seconds=transport.ATTEMPT_SECONDS / 2)


def target_for(role: str) -> Target:
    assigned = ModelRole.objects.select_related("upstream").filter(role=role).first()
    if assigned is None:
        raise NoModel(f"No model is assigned to the {role} role. An admin can assign one.")
    return Target(assigned.upstream, assigned.model, assigned.context_tokens)


def assign(
    role: str, upstream: Upstream, model: str, actor: audit.Actor, context_tokens: int | None = None
) -> ModelRole:
    """Raises ValidationError. Without `context_tokens`, the role keeps the size that it had."""
    assigned = ModelRole.objects.filter(role=role).first() or ModelRole(role=role)
    assigned.upstream, assigned.model = upstream, model
    assigned.context_tokens = context_tokens or assigned.context_tokens
    assigned.full_clean()
    assigned.save()
    audit.record(actor, "model_role_set", detail=f"{role}: {model} at {upstream.name}")
    return assigned


def unassign(role: str, actor: audit.Actor) -> None:
    deleted, _ = ModelRole.objects.filter(role=role).delete()
    if deleted:
        audit.record(actor, "model_role_cleared", detail=role)
