"""Runs a gateway for as long as its server, with or without another application beside it."""

from proxy.gateway.app import Gateway
from proxy.gateway.asgi import App, Receive, Scope, Send
from proxy.gateway.config import Config
from proxy.protocols.routes import is_gateway_path

_OPERATORS_PATHS = ("/healthz", "/metrics")


class Host:
    """`beside` gets every request that is not the gateway's."""

    _gateway: Gateway

    def __init__(self, config: Config, beside: App | None = None) -> None:
        self._config = config
        self._beside = beside

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "lifespan":
            await self._live_through(receive, send)
        elif not self._beside or is_gateway_path(path := scope["path"]) or path in _OPERATORS_PATHS:
            await self._gateway(scope, receive, send)
        else:
            await self._beside(scope, receive, send)

    async def _live_through(self, receive: Receive, send: Send) -> None:
        await receive()
        self._gateway = Gateway(self._config)
        await self._gateway.start()
        await send({"type": "lifespan.startup.complete"})
        # The server sends this once the open calls have finished.
        await receive()
        await self._gateway.close()
        await send({"type": "lifespan.shutdown.complete"})
