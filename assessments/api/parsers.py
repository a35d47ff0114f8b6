import json
from collections.abc import Mapping
from typing import IO, Any

from django.conf import settings
from rest_framework.exceptions import APIException, ParseError
from rest_framework.parsers import JSONParser

from proxy.protocols.strict_json import refuse_constant
from proxy.protocols.values import has_too_many_values, is_storable

MAX_NESTING = 32
MAX_VALUES = 200_000


class TooLarge(APIException):
    status_code = 413


class StorableJSONParser(JSONParser):
    """A JSON object of bounded size and depth, whose every string a database can store."""

    # Fields, at any depth, that are stored as bytes and so may hold anything.
    raw_fields: frozenset[str] = frozenset()

    def parse(
        self,
        stream: IO[Any],
        media_type: str | None = None,
        parser_context: Mapping[str, Any] | None = None,
    ) -> dict[str, Any]:
        limit = settings.DATA_UPLOAD_MAX_MEMORY_SIZE
        body = stream.read(limit + 1)
        if len(body) > limit:
            raise TooLarge(f"The request is over the limit of {limit // 2**20} MB.")
        try:
            if not (encoding := json.detect_encoding(body)).startswith("utf-8"):
                body = body.decode(encoding, "surrogatepass").encode(errors="surrogatepass")
            if has_too_many_values(body, MAX_VALUES):
                raise TooLarge(f"The request has more than {MAX_VALUES:,} values.")
            text = body.decode("utf-8-sig", "surrogatepass")
            data = json.loads(text, parse_constant=refuse_constant)
        except RecursionError:
            raise ParseError("The JSON is nested too deeply.") from None
        except ValueError as error:
            raise ParseError(f"The request is not valid JSON: {error}") from None
        if not isinstance(data, dict):
            raise ParseError("The request must be a JSON object.")
        _check(data, "the request", MAX_NESTING, self.raw_fields)
        return data


def _check(value: object, place: str, depth_left: int, raw: frozenset[str]) -> None:
    if not depth_left:
        raise ParseError("The JSON is nested too deeply.")
    if isinstance(value, str) and not is_storable(value):
        raise ParseError(f"There is a NUL or half a surrogate pair in {place}.")
    if isinstance(value, list):
        for item in value:
            _check(item, place, depth_left - 1, raw)
    if isinstance(value, dict):
        for name, item in value.items():
            _check(name, "a field's name", depth_left, raw)
            if not (name in raw and isinstance(item, str)):
                _check(item, f"`{name[:80]}`", depth_left - 1, raw)
