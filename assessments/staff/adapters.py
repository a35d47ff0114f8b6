"""Fitting django-allauth to an install where only an admin adds staff."""

from typing import Any

from allauth.account.adapter import DefaultAccountAdapter
from allauth.core.exceptions import ImmediateHttpResponse
from allauth.mfa.adapter import DefaultMFAAdapter
from allauth.socialaccount.adapter import DefaultSocialAccountAdapter
from django.conf import settings
from django.contrib import messages
from django.http import HttpRequest
from django.shortcuts import redirect

from assessments.models.staff import User
from assessments.staff import single_sign_on
from proxy.models.secrets import decrypt, encrypt


class AccountAdapter(DefaultAccountAdapter):  # type: ignore[misc]
    def is_open_for_signup(self, request: HttpRequest) -> bool:
        return False

    def add_message(self, request: HttpRequest, level: int, *args: Any, **kwargs: Any) -> None:
        template = args[0] if args else kwargs.get("message_template")
        if template not in ("account/messages/logged_in.txt", "account/messages/logged_out.txt"):
            super().add_message(request, level, *args, **kwargs)


class TwoFactorAdapter(DefaultMFAAdapter):  # type: ignore[misc]
    def encrypt(self, text: str) -> str:
        return encrypt(text)

    def decrypt(self, encrypted_text: str) -> str:
        return decrypt(encrypted_text)


class SingleSignOnAdapter(DefaultSocialAccountAdapter):  # type: ignore[misc]
    def pre_social_login(self, request: HttpRequest, sociallogin: Any) -> None:
        """Admit existing staff, by an address that the provider has verified."""
        if sociallogin.is_existing:
            return
        claims = sociallogin.account.extra_data
        verified = single_sign_on.confirmed_address(
            claims.get("userinfo", {}), claims.get("id_token", {}), settings.OIDC_TRUSTED_DOMAINS
        )
        user = User.objects.filter(email=verified, is_active=True).first() if verified else None
        if user is None:
            messages.error(
                request,
                "No staff member has that address. Ask an admin to add you."
                if verified
                else "Your sign-in provider did not confirm your email address.",
            )
            raise ImmediateHttpResponse(redirect("account_login"))
        sociallogin.connect(request, user)

    def on_authentication_error(
        self,
        request: HttpRequest,
        provider: Any,
        error: str | None = None,
        exception: Exception | None = None,
        extra_context: Any = None,
    ) -> None:
        if error != "cancelled":
            cause = exception or request.GET.get("error", "the sign-in had expired")[:100]
            raise ImmediateHttpResponse(single_sign_on.failed(request, repr(cause)))
