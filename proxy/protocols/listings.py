"""Model listings, answered by the gateway so that they show only what a key may call."""

from collections.abc import Iterable

from proxy.protocols.values import Json, dump


def _entry(protocol: str, name: str) -> Json:
    if protocol == "messages":
        return {
            "type": "model",
            "id": name,
            "display_name": name,
            "created_at": "1970-01-01T00:00:00Z",
        }
    if protocol == "gemini":
        return {
            "name": f"models/{name}",
            "displayName": name,
            "supportedGenerationMethods": ["generateContent", "countTokens"],
        }
    return {"id": name, "object": "model", "created": 0, "owned_by": "hermes"}


def model_entry(protocol: str, name: str) -> bytes:
    return dump(_entry(protocol, name))


def model_list(protocol: str, names: Iterable[str]) -> bytes:
    entries = [_entry(protocol, name) for name in names]
    if protocol == "gemini":
        return dump({"models": entries})
    if protocol == "messages":
        first, last = (entries[0]["id"], entries[-1]["id"]) if entries else (None, None)
        return dump({"data": entries, "has_more": False, "first_id": first, "last_id": last})
    return dump({"object": "list", "data": entries})
