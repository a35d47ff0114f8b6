"""Which address an OpenID Connect provider vouches for, and what happens when it fails."""

import logging
from collections.abc import Callable, Collection, Mapping
from functools import wraps
from typing import Any

from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect

logger = logging.getLogger(__name__)

Claims = Mapping[str, Any]

FAILED = "Single sign-on did not work. Try again, or ask an admin to check its settings."
# Entra ID never sends the first. It sends the second if the app asks for it as an optional claim.
_VERDICTS = ("email_verified", "xms_edov")


def confirmed_address(userinfo: Claims, id_token: Claims, trusted_domains: Collection[str]) -> str:
    """In lower case; empty if the provider does not vouch for one."""
    if userinfo and id_token and userinfo.get("sub") != id_token.get("sub"):
        return ""
    stated = [claims for claims in (userinfo, id_token) if claims.get("email")]
    address = str(stated[0]["email"]).lower() if stated else ""
    verdicts = [
        str(claims[name]).lower() in ("true", "1")
        for claims in (userinfo, id_token)
        for name in _VERDICTS
        if name in claims and str(claims.get("email") or address).lower() == address
    ]
    if verdicts and address:
        return address if all(verdicts) else ""
    # A guest's address is whatever their own tenant says that it is.
    if id_token.get("idp", id_token.get("iss")) != id_token.get("iss"):
        return ""
    # An Entra ID account without a mailbox has only its sign-in name.
    name = id_token.get("preferred_username") if "tid" in id_token else ""
    address = address or str(name or "").lower()
    return address if "@" in address and address.rpartition("@")[2] in trusted_domains else ""


def failed(request: HttpRequest, cause: object) -> HttpResponse:
    logger.warning("Single sign-on failed: %s", cause)
    messages.error(request, FAILED)
    return redirect("account_login")


def guarded(view: Callable[..., HttpResponse]) -> Callable[..., HttpResponse]:
    """allauth lets through the errors of reading the issuer's configuration."""

    @wraps(view)
    def guard(request: HttpRequest, provider_id: str) -> HttpResponse:
        try:
            return view(request, provider_id)
        except (OSError, KeyError) as error:  # The errors of `requests` are OSErrors.
            return failed(request, f"HERMES_OIDC_ISSUER gave no usable configuration: {error!r}")

    return guard
