"""How a call is put to a model provider, and what the provider's failures mean."""

import socket
import ssl

from proxy.gateway import connections, refusals
from proxy.gateway.admission import Call
from proxy.gateway.asgi import Scope
from proxy.gateway.tunnels import NoTunnel
from proxy.live.documents import ACCOUNT_PROBLEMS, Problem
from proxy.protocols import cloud_errors, headers
from proxy.protocols.endpoints import Credential, Endpoint, prepare
from proxy.protocols.errors import Rejected
from proxy.protocols.faults import Fault

# ValueError is a base URL or a key that cannot be put in a request.
TRANSPORT_ERRORS = (OSError, ValueError)


def outgoing(call: Call, scope: Scope, credential: Credential) -> tuple[connections.Origin, bytes]:
    """Where the call goes, and its request line and headers. Makes the call's body final."""
    call.secret = credential.secret
    url, sent, call.upstream_body = prepare(
        call.plan.upstream.endpoint,
        credential,
        call.request.route,
        call.plan.model_id,
        headers.for_upstream(scope["headers"]),
        call.upstream_body,
        streamed=call.request.streamed,
        query=scope["query_string"],
    )
    origin, opening = connections.address(url)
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


def diagnose(fault: Fault, endpoint: Endpoint) -> tuple[Problem | None, Rejected | None]:
    """What to tell admins of a provider's error, and any answer to give in its place.

    A fault in the organisation's account is reworded, or the candidate would blame their own key.
    """
    if fault.cause == "credit":
        return "out_of_credit", refusals.provider_out_of_credit()
    if fault.cause in ACCOUNT_PROBLEMS:
        return ACCOUNT_PROBLEMS[fault.cause], refusals.provider_key_refused()
    if fault.cause == "redirect":
        # Following it would carry the provider's key to an address that no admin chose.
        return "unreachable", refusals.provider_failed("The model provider sent a redirect.")
    problem: Problem | None = "failing" if fault.cause == "provider" else None
    status = 429 if fault.cause == "rate" else fault.status
    if endpoint.is_cloud or status != fault.status:
        return problem, refusals.provider_error(status, cloud_errors.reworded(fault, endpoint))
    return problem, None
