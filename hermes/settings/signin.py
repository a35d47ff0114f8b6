"""Staff sign-in: a password with optional TOTP, or OpenID Connect."""

import re
from typing import Any

from django.core.exceptions import ImproperlyConfigured

from hermes.settings import values
from hermes.settings.environment import HTTPS

AUTH_USER_MODEL = "assessments.User"
AUTHENTICATION_BACKENDS = ["allauth.account.auth_backends.AuthenticationBackend"]
AUTH_PASSWORD_VALIDATORS: list[dict[str, Any]] = [
    {
        "NAME": "django.contrib.auth.password_validation.MinimumLengthValidator",
        "OPTIONS": {"min_length": 10},
    },
    {"NAME": "django.contrib.auth.password_validation.CommonPasswordValidator"},
]
LOGIN_URL = "account_login"
LOGIN_REDIRECT_URL = "admin:index"
LOGOUT_REDIRECT_URL = "account_login"

ACCOUNT_ADAPTER = "assessments.staff.adapters.AccountAdapter"
ACCOUNT_LOGIN_METHODS = {"email"}
ACCOUNT_SIGNUP_FIELDS = ["email*", "password1*"]
ACCOUNT_USER_MODEL_USERNAME_FIELD = None
ACCOUNT_EMAIL_VERIFICATION = "none"
ACCOUNT_SESSION_REMEMBER = True
ACCOUNT_DEFAULT_HTTP_PROTOCOL = "https" if HTTPS else "http"
ACCOUNT_RATE_LIMITS = {"login_failed": "20/m/ip,5/5m/key"}

MFA_ADAPTER = "assessments.staff.adapters.TwoFactorAdapter"
MFA_SUPPORTED_TYPES = ["totp", "recovery_codes"]
MFA_TOTP_ISSUER = "Hermes"
MFA_TOTP_TOLERANCE = 1
# Staff addresses are set by an admin, and cannot be changed by their holder.
MFA_ALLOW_UNVERIFIED_EMAIL = True

SOCIALACCOUNT_ADAPTER = "assessments.staff.adapters.SingleSignOnAdapter"
SOCIALACCOUNT_PROVIDERS: dict[str, Any] = {}
OIDC_ISSUER = values.url("HERMES_OIDC_ISSUER", "https", "http").rstrip("/")
_domains = values.text("HERMES_OIDC_TRUSTED_DOMAINS").lower().replace(",", " ").split()
OIDC_TRUSTED_DOMAINS = [domain.removeprefix("@") for domain in _domains]
# At these, anyone can make an account or a tenant, and give it any address.
_OPEN_ISSUERS = r"/(common|organizations|consumers|9188040d-6c67-4c5b-b112-36a304b66dad)(/|$)"
if OIDC_TRUSTED_DOMAINS and re.search(_OPEN_ISSUERS, OIDC_ISSUER, re.IGNORECASE):
    raise ImproperlyConfigured(
        "HERMES_OIDC_TRUSTED_DOMAINS needs an issuer of your own tenant, such as "
        "https://login.microsoftonline.com/TENANT-ID/v2.0."
    )
if OIDC_ISSUER:
    for _name in ("HERMES_OIDC_CLIENT_ID", "HERMES_OIDC_CLIENT_SECRET"):
        if not values.text(_name):
            raise ImproperlyConfigured(f"{_name} is required with HERMES_OIDC_ISSUER.")
    SOCIALACCOUNT_PROVIDERS["openid_connect"] = {
        "OAUTH_PKCE_ENABLED": True,
        "APPS": [
            {
                "provider_id": "sso",
                "name": values.text("HERMES_OIDC_NAME", "single sign-on"),
                "client_id": values.text("HERMES_OIDC_CLIENT_ID"),
                "secret": values.text("HERMES_OIDC_CLIENT_SECRET"),
                "settings": {"server_url": OIDC_ISSUER},
            }
        ],
    }
