"""Only the parts of allauth that Hermes uses: no sign-up, and no changing of addresses."""

from allauth.account import views as account_views
from allauth.socialaccount import views as social_views
from allauth.socialaccount.providers.openid_connect import views as oidc_views
from django.conf import settings
from django.urls import URLPattern, URLResolver, include, path

from assessments.staff import views
from assessments.staff.single_sign_on import guarded

urlpatterns: list[URLPattern | URLResolver] = [
    path("join/<slug:token>/", views.join, name="staff-join"),
    path("accounts/", views.account, name="staff-account"),
    path("accounts/tokens/<uuid:token_id>/revoke/", views.revoke_token, name="staff-token-revoke"),
    path("accounts/login/", account_views.login, name="account_login"),
    path("accounts/logout/", account_views.logout, name="account_logout"),
    path("accounts/inactive/", account_views.account_inactive, name="account_inactive"),
    path("accounts/confirm/", account_views.reauthenticate, name="account_reauthenticate"),
    path("accounts/password/", account_views.password_change, name="account_change_password"),
    path("accounts/password/set/", account_views.password_set, name="account_set_password"),
    path("accounts/2fa/", include("allauth.mfa.urls")),
]
if settings.SOCIALACCOUNT_PROVIDERS:
    urlpatterns += [
        path("accounts/oidc/<provider_id>/login/", guarded(oidc_views.login)),
        path("accounts/oidc/<provider_id>/login/callback/", guarded(oidc_views.callback)),
        path("accounts/", include("allauth.socialaccount.providers.openid_connect.urls")),
        path(
            "accounts/cancelled/",
            social_views.login_cancelled,
            name="socialaccount_login_cancelled",
        ),
    ]
