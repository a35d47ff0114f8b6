"""Settings that are fine on a laptop, and not on an address that others can reach."""

from django.conf import settings

from assessments.lib.hosts import is_private_host
from hermes.settings.values import MIN_SECRET_CHARS

_MIN_DISTINCT_CHARACTERS = 5


def unsafe_settings(listening_on: str = "127.0.0.1") -> list[str]:
    """Each with its remedy. `serve` does not start while there are any."""
    on_the_internet = not is_private_host(settings.PUBLIC_HOST)
    public = on_the_internet or settings.HTTPS
    reachable = public or listening_on not in ("127.0.0.1", "::1", "localhost")
    problems = []
    if settings.DEBUG and reachable:
        problems.append("HERMES_DEBUG shows settings and data to any visitor. Turn it off.")
    if on_the_internet and not settings.HTTPS:
        problems.append(
            "HERMES_PUBLIC_URL starts with http://, so keys and prompts would cross the internet "
            "in clear text. Put TLS in front of Hermes and use https://."
        )
    secrets = {"SECRET_KEY": settings.SECRET_KEY, "HERMES_METRICS_TOKEN": settings.METRICS_TOKEN}
    problems += [
        f"{name} is too easy to guess. Use {MIN_SECRET_CHARS} random characters or more."
        for name, secret in secrets.items()
        if public and secret and _is_weak(secret)
    ]
    if public and settings.OIDC_ISSUER.startswith("http://"):
        problems.append("HERMES_OIDC_ISSUER starts with http://. Use https://.")
    return problems


def _is_weak(secret: str) -> bool:
    return (
        len(secret) < MIN_SECRET_CHARS
        or len(set(secret)) < _MIN_DISTINCT_CHARACTERS
        or secret.startswith("django-insecure-")
    )
