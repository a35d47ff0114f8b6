"""Checks on what an admin types, shared by the admin's forms and the API."""

from collections.abc import Mapping, Sequence
from decimal import Decimal

import httpx
from django.core.exceptions import ValidationError
from django.core.validators import URLValidator

MAX_DOLLARS = 1_000_000_000
MAX_LINK_CHARS = 500
MAX_MODELS = 200
MAX_MODEL_NAME_CHARS = 200


def to_micros(dollars: Decimal) -> int:
    return round(dollars * 1_000_000)


def to_dollars(micros: int) -> Decimal:
    return Decimal(micros) / 1_000_000


def check_base_url(url: str) -> None:
    try:
        parts = httpx.URL(url)
        host = parts.host
    except (httpx.InvalidURL, ValueError) as error:
        raise ValidationError(f"This is not a valid URL: {error}") from None
    if parts.scheme not in ("http", "https") or not host or len(url.split()) > 1:
        raise ValidationError("Give a full address, such as https://api.openai.com/v1.")
    if parts.port is not None and not 0 < parts.port < 65536:
        raise ValidationError(f"{parts.port} is not a valid port.")
    if parts.userinfo or "?" in url or "#" in url:
        raise ValidationError("Leave out any user name, password, ? or #. The key goes apart.")
    if parts.path.rstrip("/").endswith(("/chat/completions", "/v1/messages", "/responses")):
        raise ValidationError("Give the base URL as the provider's SDK takes it, without a route.")


def check_link(url: str) -> None:
    """For an address that pages link to."""
    if len(url) > MAX_LINK_CHARS or not url.isprintable():
        raise ValidationError(f"A link has at most {MAX_LINK_CHARS} characters, all printable.")
    URLValidator(["https", "http"])(url)


def check_api_key(key: str) -> None:
    if not (key.isascii() and key.isprintable()):
        raise ValidationError("The key holds a line break or an unusual character. Paste it again.")


def check_model_names(names: Sequence[str]) -> None:
    if len(names) > MAX_MODELS:
        raise ValidationError(f"List at most {MAX_MODELS} models. A glob such as gpt-* takes many.")
    for name in names:
        if not name or len(name) > MAX_MODEL_NAME_CHARS or not name.isprintable():
            raise ValidationError(f"{name[:80]!r} is not a model's name or a glob.")


def check_aliases(aliases: Mapping[str, str]) -> None:
    check_model_names(list(aliases))
    check_model_names(list(aliases.values()))
    for alias, model in aliases.items():
        if "*" in alias + model:
            raise ValidationError(f"The alias {alias!r} must name one model, without a *.")
        if model in aliases and model != alias:
            raise ValidationError(f"{alias!r} stands for another alias. Name the real model.")
