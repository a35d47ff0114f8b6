"""The applications that `serve` runs."""

from typing import Any


def whole() -> Any:
    from django.core.asgi import get_asgi_application

    django_app = get_asgi_application()

    async def app(scope: Any, receive: Any, send: Any) -> None:
        if scope["type"] == "lifespan":
            while (await receive())["type"] == "lifespan.startup":
                await send({"type": "lifespan.startup.complete"})
            await send({"type": "lifespan.shutdown.complete"})
        elif scope["path"] == "/healthz":
            await send({"type": "http.response.start", "status": 200, "headers": []})
            await send({"type": "http.response.body", "body": b"ok"})
        else:
            await django_app(scope, receive, send)

    return app


web_only = gateway_only = whole
