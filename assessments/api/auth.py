from drf_spectacular.extensions import OpenApiAuthenticationExtension
from rest_framework import authentication, exceptions
from rest_framework.request import Request

from assessments.models.staff import User
from assessments.team.tokens import user_for_token


def bearer_token(request: Request) -> str:
    scheme, _, token = request.headers.get("Authorization", "").partition(" ")
    return token.strip() if scheme.lower() == "bearer" else ""


class BearerAuthentication(authentication.BaseAuthentication):
    # What the OpenAPI schema calls this kind of token.
    scheme_name: str

    def authenticate_header(self, request: Request) -> str:
        return "Bearer"


class BearerScheme(OpenApiAuthenticationExtension):  # type: ignore[no-untyped-call]
    target_class = BearerAuthentication
    match_subclasses = True

    def __init__(self, target: BearerAuthentication) -> None:
        self.target, self.name = target, target.scheme_name

    def get_security_definition(self, auto_schema: object) -> dict[str, str]:
        return {"type": "http", "scheme": "bearer"}


class StaffTokenAuthentication(BearerAuthentication):
    scheme_name = "staffToken"

    def authenticate(self, request: Request) -> tuple[User, None] | None:
        if not (token := bearer_token(request)):
            return None
        if user := user_for_token(token):
            return user, None
        raise exceptions.AuthenticationFailed(
            "This is not a staff API token. `hermes token EMAIL` makes one."
        )
