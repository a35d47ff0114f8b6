"""What an assessment offers a tool: an address, kinds of provider, and models."""

import re
from dataclasses import dataclass
from fnmatch import fnmatchcase

# Narrow enough to be safe unquoted in a dotenv file and in the .cmd launchers of Windows.
MODEL_NAME = re.compile(r"[A-Za-z0-9][A-Za-z0-9._:/@+-]{0,199}")

# Tried in order when the allowlist holds only patterns and the tool needs a name.
USUAL_MODELS = {
    "anthropic": ("claude-sonnet-5-5", "claude-opus-5-5", "claude-sonnet-4-5", "claude-haiku-5-5"),
    "openai": ("gpt-5.5", "gpt-5", "gpt-4.1", "gpt-4o"),
    "gemini": ("gemini-3.8-flash", "gemini-2.5-pro"),
}
FAMILY_PREFIXES = {"anthropic": "claude-", "openai": "gpt-", "gemini": "gemini-"}


@dataclass(frozen=True)
class Access:
    url: str
    kinds: frozenset[str]
    patterns: tuple[str, ...]
    chosen_model: str = ""

    def allows(self, model: str) -> bool:
        return any(fnmatchcase(model, pattern) for pattern in self.patterns)

    def allows_family(self, kind: str) -> bool:
        """Whether a tool may be left to choose among this provider's models by itself."""
        return not self.chosen_model and self.allows(FAMILY_PREFIXES[kind] + "\N{SNOWMAN}")

    def kind_of(self, model: str) -> str:
        """An OpenAI-compatible provider may serve any family, so it takes what is left over."""
        for kind in ("anthropic", "gemini"):
            if kind in self.kinds and model.startswith(FAMILY_PREFIXES[kind]):
                return kind
        return "openai" if "openai" in self.kinds else min(self.kinds, default="")

    def model_for(self, kind: str) -> str:
        """A model to start with on this kind of provider; empty if the candidate must name one."""
        named = [pattern for pattern in self.patterns if MODEL_NAME.fullmatch(pattern)]
        usual = [model for model in USUAL_MODELS[kind] if self.allows(model)]
        options = [self.chosen_model] if self.chosen_model else [*named, *usual]
        return next((model for model in options if self.kind_of(model) == kind), "")

    def base_url(self, kind: str) -> str:
        """The address as that provider's SDK takes it."""
        return f"{self.url}/v1" if kind == "openai" else self.url
