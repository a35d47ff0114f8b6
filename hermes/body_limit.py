"""Keeps an endless upload off the disk. Django spools a whole body before any view sees it."""

from collections.abc import Mapping
from typing import Any

from django.conf import settings
from django.core.exceptions import RequestDataTooBig
from django.http import HttpRequest, HttpResponseBase

from hermes.middleware import View
from proxy.gateway.asgi import App, Receive, Scope, Send, header

_CUT_SHORT = "hermes.body_cut_short"


def limit_bodies(app: App) -> App:
    """Ends a body that is too large, for `refuse_cut_bodies` to answer."""
    # Twice, since one form can hold several files, and names the one that is over its own limit.
    limit = 2 * settings.DATA_UPLOAD_MAX_MEMORY_SIZE

    async def limited(scope: Scope, receive: Receive, send: Send) -> None:
        declared, size = header(scope, b"content-length"), 0
        declared_too_large = declared.isdigit() and int(declared) > limit

        async def receive_within_limit() -> Mapping[str, Any]:
            nonlocal size
            while (message := await receive())["type"] == "http.request":
                size += len(message.get("body", b""))
                if size <= limit and not declared_too_large:
                    break
                if _CUT_SHORT not in scope:
                    scope[_CUT_SHORT] = True
                    return {"type": "http.request"}
            return message

        await app(scope, receive_within_limit, send)

    return limited


def refuse_cut_bodies(get_response: View) -> View:
    def middleware(request: HttpRequest) -> HttpResponseBase:
        if _CUT_SHORT in getattr(request, "scope", ()):
            raise RequestDataTooBig
        return get_response(request)

    return middleware
