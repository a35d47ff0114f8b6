"""Storing exchanges without a gateway: journal entries as it writes them, through the archive."""

import json
import time
import uuid
from datetime import datetime

from proxy.archive import persist
from proxy.connection import live
from proxy.live.entries import Began, Ended, Entry, encode
from proxy.models import Exchange
from proxy.protocols.reading import holds_events, read_reply
from proxy.protocols.routes import match

CHAT = "/v1/chat/completions"


def chat_request(*texts, model="gpt-4o"):
    """The texts alternate between the user and the assistant."""
    roles = ("user", "assistant")
    messages = [{"role": roles[n % 2], "content": text} for n, text in enumerate(texts)]
    return {"model": model, "messages": messages}


def chat_reply(text, model="gpt-4o"):
    message = {"role": "assistant", "content": text}
    return {
        "id": f"chatcmpl-{uuid.uuid4().hex}",
        "model": model,
        "choices": [{"index": 0, "message": message, "finish_reason": "stop"}],
        "usage": {"prompt_tokens": 1200, "completion_tokens": 300},
    }


def entries(
    owner, request, response=None, *, path=CHAT, headers=None, at=None, cost_micros=6000, **ending
):
    """One exchange's journal entries; only the first if `response` is None.

    `owner` is an enrollment or an account. A body is bytes, text or a dict. `at` is a datetime.
    `ending` overrides fields of `Ended`, as in `status=500, outcome="provider_error"`.
    """
    path = path.partition("?")[0]
    route, at = match("POST", path), at.timestamp() if isinstance(at, datetime) else time.time()
    common = {"exchange_id": uuid.uuid4(), "account_id": owner.pk, "protocol": route.protocol}
    body = _as_bytes(response or b"")
    streamed = holds_events(body, "")
    began = Began(
        **common,
        at=at,
        operation=route.action,
        path=path,
        streamed=streamed,
        headers={name.lower(): value for name, value in (headers or {}).items()},
    )
    events = [(began, _as_bytes(request))]
    if response is not None:
        defaults = {
            "outcome": "completed",
            "status": 200,
            "content_type": "text/event-stream" if streamed else "application/json",
            "first_byte_ms": 200,
            "response_time_ms": 1500,
            "usage": read_reply(route.protocol, body).usage,
            "cost_micros": cost_micros,
        }
        events.append((Ended(**common, at=at + 1.5, **defaults | ending), body))
    return [Entry(uuid.uuid4().hex, owner.pk, encode(event), body) for event, body in events]


def record(owner, request, response=None, **options):
    """Store an exchange, and return it. Takes what `entries` takes."""
    made = entries(owner, request, response, **options)
    persist.store(owner.pk, made)
    return Exchange.objects.get(pk=made[0].read().exchange_id)


def record_chat(owner, prompt, answer="Use a token bucket.", **options):
    return record(owner, chat_request(prompt), chat_reply(answer), **options)


def journal(owner, request, response=None, **options):
    """Leave an exchange in the journal for `work("hermes.records.persist")`. Returns its id."""
    made = entries(owner, request, response, **options)
    for entry in made:
        live().append(owner.pk, entry.header, entry.body)
    return made[0].read().exchange_id


def _as_bytes(body):
    if isinstance(body, dict | list):
        body = json.dumps(body)
    return body.encode() if isinstance(body, str) else body
