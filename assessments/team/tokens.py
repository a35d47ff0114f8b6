"""Staff API tokens. Only the hash is kept."""

import secrets

from assessments import audit
from assessments.models.staff import ApiToken, User
from proxy.encryption import hash_token


def issue_token(user: User, actor: audit.Actor, label: str = "") -> str:
    token = f"ht-{secrets.token_hex(24)}"
    ApiToken.objects.create(user=user, label=label, token_hash=hash_token(token))
    audit.record(actor, "token_issued", detail=user.email)
    return token


def user_for_token(token: str) -> User | None:
    return User.objects.filter(is_active=True, api_tokens__token_hash=hash_token(token)).first()
