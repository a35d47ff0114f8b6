"""Finds what a request could do to a provider account that many key holders share.

Client-run tools, inline content and the holder's own earlier replies pass. Stored state and
provider-run tools, searches apart, do not. Tool schemas and arguments are never looked into.
"""

from dataclasses import dataclass, field
from typing import Any

from proxy.protocols.errors import Rejected, quoted
from proxy.protocols.fields import camel, check_spelling, either, invalid, model_name, section
from proxy.protocols.values import Json, as_dict, as_text, dicts

_STORED = "it reaches data that is stored in the shared provider account. Send the content inline"
_HOSTED = "it runs at the provider, outside the budget. Use a tool that runs on your machine"
_ACCOUNT = "it changes how the shared provider account is used or billed. Leave it out"
_NOT_TEXT = "only text output is available. Leave it out"

REFUSED_FIELDS = {
    "conversation": _STORED,
    "prompt": _STORED,
    "preset": _STORED,
    "cached_content": _STORED,
    "container": _STORED,
    "data_sources": _STORED,
    "mcp_servers": _HOSTED,
    "multi_agent": _HOSTED,
    "background": "its cost cannot be measured. Stream the reply instead",
    "background_options": _STORED,
    "storage_routing": _ACCOUNT,
    "billing_policy": _ACCOUNT,
    "access_programs": _ACCOUNT,
    "workspace_id": _ACCOUNT,
    "user_profile_id": _ACCOUNT,
    "audio": _NOT_TEXT,
}
REFUSED_FIELDS |= {camel(name): why for name, why in REFUSED_FIELDS.items()}

_HANDLES = ("file_id", "file_ids", "file_uri", "vector_store_ids", "container_id", "skill_id")
STORED_HANDLES = {"container", *_HANDLES, *map(camel, _HANDLES)}

# fmt: off
CONTENT_FIELDS = (
    "messages", "input", "contents", "system", "instructions", "system_instruction",
    "systemInstruction",
)
# A request with only these fields has no hazard outside its tools and content.
ORDINARY_FIELDS = frozenset({
    *CONTENT_FIELDS, "model", "tools", "tool_choice", "stream", "stream_options", "temperature",
    "top_p", "max_tokens", "max_completion_tokens", "max_output_tokens", "metadata",
})
# Keys that need no second look. Nearly every object in a long history has only these.
ORDINARY = frozenset({
    "role", "content", "type", "text", "id", "name", "input", "arguments", "function", "status",
    "tool_calls", "tool_call_id", "tool_use_id", "is_error", "cache_control", "call_id", "output",
    "summary", "encrypted_content", "thinking", "signature", "annotations", "description", "strict",
    "parameters", "input_schema", "parts", "functionCall", "functionResponse", "args", "response",
    "thought", "thoughtSignature",
})
# Keys whose values are the user's own data, in which any name may appear.
OPAQUE = frozenset({
    "input", "arguments", "args", "response", "function", "parameters", "input_schema",
    "output_schema", "input_examples", "format", "metadata", "partMetadata", "part_metadata",
    "functionDeclarations", "function_declarations", "annotations", "citations", "cache_control",
    "action", "tools", "definition",
})
CLIENT_TOOLS = frozenset({
    "function", "custom", "namespace", "apply_patch", "local_shell", "computer",
    "computer_use_preview", "functionDeclarations", "function_declarations", "computerUse",
    "computer_use",
})
SEARCH_TOOLS = (
    "web_search", "openrouter:web_search", "googleSearch", "google_search",
)
# Input items that carry their content, so that an id beside it fetches nothing.
ITEM_CONTENT = frozenset({
    "content", "arguments", "input", "output", "operation", "tools", "call_id",
})
# fmt: on
ANTHROPIC_CLIENT_TOOLS = ("bash_", "text_editor_", "computer_", "browser_", "memory_", "wait_")
MEDIA_KEYS = {"data", "url", "image_url", "file_url", "file_data"}
MEDIA_TYPES = ("image/", "audio/", "video/", "application/pdf")


def not_allowed(what: str, why: str) -> Rejected:
    return Rejected(400, "not_allowed", f"{what} cannot be used through this gateway: {why}.")


@dataclass(slots=True)
class Findings:
    references: set[str] = field(default_factory=set)
    other_models: list[str] = field(default_factory=list)
    web_search: bool = False
    # Each image or file: its length in the body, which says little about its tokens.
    media_lengths: list[int] = field(default_factory=list)
    # The provider is to fetch a document, of any length, from a URL.
    links_document: bool = False
    # A fallback's or an advisor's own settings, which can raise the output limit.
    other_runs: list[Json] = field(default_factory=list)

    def scan(self, protocol: str, request: Json) -> None:
        if not ORDINARY_FIELDS.issuperset(request):
            self._scan_fields(request)
        if "tools" in request:
            self._scan_tools(request["tools"], keyed=protocol == "gemini")
        for name in CONTENT_FIELDS:
            if name in request:
                self._scan_content(request[name])
        if "input" in request:
            for item in dicts(request["input"]):
                self._scan_item(item)

    def _scan_fields(self, request: Json) -> None:
        for name in request.keys() & REFUSED_FIELDS.keys():
            if request[name] is not None and request[name] is not False and request[name] != []:
                raise not_allowed(quoted(name), REFUSED_FIELDS[name])
        self._scan_references(request)
        self._scan_models(request)
        self._scan_output(request)
        # Gemini's chat endpoint takes its own fields here.
        if google := section(request.get("extra_body"), "extra_body").get("google"):
            self.scan("gemini", section(google, "extra_body.google"))

    def _refer(self, handle: Any, name: str) -> None:
        if handle is None or handle == "":
            return
        if not isinstance(handle, str) or not handle.isprintable():
            raise invalid(f"`{name}` must be an id that the provider gave you.")
        self.references.add(handle)

    def _scan_references(self, request: Json) -> None:
        for name in ("previous_response_id", "continuation_token"):
            self._refer(either(request, name), name)
        for name, inner in (
            ("prompt_cache_options", "comparison_response_id"),
            ("thread", "previous_message_id"),
            ("diagnostics", "previous_message_id"),
            ("resumption", "token"),
            ("fallback_credit_token", "token"),
        ):
            value = request.get(name)
            self._refer(value if isinstance(value, str) else section(value, name).get(inner), name)

    def _scan_item(self, item: Json) -> None:
        """An id without content asks the provider for the stored item, whatever its `type`."""
        if "id" not in item:
            return
        kind = item.get("type")
        if kind in ("reasoning", "compaction"):
            whole = bool(item.get("encrypted_content"))
        elif kind == "item_reference" or not (kind or item.get("role")):
            whole = False
        else:
            whole = any(item[name] is not None for name in item.keys() & ITEM_CONTENT)
        if not whole:
            self._refer(item["id"], "id")

    def _scan_models(self, request: Json) -> None:
        for name in ("models", "fallbacks"):
            entries = request.get(name)
            if entries is not None and not isinstance(entries, list):
                why = "it lets the provider choose the model. List the models by name"
                raise not_allowed(f"This value of `{name}`", why)
            for entry in entries or ():
                run = {"model": entry} if isinstance(entry, str) else section(entry, name)
                self.other_models.append(model_name(run.get("model"), name))
                self.other_runs.append(run)
        if moderator := section(request.get("moderation"), "moderation").get("model"):
            self.other_models.append(model_name(moderator, "moderation.model"))

    def scan_model_names(self, model: str) -> None:
        """OpenRouter takes web search and stored presets as parts of a model's name."""
        for name in (model, *self.other_models):
            self.web_search |= ":online" in name.lower()
            if "@preset/" in name.lower():
                raise not_allowed(f"The preset in {quoted(name)}", _STORED)

    def _scan_output(self, request: Json) -> None:
        config = section(either(request, "generation_config"), "generationConfig")
        for wanted in (request.get("modalities"), either(config, "response_modalities")):
            for modality in wanted if isinstance(wanted, list) else [wanted]:
                if modality is not None and as_text(modality).lower() != "text":
                    raise not_allowed(f"The output modality {quoted(modality)}", _NOT_TEXT)
        if request.get("web_search_options") is not None:
            self.web_search = True
        for plugin in dicts(request.get("plugins")):
            if plugin.get("id") != "web":
                raise not_allowed(f"The plugin {quoted(plugin.get('id'))}", _HOSTED)
            self.web_search = True

    def _scan_tools(self, tools: Any, *, keyed: bool = False) -> None:
        """Gemini's tools are `keyed` by their kind; the others have a `type`."""
        for tool in tools if isinstance(tools, list) else [tools]:
            if tool is None:
                continue
            if not isinstance(tool, dict):
                raise invalid("Each tool must be a JSON object.")
            if keyed:
                for kind in tool:
                    if tool[kind] is not None:
                        self._scan_tool(kind, {})
            else:
                self._scan_object(tool)
                self._scan_tool(tool.get("type") or "custom", tool)

    def _scan_tool(self, declared: Any, tool: Json) -> None:
        kind = as_text(declared)
        if kind in CLIENT_TOOLS or kind.startswith(ANTHROPIC_CLIENT_TOOLS):
            return
        if kind.startswith("tool_search"):  # It searches the tools that the request declares.
            return
        if kind.startswith(SEARCH_TOOLS):
            self.web_search = True
        elif kind in ("urlContext", "url_context"):
            # It reads public pages, which are billed as input.
            self.web_search = self.links_document = True
        elif kind.startswith("advisor_"):
            self.other_models.append(model_name(tool.get("model"), "the advisor's model"))
            self.other_runs.append(tool)
        elif kind == "shell":
            if section(tool.get("environment"), "environment").get("type", "local") != "local":
                raise not_allowed("A hosted `shell`", _HOSTED)
        elif kind != "video_read" or tool.get("execution") != "client":
            raise not_allowed(f"The tool {quoted(declared)}", _HOSTED)

    def _scan_content(self, value: Any) -> None:
        if type(value) is dict:
            self._scan_object(value)
        elif type(value) is list:
            for member in value:
                self._scan_content(member)

    def _scan_object(self, holder: Json) -> None:
        if not ORDINARY.issuperset(holder):
            self._scan_keys(holder)
        for key, value in holder.items():
            if type(value) is not str and key not in OPAQUE:
                self._scan_content(value)

    def _scan_keys(self, holder: Json) -> None:
        check_spelling(holder)
        for key, value in holder.items():
            if not value:
                continue
            if key in STORED_HANDLES:
                raise not_allowed(quoted(key), _STORED)
            if key == "audio" and "id" in section(value, "audio"):
                raise not_allowed("`audio.id`", _STORED)
            if key in ("tools", "definition"):  # Tools can be declared within the history too.
                self._scan_tools(value)
            elif _links_document(holder, key):
                self.links_document = True
            elif key in MEDIA_KEYS and isinstance(value, str) and _is_media(holder, value):
                self.media_lengths.append(len(value))


def _links_document(block: Json, key: str) -> bool:
    if key == "source":
        return block.get("type") == "document" and as_dict(block[key]).get("type") == "url"
    return key in ("file_url", "file_data") and as_text(block[key]).startswith("http")


def _is_media(holder: Json, data: str) -> bool:
    """As opposed to a text file, a search result's link or sealed reasoning."""
    if holder.get("type") in ("text", "web_search_result", "redacted_thinking"):
        return False
    stated = as_text(either(holder, "mime_type") or holder.get("media_type"))
    kind = data[5:40] if data.startswith("data:") else stated
    return not kind or kind.lower().startswith(MEDIA_TYPES)
