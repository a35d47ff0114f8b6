"""How a call is put to a model provider, and what the provider's failures mean."""

import socket
import ssl

from proxy.gateway import connections, refusals
from proxy.gateway.admission import Call
from proxy.gateway.asgi import Scope
from proxy.gateway.tunnels import NoTunnel
from proxy.live.documents import Problem
from proxy.protocols import errors, headers, routes
from proxy.protocols.errors import Rejected

# ValueError is a base URL or a key that cannot be put in a request.
TRANSPORT_ERRORS = (OSError, ValueError)


def outgoing(call: Call, scope: Scope) -> tuple[connections.Origin, bytes]:
    """Where the call goes, and its request line and headers."""
    upstream, route = call.plan.upstream, call.request.route
    url = routes.upstream_url(upstream.base_url, route, call.plan.model, scope["query_string"])
    origin, opening = connections.address(url)
    sent = headers.for_upstream(route.kind, scope["headers"], upstream.api_key or "")
    return origin, connections.request_head(opening, sent, len(call.upstream_body))


def describe_failure(error: BaseException) -> str:
    """In words of our own, since the system's message names the address."""
    if isinstance(error, connections.BrokenReply):
        return "The model provider closed the connection without a readable reply."
    if isinstance(error, ssl.SSLError):
        cause = "its TLS certificate or handshake was not accepted"
    elif isinstance(error, NoTunnel):
        cause = "the server's HTTPS_PROXY did not connect to it"
    elif isinstance(error, socket.gaierror):
        cause = "its host name was not found"
    elif isinstance(error, ValueError):
        cause = "its address or key is malformed"
    else:
        cause = "it did not accept a connection"
    return f"The model provider could not be reached: {cause}."


def diagnose(status: int, body: bytes) -> tuple[Problem | None, Rejected | None]:
    """For an unsuccessful status: what to tell admins, and any answer to give in its place.

    A fault in the organisation's account is reworded, or the candidate would blame their own key.
    """
    if errors.is_key_refused(status, body):
        return "key_refused", refusals.provider_key_refused()
    if errors.is_out_of_credit(status, body):
        return "out_of_credit", refusals.provider_out_of_credit()
    if status < 400:
        # Following it would carry the provider's key to an address that no admin chose.
        return "unreachable", refusals.provider_failed("The model provider sent a redirect.")
    return ("failing" if status >= 500 else None), None
