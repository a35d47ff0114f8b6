"""Which headers cross the gateway. Both directions are allowlists."""

import re
from collections.abc import Callable, Iterable
from functools import lru_cache
from urllib.parse import parse_qsl

RawHeaders = Iterable[tuple[bytes, bytes]]

KEY_PREFIX = "hk-"
KEY_HEADERS = (b"authorization", b"x-api-key", b"x-goog-api-key", b"api-key")

_CONVERSATION = rb"(x-[a-z-]*)?(session|thread|conversation|agent)[-_](id|affinity)"
_FORWARDED = re.compile(
    rb"accept|user-agent|openai-beta|originator|x-app|x-title|http-referer|x-goog-api-client"
    rb"|x-client-request-id|x-openai-subagent|x-openai-internal-codex-.*"
    rb"|(anthropic|x-stainless|x-claude-code|x-codex|x-opencode)-.*|" + _CONVERSATION
)
_RECORDED = re.compile(
    rb"user-agent|originator|x-title|http-referer|x-openai-subagent|x-codex-turn-metadata|"
    rb"x-interaction-type|" + _CONVERSATION
)
_RETURNED = re.compile(
    rb"content-type|retry-after(-ms)?|x-should-retry|(x-)?request-id|x-codex-turn-state"
    rb"|openai-(model|version|processing-ms)|x-reasoning-included|anthropic-.*"
)
# Within the families above, names that choose or describe an account, or may hold a credential.
_ACCOUNT = re.compile(
    rb"organi[sz]ation|workspace|project|profile|account|billing|ratelimit|(^|-)(key|token)($|-)"
    rb"|auth|secret|cookie|(fast|priority)-(input|output)"
)
_PRINTABLE = re.compile(rb"[\t\x20-\x7e]*")
MAX_RECORDED_LENGTH = 8000


def find_key(headers: RawHeaders, query: bytes = b"") -> str | None:
    """The gateway's key, wherever it was sent. A personal key beside it is passed over."""
    for name, value in headers:
        if name.lower() in KEY_HEADERS:
            words = value.decode("latin-1").split()
            if words and words[-1].startswith(KEY_PREFIX):
                return words[-1]
    for parameter, key in parse_qsl(query.decode("latin-1")):
        if parameter == "key" and key.startswith(KEY_PREFIX):
            return key
    return None


def _allowlist(names: re.Pattern[bytes]) -> Callable[[RawHeaders], list[tuple[bytes, bytes]]]:
    @lru_cache(maxsize=256)
    def is_listed(name: bytes) -> bool:
        return bool(names.fullmatch(name.lower())) and not _ACCOUNT.search(name.lower())

    def allowed(headers: RawHeaders) -> list[tuple[bytes, bytes]]:
        return [(n.lower(), v) for n, v in headers if is_listed(n) and _PRINTABLE.fullmatch(v)]

    return allowed


_forwarded, _recorded, for_client = map(_allowlist, (_FORWARDED, _RECORDED, _RETURNED))


def for_upstream(headers: RawHeaders) -> list[tuple[bytes, bytes]]:
    # The body was checked as UTF-8 JSON, so the provider must not read it as anything else.
    return [(b"content-type", b"application/json"), *_forwarded(headers)]


def for_record(headers: RawHeaders) -> dict[str, str]:
    """The headers that tell tools and conversations apart."""
    return {
        name.decode("latin-1"): value[:MAX_RECORDED_LENGTH].decode()
        for name, value in _recorded(headers)[:16]
    }
