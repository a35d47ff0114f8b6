"""Secrets kept in columns. Every such column's name ends in `_encrypted`, for key rotation."""

from django.conf import settings

from proxy.encryption import Cipher


def encrypt(secret: str) -> str:
    return Cipher(settings.ENCRYPTION_KEYS).encrypt(secret) if secret else ""


def decrypt(encrypted: str) -> str:
    return Cipher(settings.ENCRYPTION_KEYS).decrypt(encrypted) if encrypted else ""
