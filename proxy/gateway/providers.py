"""The connection to model providers, and what their failures mean."""

from functools import lru_cache

import aiohttp
from yarl import URL

from proxy.gateway import refusals
from proxy.gateway.admission import Call
from proxy.gateway.asgi import Scope
from proxy.gateway.config import Config
from proxy.live.documents import Problem
from proxy.protocols import errors, headers, routes
from proxy.protocols.errors import Rejected

# A provider is paused once twice this much waits for a slow client.
_READ_BUFFER_BYTES = 64 * 1024
_LONGEST_HEADER = 32 * 1024

# ValueError is a base URL or a key that cannot be put in a request.
TRANSPORT_ERRORS = (aiohttp.ClientError, aiohttp.http.HttpProcessingError, OSError, ValueError)

_parse_url = lru_cache(maxsize=1024)(URL)


class Providers:
    """Create and use it on one event loop."""

    def __init__(self, config: Config) -> None:
        self._session = aiohttp.ClientSession(
            connector=aiohttp.TCPConnector(limit=0, keepalive_timeout=30, ttl_dns_cache=60),
            # Silence is the relay's to judge: a timer for every read would cost more than the read.
            timeout=aiohttp.ClientTimeout(total=None, connect=config.connect_seconds),
            cookie_jar=aiohttp.DummyCookieJar(),
            # A compressor at the provider could hold back a stream's events.
            headers={"accept-encoding": "identity"},
            read_bufsize=_READ_BUFFER_BYTES,
            max_field_size=_LONGEST_HEADER,
        )

    async def forward(self, call: Call, scope: Scope) -> aiohttp.ClientResponse:
        """Returns once the reply's headers have arrived."""
        upstream, route = call.plan.upstream, call.request.route
        url = routes.upstream_url(upstream.base_url, route, call.plan.model, scope["query_string"])
        body, call.upstream_body = call.upstream_body, b""
        return await self._session.post(
            _parse_url(url),
            data=body,
            headers=headers.for_upstream(route.kind, scope["headers"], upstream.api_key or ""),
            # A redirect would carry the provider's key to an address that no admin chose.
            allow_redirects=False,
        )

    async def close(self) -> None:
        await self._session.close()


def describe_failure(error: BaseException) -> str:
    """In words of our own, since a transport's message can quote the URL and the headers."""
    if isinstance(error, aiohttp.ClientSSLError):
        return "The model provider could not be reached: its TLS certificate was not accepted."
    if isinstance(error, aiohttp.ClientConnectorDNSError):
        return "The model provider could not be reached: its host name was not found."
    if isinstance(error, aiohttp.ClientConnectorError | TimeoutError):
        return "The model provider could not be reached: it did not accept a connection."
    if isinstance(error, ValueError):
        return "The model provider could not be reached: its address or key is malformed."
    return "The model provider closed the connection without a reply."


def diagnose(status: int, body: bytes) -> tuple[Problem | None, Rejected | None]:
    """For an unsuccessful status: what to tell admins, and any answer to give in its place.

    A fault in the organisation's account is reworded, or the candidate would blame their own key.
    """
    if errors.is_key_refused(status, body):
        return "key_refused", refusals.provider_key_refused()
    if errors.is_out_of_credit(status, body):
        return "out_of_credit", refusals.provider_out_of_credit()
    if status < 400:
        return "unreachable", refusals.provider_failed("The model provider sent a redirect.")
    return ("failing" if status >= 500 else None), None
