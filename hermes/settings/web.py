"""Django itself: apps, pages, static files, the API and browser-side protections."""

from pathlib import Path
from typing import Any

from hermes import __version__
from hermes.settings.environment import HTTPS, PUBLIC_HOST, PUBLIC_URL

_package = Path(__file__).resolve().parent.parent
# A wheel carries the templates inside the package; a checkout keeps them at the top.
_templates = next(p for p in (_package / "templates", _package.parent / "templates") if p.is_dir())

INSTALLED_APPS = [
    "hermes",
    "assessments",
    "proxy",
    "hermes.apps.HermesAdminConfig",
    "django.contrib.auth",
    "django.contrib.contenttypes",
    "django.contrib.humanize",
    "django.contrib.sessions",
    "django.contrib.messages",
    "django.contrib.staticfiles",
    "allauth",
    "allauth.account",
    "allauth.mfa",
    "allauth.socialaccount",
    "allauth.socialaccount.providers.openid_connect",
    "rest_framework",
    "drf_spectacular",
]
MIDDLEWARE = [
    "django.middleware.security.SecurityMiddleware",
    "servestatic.middleware.ServeStaticMiddleware",
    "csp.middleware.CSPMiddleware",
    "hermes.middleware.refuse_nul",
    "hermes.body_limit.refuse_cut_bodies",
    "assessments.forms.once.act_once",
    "django.contrib.sessions.middleware.SessionMiddleware",
    "django.middleware.common.CommonMiddleware",
    "django.middleware.csrf.CsrfViewMiddleware",
    "django.contrib.auth.middleware.AuthenticationMiddleware",
    "django.contrib.messages.middleware.MessageMiddleware",
    "django.middleware.clickjacking.XFrameOptionsMiddleware",
    "assessments.forms.resending.HoldForms",
    "allauth.account.middleware.AccountMiddleware",
]
ROOT_URLCONF = "hermes.urls"
TEMPLATES = [
    {
        "BACKEND": "django.template.backends.django.DjangoTemplates",
        "DIRS": [_templates],
        "APP_DIRS": True,
        "OPTIONS": {
            "context_processors": [
                "django.template.context_processors.request",
                "django.contrib.auth.context_processors.auth",
                "django.contrib.messages.context_processors.messages",
                "assessments.admin.navigation.navigation",
            ],
            "builtins": ["assessments.templatetags.formats", "django.templatetags.static"],
        },
    }
]
DEFAULT_AUTO_FIELD = "django.db.models.BigAutoField"
LANGUAGE_CODE = "en-gb"
TIME_ZONE = "UTC"

STATIC_URL = "/static/"
# Served straight from the packages, so that an install needs no collectstatic step.
SERVESTATIC_USE_FINDERS = True
SERVESTATIC_USE_MANIFEST = False

# Room for the largest submission or judgement; each feature states its own, lower limit.
DATA_UPLOAD_MAX_MEMORY_SIZE = 32 * 1024 * 1024
# Above the largest diff, so that a submission is read even when the disk is full.
FILE_UPLOAD_MAX_MEMORY_SIZE = 8 * 1024 * 1024
# Messages may name a candidate, and a cookie keeps that out of the database.
MESSAGE_STORAGE = "django.contrib.messages.storage.cookie.CookieStorage"

ALLOWED_HOSTS = [
    f"[{PUBLIC_HOST}]" if ":" in PUBLIC_HOST else PUBLIC_HOST,
    "localhost",
    "127.0.0.1",
    "[::1]",
]
CSRF_TRUSTED_ORIGINS = [PUBLIC_URL]
CSRF_FAILURE_VIEW = "hermes.error_pages.stale_form"
SESSION_COOKIE_SECURE = CSRF_COOKIE_SECURE = SECURE_SSL_REDIRECT = HTTPS
SECURE_PROXY_SSL_HEADER = ("HTTP_X_FORWARDED_PROTO", "https") if HTTPS else None
SECURE_HSTS_SECONDS = 365 * 24 * 3600 if HTTPS else 0
SECURE_HSTS_INCLUDE_SUBDOMAINS = SECURE_HSTS_PRELOAD = HTTPS
# A candidate's link is a credential, so no other site may see it as a referrer.
SECURE_REFERRER_POLICY = "same-origin"
CONTENT_SECURITY_POLICY = {
    "DIRECTIVES": {
        "default-src": ["'self'"],
        "img-src": ["'self'", "data:"],
        "base-uri": ["'none'"],
        "object-src": ["'none'"],
        "frame-ancestors": ["'none'"],
    }
}

REST_FRAMEWORK = {
    "DEFAULT_AUTHENTICATION_CLASSES": ["assessments.api.auth.StaffTokenAuthentication"],
    "DEFAULT_PERMISSION_CLASSES": ["assessments.api.permissions.IsAdmin"],
    "DEFAULT_PAGINATION_CLASS": "assessments.api.pagination.Pages",
    "DEFAULT_PARSER_CLASSES": ["assessments.api.parsers.StorableJSONParser"],
    "DEFAULT_RENDERER_CLASSES": ["rest_framework.renderers.JSONRenderer"],
    "DEFAULT_SCHEMA_CLASS": "drf_spectacular.openapi.AutoSchema",
    "EXCEPTION_HANDLER": "assessments.api.errors.explain",
    "COERCE_DECIMAL_TO_STRING": False,
    "TEST_REQUEST_DEFAULT_FORMAT": "json",
}
SPECTACULAR_SETTINGS: dict[str, Any] = {
    "TITLE": "Hermes API",
    "VERSION": __version__,
    "SCHEMA_PATH_PREFIX": "/api/v1",
    "SERVE_INCLUDE_SCHEMA": False,
    "COMPONENT_SPLIT_REQUEST": True,
    # Inline choices keep the schema stable when two resources both have a `state` or `kind`.
    "POSTPROCESSING_HOOKS": [],
}
