"""Decodes a request so that the gateway and the provider cannot read it differently."""

import gc
import json
import re
from typing import Any, NoReturn

import msgspec

from proxy.protocols.errors import Rejected, quoted
from proxy.protocols.values import Json, has_too_many_values

MAX_DEPTH = 200
# Decoded, a value can take forty times its bytes. This keeps that under about 100 MB.
MAX_VALUES = 1_000_000

# Begins with the digits, which are rarer in a request than backslashes, and so quicker to find.
_ESCAPED_COLON = re.compile(rb"003[aA](?<=\\u003[aA])")


def decode_request(body: bytes) -> Json:
    if len(body) > MAX_VALUES and has_too_many_values(body, MAX_VALUES):
        message = f"The request holds more than {MAX_VALUES:,} JSON values. Send less at once."
        raise Rejected(413, "too_large", message)
    try:
        request = _decode(body)
    except RecursionError:
        raise _too_deep() from None
    except ValueError as error:
        raise Rejected(400, "invalid_json", f"The body is not valid JSON: {error}") from None
    if not isinstance(request, dict):
        raise Rejected(400, "invalid_json", "The body must be a JSON object.")
    _check_depth(request)
    return request


def _decode(body: bytes) -> Any:
    try:
        request = msgspec.json.decode(body)
    except ValueError:
        pass  # Perhaps only half an emoji, which is the provider's to judge.
    else:
        # A repeated key is dropped in decoding, and its colon with it. Only a colon written as
        # an escape could make up the count.
        again = msgspec.json.encode(request)
        if again == body or (_colons(again) == _colons(body) and not _ESCAPED_COLON.search(body)):
            return request
    return json.loads(
        body.decode("utf-8", "surrogatepass"),
        object_pairs_hook=_without_repeats,
        parse_constant=refuse_constant,
    )


def _colons(text: bytes) -> int:
    # Three times as quick as `count`, which does not use memchr.
    return len(text) - len(text.replace(b":", b""))


def _without_repeats(pairs: list[tuple[str, Any]]) -> Json:
    members: Json = {}
    for key, value in pairs:
        if key in members:
            message = f"The key {quoted(key)} appears twice in one JSON object. Send it once."
            raise Rejected(400, "ambiguous_request", message)
        members[key] = value
    return members


def refuse_constant(name: str) -> NoReturn:
    raise ValueError(f"{name} is not a JSON number")


def _check_depth(request: Json) -> None:
    level: list[Any] = [request]
    for _ in range(MAX_DEPTH + 1):
        # The members of every list and object on this level, without a Python loop.
        if not (level := gc.get_referents(*level)):
            return
    raise _too_deep()


def _too_deep() -> Rejected:
    return Rejected(400, "too_deep", f"The body is nested more than {MAX_DEPTH} levels deep.")
