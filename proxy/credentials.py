"""Short-lived tokens for the clouds, each through that cloud's own library. Imports no Django.

A provider's saved secret is a static key, or a JSON object of credentials that yield tokens.
"""

import threading
import time
from collections.abc import Callable
from datetime import UTC
from functools import lru_cache, partial
from importlib.util import find_spec
from typing import Any, NamedTuple

from proxy.protocols.endpoints import Credential, Endpoint
from proxy.protocols.values import Json, as_dict, as_text, load

GOOGLE_TOKEN_URL = "https://oauth2.googleapis.com/token"
GOOGLE_SCOPE = "https://www.googleapis.com/auth/cloud-platform"
ENTRA_AUTHORITY = "https://login.microsoftonline.com"
ENTRA_SCOPE = "https://ai.azure.com/.default"

TIMEOUT_SECONDS = 10
RETRY_SECONDS = 5
# botocore renews a role's session while it has ten minutes left, and a key ends with its session.
_BEDROCK_KEY_SECONDS = 540
_EXPIRY_MARGIN_SECONDS = 30

# Gives a token, and the time at which it expires.
Fetch = Callable[[], tuple[str, float]]


class CredentialError(Exception):
    """Its message is for admins: it may name the account."""

    def __init__(self, message: str, *, transient: bool = False) -> None:
        super().__init__(message)
        self.transient = transient


def _aws(given: Json | None, region: str) -> Fetch:
    from aws_bedrock_token_generator import BedrockTokenGenerator
    from botocore.credentials import Credentials
    from botocore.session import Session

    if given:
        found = Credentials(
            given["AccessKeyId"], given["SecretAccessKey"], given.get("SessionToken")
        )
    elif (found := Session().get_credentials()) is None:
        raise CredentialError("This server has no AWS credentials.")

    def fetch() -> tuple[str, float]:
        key = BedrockTokenGenerator().get_token(found.get_frozen_credentials(), region)
        return key, time.time() + _BEDROCK_KEY_SECONDS

    return fetch


def _google(given: Json | None, region: str) -> Fetch:
    import google.auth
    from google.auth.transport.requests import Request
    from google.oauth2.service_account import Credentials

    account: Any
    request = partial(Request(), timeout=TIMEOUT_SECONDS)
    if given:
        # An uploaded file must not choose where this server connects.
        info = {name: given[name] for name in ("client_email", "private_key")}
        info |= {"private_key_id": given.get("private_key_id"), "token_uri": GOOGLE_TOKEN_URL}
        account = Credentials.from_service_account_info(info, scopes=[GOOGLE_SCOPE])  # type: ignore[no-untyped-call]
    else:
        account, _ = google.auth.default(scopes=[GOOGLE_SCOPE])

    def fetch() -> tuple[str, float]:
        account.refresh(request)
        return account.token, account.expiry.replace(tzinfo=UTC).timestamp()

    return fetch


def _entra(given: Json | None, region: str) -> Fetch:
    from azure.identity import ClientSecretCredential, DefaultAzureCredential

    limits: Json = {"connection_timeout": TIMEOUT_SECONDS, "read_timeout": TIMEOUT_SECONDS}
    identity = (
        ClientSecretCredential(
            given["tenant"],
            given["appId"],
            given["password"],
            authority=ENTRA_AUTHORITY,
            disable_instance_discovery=True,
            retry_total=0,
            **limits,
        )
        if given
        else DefaultAzureCredential(**limits)
    )

    def fetch() -> tuple[str, float]:
        token = identity.get_token(ENTRA_SCOPE)
        return token.token, token.expires_on

    return fetch


class Cloud(NamedTuple):
    connect: Callable[[Json | None, str], Fetch]
    module: str
    extra: str
    fields: tuple[str, ...]


_AWS = Cloud(_aws, "aws_bedrock_token_generator", "aws", ("AccessKeyId", "SecretAccessKey"))
_CLOUDS = {
    "bedrock": _AWS,
    "bedrock_mantle": _AWS,
    "vertex": Cloud(_google, "google.auth", "google", ("client_email", "private_key")),
    "foundry": Cloud(_entra, "azure.identity", "azure", ("tenant", "appId", "password")),
}


def is_json(secret: str) -> bool:
    return secret.startswith("{")


def needs_token(endpoint: Endpoint, secret: str) -> bool:
    return endpoint.is_cloud and (is_json(secret) if secret else endpoint.use_server_identity)


def check(service: str, secret: str) -> Json | None:
    """The saved credentials, or None for the server's own. Raises `CredentialError`."""
    cloud = _CLOUDS[service]
    try:
        installed = find_spec(cloud.module)
    except ModuleNotFoundError:
        installed = None
    if not installed:
        raise CredentialError(
            f"Short-lived credentials need: pip install 'hermes-assessments[{cloud.extra}]'"
        )
    if not secret:
        return None
    given = as_dict(load(secret))
    # As `aws iam create-access-key` and `aws sts assume-role` print them.
    given = as_dict(given.get("AccessKey") or given.get("Credentials")) or given
    if not all(as_text(given.get(name)) for name in cloud.fields):
        raise CredentialError(f"The credentials must be JSON with {', '.join(cloud.fields)}.")
    return given


class TokenSource:
    """One identity's current token. Safe to share between threads."""

    def __init__(self, service: str, region: str, secret: str) -> None:
        self._settings = (service, region, secret)
        self._lock = threading.Lock()
        self._fetch: Fetch | None = None
        self._token = ("", 0.0)
        self._renew_at = 0.0
        self._failure = CredentialError("The cloud gave a token that had expired.", transient=True)

    @property
    def current(self) -> str:
        """Empty if there is no valid token. Never waits."""
        token, usable_until = self._token
        return token if time.time() < usable_until else ""

    @property
    def is_due(self) -> bool:
        return time.time() >= self._renew_at

    def renew(self) -> str:
        """A valid token, fetched if one is due. Blocks, and raises `CredentialError`."""
        with self._lock:
            if self.is_due:
                self._renew()
            if token := self.current:
                return token
            raise CredentialError(str(self._failure), transient=self._failure.transient)

    def refused(self) -> None:
        """Get another soon, and not from the library's cache."""
        self._fetch = None
        self._renew_at = min(self._renew_at, time.time() + RETRY_SECONDS)

    def _renew(self) -> None:
        service, region, secret = self._settings
        try:
            fetch = self._fetch or _CLOUDS[service].connect(check(service, secret), region)
            self._fetch = fetch
            token, expires = fetch()
        except Exception as error:  # The three libraries share no narrower class.
            self._failure = _explained(error)
            self._renew_at = time.time() + RETRY_SECONDS
            return
        now, usable_until = time.time(), expires - _EXPIRY_MARGIN_SECONDS
        self._token = (token, usable_until)
        # At half its life, so that the token service may be down for the other half.
        self._renew_at = now + max((usable_until - now) / 2, RETRY_SECONDS)


def _explained(error: Exception) -> CredentialError:
    if isinstance(error, CredentialError):
        return error
    transient = bool(getattr(error, "retryable", False))
    cause = error.__cause__ or error.__context__
    while cause and not transient:
        # Azure's two are known by name, since its library may not be installed.
        is_azures = type(cause).__name__.startswith(("ServiceRequest", "ServiceResponse"))
        transient = is_azures or isinstance(cause, OSError)
        cause = cause.__cause__ or cause.__context__
    said = " ".join(str(error).split())[:300]
    return CredentialError(f"The cloud gave no token: {said}", transient=transient)


_source = lru_cache(maxsize=64)(TokenSource)


def token_source(endpoint: Endpoint, secret: str) -> TokenSource | None:
    """None for a static key. The same settings give the same source, and so share its token."""
    return (
        _source(endpoint.service, endpoint.region, secret)
        if needs_token(endpoint, secret)
        else None
    )


def credential_for(endpoint: Endpoint, secret: str) -> Credential:
    """For callers that may block. Raises `CredentialError`."""
    source = token_source(endpoint, secret)
    return Credential(source.renew(), is_token=True) if source else Credential(secret)
