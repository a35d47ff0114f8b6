"""Keeps a crowd of snapshot uploads from slowing every page.

Django gives each request a thread. Hundreds of them share one core, and so the one that holds the
database's lock is slow to give it back. A snapshot carries its own time, so it can wait.
"""

import asyncio
from collections.abc import Mapping
from typing import Any

from proxy.gateway.asgi import App, Receive, Scope, Send

SNAPSHOTS_PATH = "/api/v1/me/snapshots/"
SNAPSHOTS_AT_ONCE = 3


def queue_snapshots(app: App) -> App:
    slots = asyncio.Semaphore(SNAPSHOTS_AT_ONCE)

    async def queued(scope: Scope, receive: Receive, send: Send) -> None:
        if scope.get("path") != SNAPSHOTS_PATH or scope["method"] != "POST":
            await app(scope, receive, send)
            return
        has_slot = False

        async def receive_in_turn() -> Mapping[str, Any]:
            nonlocal has_slot
            message = await receive()
            # Only with the last byte, or a slow uploader would keep others waiting.
            if message["type"] == "http.request" and not message.get("more_body"):
                has_slot = await slots.acquire()
            return message

        try:
            await app(scope, receive_in_turn, send)
        finally:
            if has_slot:
                slots.release()

    return queued
