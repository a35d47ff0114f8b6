"""What an assessment offers a tool: an address, kinds of provider, and models."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from proxy.models import Upstream

# Narrow enough to be safe unquoted in a dotenv file and in the .cmd launchers of Windows.
MODEL_NAME = re.compile(r"[A-Za-z0-9][A-Za-z0-9._:/@+-]{0,199}")

# Tried in order when the allowlist holds only patterns and the tool needs a name.
USUAL_MODELS = {
    "anthropic": ("claude-sonnet-5-5", "claude-opus-5-5", "claude-sonnet-4-5", "claude-haiku-5-5"),
    "openai": ("gpt-5.5", "gpt-4.1", "gpt-4o"),
    "gemini": ("gemini-3.8-flash", "gemini-2.5-pro"),
}
FAMILY_PREFIXES = {"anthropic": "claude-", "openai": "gpt-", "gemini": "gemini-"}


@dataclass(frozen=True)
class Provider:
    """What is known of an assessment's providers of one kind."""

    # Their chat models, newest first; empty if unknown.
    models: tuple[str, ...] = ()
    is_local: bool = False
    speaks_responses: bool = False
    limits_betas: bool = False


def providers_by_kind(upstreams: Iterable["Upstream"]) -> dict[str, Provider]:
    by_kind: dict[str, list[Upstream]] = {}
    for upstream in upstreams:
        by_kind.setdefault(upstream.kind, []).append(upstream)
    return {
        kind: Provider(
            models=tuple(model for each in alike for model in each.offered_models),
            is_local=all(each.service == "local" for each in alike),
            speaks_responses=all(each.endpoint.speaks_responses for each in alike),
            limits_betas=any(each.endpoint.limits_betas for each in alike),
        )
        for kind, alike in by_kind.items()
    }


@dataclass(frozen=True)
class Access:
    url: str
    kinds: frozenset[str]
    patterns: tuple[str, ...]
    chosen_model: str = ""
    aliases: Mapping[str, str] = field(default_factory=dict)
    # By kind of provider, for those that name the models they serve.
    served: Mapping[str, tuple[str, ...]] = field(default_factory=dict)
    providers: Mapping[str, Provider] = field(default_factory=dict)
    # Whether the assessment allows Cursor's hooks, and the accepted notice named them.
    cursor_hooks: bool = False

    def provider(self, kind: str) -> Provider:
        return self.providers.get(kind, Provider())

    def allows(self, model: str) -> bool:
        real = self.aliases.get(model, model)
        return any(fnmatchcase(real, pattern) for pattern in self.patterns)

    def allows_family(self, kind: str) -> bool:
        """Whether a tool may be left to choose among this provider's models by itself."""
        any_member = FAMILY_PREFIXES[kind] + "\N{SNOWMAN}"
        served = any(fnmatchcase(any_member, glob) for glob in self.served.get(kind, ("*",)))
        provider = self.provider(kind)
        has_family = not provider.is_local and (
            not provider.models or any(m.startswith(FAMILY_PREFIXES[kind]) for m in provider.models)
        )
        return served and has_family and not self.chosen_model and self.allows(any_member)

    def kind_of(self, model: str) -> str:
        """An OpenAI-compatible provider may serve any family, so it takes what is left over."""
        model = self.aliases.get(model, model)
        for kind, served in self.served.items():
            if model in served:
                return kind
        offering = [kind for kind in sorted(self.kinds) if model in self.provider(kind).models]
        if len(offering) == 1:
            return offering[0]
        for kind in ("anthropic", "gemini"):
            if kind in self.kinds and model.startswith(FAMILY_PREFIXES[kind]):
                return kind
        return "openai" if "openai" in self.kinds else min(self.kinds, default="")

    def model_for(self, kind: str) -> str:
        """A model to start with on this kind of provider; empty if the candidate must name one."""
        provider = self.provider(kind)
        usual = () if provider.is_local else USUAL_MODELS[kind]
        offered = [model for model in usual if model in provider.models] + [*provider.models]
        known = [*self.patterns, *self.served.get(kind, ()), *(offered or usual)]
        usable = [model for model in known if MODEL_NAME.fullmatch(model) and self.allows(model)]
        options = [self.chosen_model] if self.chosen_model else usable
        return next((model for model in options if self.kind_of(model) == kind), "")

    def base_url(self, kind: str) -> str:
        """The address as that provider's SDK takes it."""
        return f"{self.url}/v1" if kind == "openai" else self.url
