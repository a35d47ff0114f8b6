"""Encryption of secrets at rest, under keys that can be rotated. Imports no Django."""

import base64
import hashlib
from collections.abc import Sequence

from cryptography.fernet import Fernet, InvalidToken, MultiFernet


class UnreadableSecret(Exception):
    def __init__(self) -> None:
        super().__init__("A stored secret was encrypted with a key not in HERMES_ENCRYPTION_KEYS.")


class Cipher:
    """Encrypts with the first key, and decrypts with any."""

    def __init__(self, keys: Sequence[str]) -> None:
        digests = (hashlib.sha256(key.encode()).digest() for key in keys)
        self._fernet = MultiFernet([Fernet(base64.urlsafe_b64encode(d)) for d in digests])

    def encrypt(self, secret: str) -> str:
        return self._fernet.encrypt(secret.encode()).decode()

    def decrypt(self, encrypted: str) -> str:
        try:
            return self._fernet.decrypt(encrypted.encode()).decode()
        except InvalidToken:
            raise UnreadableSecret from None


def split_keys(listed: str) -> list[str]:
    return listed.replace(",", " ").split()


def hash_token(token: str) -> str:
    """Tokens are long and random, so a fast hash is enough and can be looked up."""
    return hashlib.sha256(token.encode(errors="replace")).hexdigest()
