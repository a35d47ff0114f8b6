"""Requests to Hermes."""

from __future__ import annotations

import contextlib
import http.client
import json
import urllib.error
import urllib.request
from typing import Any

from assessments.portal.setup.script.files import Json, Stop


class Refusal(Stop):
    """An HTTP error. `reply` is empty if it was not JSON, as a proxy's error page is not."""

    def __init__(self, status: int, body: bytes) -> None:
        self.status, self.cause = status, body[:300].decode(errors="replace")
        self.reply: Json = {}
        with contextlib.suppress(ValueError, KeyError, TypeError):
            self.reply = dict(json.loads(body))
            self.cause = str(self.reply.get("detail") or self.reply["error"]["message"])
        super().__init__(f"Hermes answered {status}: {self.cause}")


def fetch(state: Json, path: str, body: bytes | None, headers: Json, timeout: float) -> bytes:
    request = urllib.request.Request(
        state["url"] + path, body, {"User-Agent": "hermes-setup", **headers}
    )
    request.add_unredirected_header("Authorization", f"Bearer {state['key']}")
    try:
        try:
            with urllib.request.urlopen(request, timeout=timeout) as reply:
                return bytes(reply.read())
        except urllib.error.HTTPError as error:
            raise Refusal(error.code, error.read(10_000)) from None
    except (OSError, http.client.HTTPException) as error:
        raise Stop(f"Could not reach {state['url']}: {getattr(error, 'reason', error)}") from None


def call(
    state: Json,
    route: str,
    body: Json | bytes | None = None,
    timeout: float = 300,
    media_type: str = "application/json",
) -> Any:
    """One of the candidate's own routes, which answers in JSON."""
    data = json.dumps(body).encode() if isinstance(body, dict) else body
    reply = fetch(state, f"/api/v1/me/{route}", data, {"Content-Type": media_type}, timeout)
    try:
        return json.loads(reply)
    except ValueError:
        raise Stop(
            f"That was not an answer from Hermes. Check your network, and {state['url']}."
        ) from None


def without_key(state: Json, content: bytes) -> bytes:
    return content.replace(state["key"].encode(), b"[key removed]")
