"""Reading one setting from the environment, with an error that names it."""

import os
import secrets
import tempfile
from pathlib import Path
from urllib.parse import urlsplit

from django.core.exceptions import ImproperlyConfigured

MIN_SECRET_CHARS = 32


def text(name: str, default: str = "") -> str:
    return os.environ.get(name, "").strip() or default


def flag(name: str) -> bool:
    value = text(name, "false").lower()
    if value not in {"1", "true", "yes", "on", "0", "false", "no", "off"}:
        raise ImproperlyConfigured(f"{name} must be true or false, not {value!r}.")
    return value in {"1", "true", "yes", "on"}


def url(name: str, *schemes: str) -> str:
    """The value may hold a password, so the error never repeats it."""
    value = text(name)
    if not value:
        return ""
    try:
        parts = urlsplit(value)
        _ = parts.port
    except ValueError:
        raise ImproperlyConfigured(f"{name} is not a valid URL: check its host and port.") from None
    if parts.scheme not in schemes:
        expected = " or ".join(f"{scheme}://" for scheme in schemes)
        raise ImproperlyConfigured(f"{name} must start with {expected}.")
    return value


def origin(name: str) -> str:
    value = url(name, "https", "http").rstrip("/")
    parts = urlsplit(value)
    if value and (not parts.hostname or parts.path or parts.query or parts.username):
        raise ImproperlyConfigured(
            f"{name} must be a scheme and a host with no path, such as https://hermes.example.com."
        )
    return value


def private_folder(name: str, default: Path) -> Path:
    folder = Path(text(name) or default).expanduser().absolute()
    try:
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    except OSError as error:
        message = f"{name}: cannot use {folder} as a folder ({error.strerror})."
        raise ImproperlyConfigured(message) from None
    return folder


def generated_secret(path: Path) -> str:
    """Create the secret on first use. Of several processes starting at once, one wins."""
    try:
        if not path.exists():
            with tempfile.NamedTemporaryFile("w", dir=path.parent) as draft:
                draft.write(secrets.token_urlsafe(48))
                draft.flush()
                os.fsync(draft.fileno())
                os.link(draft.name, path)
    except FileExistsError:
        pass
    except OSError as error:
        message = f"HERMES_DATA_DIR: cannot write in {path.parent} ({error.strerror})."
        raise ImproperlyConfigured(message) from None
    return path.read_text().strip()
