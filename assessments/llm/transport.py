"""One HTTP attempt at a provider, within limits of time and size."""

import json
from collections.abc import Generator, Iterator
from dataclasses import dataclass
from time import monotonic, sleep
from typing import TypeVar

import httpx

from assessments.lib.http import client
from assessments.llm.context import clean
from assessments.llm.dialects import DIALECTS
from assessments.llm.wire import Json, Post
from proxy.encryption import UnreadableSecret
from proxy.models import Upstream

Outcome = TypeVar("Outcome")

ATTEMPT_SECONDS = 180.0
MAX_REPLY_BYTES = 32 * 1024 * 1024
MAX_PAUSE_SECONDS = 20.0


class AttemptFailed(Exception):
    def __init__(
        self,
        reason: str,
        *,
        status: int = 0,
        retry_after: float = 0,
        maybe_billed: bool = False,
        final: bool = False,
    ) -> None:
        super().__init__(reason)
        self.status = status
        self.retry_after = retry_after
        self.maybe_billed = maybe_billed
        self.is_transient = not final and (status in (0, 408, 409, 429) or status >= 500)


@dataclass(frozen=True)
class Received:
    body: bytes
    content_type: str
    # The stream's events, or the one JSON document of an unstreamed reply.
    events: list[Json]


def pause(attempt: int, retry_after: float) -> None:
    sleep(min(max(retry_after, 0.5 * 2**attempt), MAX_PAUSE_SECONDS))


def send(
    upstream: Upstream, post: Post, silence_seconds: float | None = None
) -> Generator[str, None, Received]:
    """Yield the reply's text as it streams, and return the whole reply.

    A caller that limits silence has someone waiting, so its timeouts are not worth a retry.
    """
    dialect = DIALECTS[upstream.kind]
    body = bytearray()
    events: list[Json] = []
    hurried = silence_seconds is not None
    silence, heard_at = silence_seconds or ATTEMPT_SECONDS, monotonic()
    try:
        with (
            client(upstream.base_url, timeout=silence) as http,
            http.stream(
                "POST",
                upstream.base_url.rstrip("/") + post.path,
                headers={**dialect.headers(upstream.api_key), "Content-Type": "application/json"},
                content=json.dumps(post.body),
            ) as response,
        ):
            content_type = response.headers.get("content-type", "")
            streaming = response.is_success and "event-stream" in content_type
            for line in _lines(response):
                body += line
                if streaming and line.startswith(b"data:") and (event := _parse(line[5:])):
                    events.append(event)
                    if text := dialect.streamed_text(event):
                        yield clean(text)
                    if event.get("type") != "ping":
                        heard_at = monotonic()
                if streaming and monotonic() - heard_at > silence:
                    raise httpx.ReadTimeout("only keep-alives")
    except UnreadableSecret:
        raise AttemptFailed("its saved key cannot be decrypted", final=True) from None
    except httpx.ConnectTimeout:
        raise AttemptFailed("the provider could not be reached", final=hurried) from None
    except httpx.TimeoutException:
        raise AttemptFailed("the provider timed out", maybe_billed=True, final=hurried) from None
    except (httpx.HTTPError, httpx.InvalidURL, UnicodeError) as error:
        # The error's own text can quote a header, and so the key.
        reason = f"the connection to the provider failed ({type(error).__name__})"
        raise AttemptFailed(reason, maybe_billed=bool(body)) from None
    if not response.is_success:
        raise _refusal(response, bytes(body), upstream.api_key)
    return Received(bytes(body), content_type, events if streaming else [_parse(bytes(body))])


def finish(steps: Generator[str, None, Outcome]) -> Outcome:
    """Run a streaming generator to its end, for its return value."""
    try:
        while True:
            next(steps)
    except StopIteration as end:
        outcome: Outcome = end.value
        return outcome


def _lines(response: httpx.Response) -> Iterator[bytes]:
    deadline = monotonic() + ATTEMPT_SECONDS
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


def _refusal(response: httpx.Response, body: bytes, api_key: str) -> AttemptFailed:
    reason = f"the provider answered {response.status_code}"
    match _parse(body):
        # A refused key is often echoed in part, so that message is left out.
        case {"error": {"message": str(message)} | str(message)} if response.status_code != 401:
            message = message.replace(api_key, "[key]") if api_key else message
            reason += f" ({clean(message)[:200]})"
    wait = response.headers.get("retry-after", "")
    seconds = float(wait) if wait.isascii() and wait.isdigit() else 0
    return AttemptFailed(reason, status=response.status_code, retry_after=seconds)
