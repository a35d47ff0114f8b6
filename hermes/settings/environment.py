"""Everything an operator can set. The embedded size needs none of it."""

from typing import Any
from urllib.parse import urlsplit

import django_stubs_ext
import environ
from django.core.exceptions import ImproperlyConfigured

from hermes.folders import default_data_dir
from hermes.settings import values
from proxy.encryption import split_keys

# Lets the source subscript Django's classes, as in `ModelAdmin[Enrollment]`.
django_stubs_ext.monkeypatch()

DEBUG = values.flag("HERMES_DEBUG")
DATA_DIR = values.private_folder("HERMES_DATA_DIR", default_data_dir())

_database_url = values.url("DATABASE_URL", "postgres", "postgresql")
REDIS_URL = values.url("REDIS_URL", "redis", "rediss")
if bool(_database_url) != bool(REDIS_URL):
    _missing = "REDIS_URL" if _database_url else "DATABASE_URL"
    raise ImproperlyConfigured(
        f"{_missing} is missing: set DATABASE_URL and REDIS_URL, or neither."
    )
SCALED = bool(REDIS_URL)


def _secret(name: str, file_name: str) -> str:
    if given := values.text(name):
        return given
    if SCALED:
        raise ImproperlyConfigured(
            f"{name} is required with DATABASE_URL, since every host must use the same one. "
            "Make one with: python3 -c 'import secrets; print(secrets.token_urlsafe(48))'"
        )
    return values.generated_secret(DATA_DIR / file_name)


SECRET_KEY = _secret("SECRET_KEY", "secret-key")
# The first key encrypts; the others only decrypt, which is how a key is rotated.
ENCRYPTION_KEYS = split_keys(_secret("HERMES_ENCRYPTION_KEYS", "encryption-keys"))
if not ENCRYPTION_KEYS or min(map(len, ENCRYPTION_KEYS)) < values.MIN_SECRET_CHARS:
    raise ImproperlyConfigured(
        f"Each key in HERMES_ENCRYPTION_KEYS needs {values.MIN_SECRET_CHARS} characters or more."
    )

# `serve` notes the address it listens on, so that other commands print links that work.
LOCAL_URL_FILE = DATA_DIR / "local-url"
PUBLIC_URL_IS_SET = bool(values.text("HERMES_PUBLIC_URL"))
PUBLIC_URL = values.origin("HERMES_PUBLIC_URL") or (
    LOCAL_URL_FILE.read_text().strip() if LOCAL_URL_FILE.exists() else "http://127.0.0.1:8000"
)
PUBLIC_HOST = urlsplit(PUBLIC_URL).hostname or ""
HTTPS = PUBLIC_URL.startswith("https://")

LIVE_URL = REDIS_URL or str(DATA_DIR / "live.sqlite3")
DATABASES: dict[str, dict[str, Any]]
CACHES: dict[str, dict[str, Any]]
if SCALED:
    DATABASES = {"default": environ.Env.db_url_config(_database_url)}
    DATABASES["default"].setdefault("OPTIONS", {}).setdefault("connect_timeout", 10)
    CACHES = {
        "default": {"BACKEND": "django.core.cache.backends.redis.RedisCache", "LOCATION": REDIS_URL}
    }
else:
    DATABASES = {
        "default": {
            "ENGINE": "django.db.backends.sqlite3",
            "NAME": DATA_DIR / "hermes.sqlite3",
            "OPTIONS": {
                # Taking the write lock up front makes writers queue instead of failing.
                "transaction_mode": "IMMEDIATE",
                "timeout": 30,
                "init_command": "PRAGMA journal_mode=WAL; PRAGMA secure_delete=ON",
            },
        }
    }
    CACHES = {
        "default": {
            "BACKEND": "django.core.cache.backends.filebased.FileBasedCache",
            "LOCATION": DATA_DIR / "cache",
        }
    }

_email_url = values.url("EMAIL_URL", "smtp", "smtps", "smtp+tls", "smtp+ssl")
MAIL_ENABLED = bool(_email_url)
_mail = environ.Env.email_url_config(_email_url or "dummymail://")
EMAIL_BACKEND = _mail["EMAIL_BACKEND"]
EMAIL_HOST = _mail["EMAIL_HOST"] or ""
EMAIL_HOST_USER = _mail["EMAIL_HOST_USER"] or ""
EMAIL_HOST_PASSWORD = _mail["EMAIL_HOST_PASSWORD"] or ""
# Port 465 speaks TLS from its first byte, however the scheme asks for TLS.
_implicit_tls = _mail.get("EMAIL_USE_TLS", False) and _mail["EMAIL_PORT"] == 465
EMAIL_USE_SSL = _mail.get("EMAIL_USE_SSL", False) or _implicit_tls
EMAIL_USE_TLS = _mail.get("EMAIL_USE_TLS", False) and not _implicit_tls
EMAIL_PORT = _mail["EMAIL_PORT"] or (465 if EMAIL_USE_SSL else 587 if EMAIL_USE_TLS else 25)
EMAIL_TIMEOUT = 30
DEFAULT_FROM_EMAIL = values.text("HERMES_FROM_EMAIL", f"hermes@{PUBLIC_HOST}")

METRICS_TOKEN = values.text("HERMES_METRICS_TOKEN")
ALLOW_PRIVATE_WEBHOOKS = values.flag("HERMES_ALLOW_PRIVATE_WEBHOOKS")
