"""One HTTP attempt at a provider, within limits of time and size."""

import json
from collections.abc import Generator, Iterator
from dataclasses import dataclass
from time import monotonic, sleep
from typing import TypeVar

import httpx

from assessments.lib import http
from assessments.llm.context import clean
from assessments.llm.dialects import DIALECTS
from assessments.llm.wire import Json, Post
from proxy import health
from proxy.credentials import CredentialError, credential_for
from proxy.encryption import UnreadableSecret
from proxy.live.documents import ACCOUNT_PROBLEMS
from proxy.models import Upstream
from proxy.protocols import cloud_errors
from proxy.protocols.endpoints import Credential, Endpoint, Prepared, check_served, prepare
from proxy.protocols.errors import Rejected, scrub
from proxy.protocols.faults import Fault, classify

Outcome = TypeVar("Outcome")

ATTEMPT_SECONDS = 180.0
ANTHROPIC_VERSION = b"2023-06-01"
MAX_REPLY_BYTES = 32 * 1024 * 1024
MAX_PAUSE_SECONDS = 20.0


class AttemptFailed(Exception):
    def __init__(
        self,
        reason: str,
        *,
        fault: Fault | None = None,
        retry_after: float = 0,
        maybe_billed: bool = False,
        final: bool = False,
    ) -> None:
        super().__init__(reason)
        self.fault = fault
        self.retry_after = retry_after
        self.maybe_billed = maybe_billed
        self.is_transient = not final and (
            fault is None or fault.cause in ("rate", "provider") or fault.status == 409
        )


@dataclass(frozen=True)
class Received:
    body: bytes
    content_type: str
    # The stream's events, or the one JSON document of an unstreamed reply.
    events: list[Json]


def pause(attempt: int, retry_after: float) -> None:
    sleep(min(max(retry_after, 0.5 * 2**attempt), MAX_PAUSE_SECONDS))


def request_for(endpoint: Endpoint, credential: Credential, post: Post) -> Prepared:
    """As the gateway would send it. Raises `Rejected` for a route that the provider lacks."""
    check_served(endpoint, post.route)
    headers = [(b"content-type", b"application/json"), *version_header(endpoint)]
    query = b"alt=sse" if post.streamed and endpoint.kind == "gemini" else b""
    body = json.dumps(post.body).encode()
    return prepare(
        endpoint,
        credential,
        post.route,
        post.model,
        headers,
        body,
        streamed=post.streamed,
        query=query,
    )


def version_header(endpoint: Endpoint) -> list[tuple[bytes, bytes]]:
    return [(b"anthropic-version", ANTHROPIC_VERSION)] if endpoint.kind == "anthropic" else []


def send(
    upstream: Upstream, post: Post, silence_seconds: float | None = None, patience: float = 1
) -> Generator[str, None, Received]:
    """Yield the reply's text as it streams, and return the whole reply.

    A caller that limits silence has someone waiting, so its timeouts are not worth a retry. Pings
    are not silence: they may be all that a thinking model sends. `patience` multiplies the time.
    """
    dialect = DIALECTS[post.route.protocol]
    body = bytearray()
    events: list[Json] = []
    hurried = silence_seconds is not None
    seconds = ATTEMPT_SECONDS * patience
    silence = silence_seconds or seconds
    try:
        credential = credential_for(upstream.endpoint, upstream.api_key)
        request = request_for(upstream.endpoint, credential, post)
        with (
            http.client(request.url, timeout=silence) as client,
            client.stream(
                "POST", request.url, headers=request.headers, content=request.body
            ) as response,
        ):
            content_type = response.headers.get("content-type", "")
            streaming = response.is_success and "event-stream" in content_type
            for line in _lines(response, seconds):
                body += line
                if streaming and line.startswith(b"data:") and (event := _parse(line[5:])):
                    events.append(event)
                    if text := dialect.streamed_text(event):
                        yield clean(text)
    except UnreadableSecret:
        raise AttemptFailed("its saved key cannot be decrypted", final=True) from None
    except CredentialError as error:
        if not error.transient:
            health.report(upstream, "key_refused")
        raise AttemptFailed("its cloud gave no token", final=not error.transient) from None
    except Rejected:
        raise AttemptFailed("the provider does not serve this kind of call", final=True) from None
    except httpx.ConnectTimeout:
        raise AttemptFailed("the provider could not be reached", final=hurried) from None
    except httpx.TimeoutException:
        raise AttemptFailed("the provider timed out", maybe_billed=True, final=hurried) from None
    except (httpx.HTTPError, httpx.InvalidURL, UnicodeError) as error:
        # The error's own text can quote a header, and so the key.
        reason = f"the connection to the provider failed ({type(error).__name__})"
        raise AttemptFailed(reason, maybe_billed=bool(body)) from None
    if not response.is_success:
        said, cloud = scrub(bytes(body), credential.secret), upstream.endpoint.is_cloud
        wait = response.headers.get("retry-after", "")[:6]
        seconds = float(wait) if wait.isascii() and wait.isdigit() else 0
        raise refusal(upstream, classify(response.status_code, said, cloud=cloud), seconds)
    return Received(bytes(body), content_type, events if streaming else [_parse(bytes(body))])


def finish(steps: Generator[str, None, Outcome]) -> Outcome:
    """Run a streaming generator to its end, for its return value."""
    try:
        while True:
            next(steps)
    except StopIteration as end:
        outcome: Outcome = end.value
        return outcome


def _lines(response: httpx.Response, seconds: float) -> Iterator[bytes]:
    deadline = monotonic() + seconds
    size, unfinished = 0, bytearray()
    for chunk in response.iter_bytes():
        size += len(chunk)
        if size > MAX_REPLY_BYTES:
            raise AttemptFailed("the reply was too large", maybe_billed=True)
        if monotonic() > deadline:
            raise httpx.ReadTimeout("trickling reply")
        finished, newline, rest = chunk.rpartition(b"\n")
        if newline:
            yield from bytes(unfinished + finished + newline).splitlines(keepends=True)
            unfinished.clear()
        unfinished += rest
    yield bytes(unfinished)


def _parse(data: bytes) -> Json:
    try:
        value = json.loads(data)
    except (ValueError, RecursionError):
        return {}
    return value if isinstance(value, dict) else {}


def refusal(upstream: Upstream, fault: Fault, retry_after: float = 0) -> AttemptFailed:
    """Also alerts admins to a fault in the organisation's account."""
    if problem := ACCOUNT_PROBLEMS.get(fault.cause):
        health.report(upstream, problem)
    reason = f"the provider answered {fault.status}"
    # A refused key is often echoed in part, so that message is left out.
    if fault.message and fault.cause != "key":
        said = scrub(fault.message.encode(), upstream.api_key)
        if upstream.endpoint.is_cloud:
            said = cloud_errors.mask(said, upstream.endpoint)
        reason += f" ({clean(said.decode())[:200]})"
    return AttemptFailed(reason, fault=fault, retry_after=retry_after)
