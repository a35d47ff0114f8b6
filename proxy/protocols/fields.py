"""The request fields that admission reads, and the spellings it accepts for them.

Some servers match keys in any case, so `Model` must not slip past a check of `model`.
"""

from functools import cache
from typing import Any

from proxy.protocols.errors import Rejected, quoted
from proxy.protocols.values import MAX_COUNT, Json

MAX_MODEL_LENGTH = 200

# fmt: off
WATCHED = {
    "access_programs", "audio", "background", "background_options", "best_of", "billing_policy",
    "cached_content", "candidate_count", "comparison_response_id", "container", "container_id",
    "content", "contents", "continuation_token", "conversation", "data_sources", "definition",
    "diagnostics", "encrypted_content", "environment", "execution", "extra_body",
    "fallback_credit_token", "fallbacks", "file_data", "file_id", "file_ids", "file_uri",
    "generate_content_request", "generation_config", "id", "include_usage", "input",
    "max_completion_tokens", "max_output_tokens", "max_tokens", "mcp_servers", "messages",
    "modalities", "model", "models", "moderation", "multi_agent", "n", "parts", "plugins", "preset",
    "previous_message_id", "previous_response_id", "prompt", "prompt_cache_options",
    "response_modalities", "resumption", "role", "service_tier", "skill_id", "speed",
    "storage_routing", "stream", "stream_options", "system", "system_instruction", "thread",
    "token", "tool", "tools", "type", "user_profile_id", "vector_store_ids", "web_search_options",
    "workspace_id",
}
# fmt: on


@cache
def camel(name: str) -> str:
    first, *rest = name.split("_")
    return first + "".join(word.title() for word in rest)


_SNAKE_OF = {spelling: name for name in WATCHED for spelling in (name, camel(name))}
_FOLDED = {spelling.casefold(): spelling for spelling in _SNAKE_OF}


def check_spelling(holder: Json) -> None:
    for key in holder:
        if name := _SNAKE_OF.get(key):
            if name != key and name in holder:
                raise _ambiguous(f"{quoted(key)} and `{name}` are the same field. Send one.")
        elif spelling := _FOLDED.get(key.casefold()):
            raise _ambiguous(f"The key {quoted(key)} must be spelled `{spelling}`.")


def _ambiguous(message: str) -> Rejected:
    return Rejected(400, "ambiguous_request", message)


def invalid(message: str) -> Rejected:
    return Rejected(400, "invalid_request", message)


def either(holder: Json, name: str) -> Any:
    """The field in snake_case or in camelCase, as Gemini takes it."""
    return holder.get(name, holder.get(camel(name)))


def section(value: Any, name: str) -> Json:
    """An optional object whose fields are about to be read."""
    if value is None:
        return {}
    if not isinstance(value, dict):
        raise invalid(f"`{name}` must be a JSON object.")
    check_spelling(value)
    return value


def whole_number(value: Any, name: str) -> int | None:
    """None for a field that is absent, or not positive: some servers take -1 for no limit."""
    if value is None:
        return None
    if isinstance(value, bool) or not isinstance(value, int | float) or value % 1 != 0:
        raise invalid(f"`{name}` must be a whole number.")
    return int(min(value, MAX_COUNT)) if value > 0 else None


def model_name(value: Any, name: str = "model") -> str:
    if value is None or value == "":
        raise Rejected(400, "missing_model", f"The request names no model. Set `{name}`.")
    if not isinstance(value, str) or len(value) > MAX_MODEL_LENGTH or not value.isprintable():
        raise invalid(f"`{name}` must be a model's name, of at most {MAX_MODEL_LENGTH} characters.")
    return value
