"""Finds what a key may do.

Answers are cached without expiry. Admission checks their revisions in the same step as the limits,
so a change takes effect on the very next call, and an unchanged account costs no read.
"""

import asyncio
import re
from dataclasses import dataclass, field
from fnmatch import translate
from functools import lru_cache

import msgspec

from proxy.credentials import TokenSource, token_source
from proxy.encryption import Cipher, UnreadableSecret
from proxy.gateway import refusals
from proxy.live.documents import CATALOGUE, COMPLETE, Catalogue, Grant, Provider
from proxy.live.store import Live, revision_of
from proxy.rates import PriceList

_KEYS_CACHED = 20_000


@dataclass(frozen=True, slots=True)
class Upstream:
    id: str
    endpoint: Provider = field(repr=False)
    # None when it cannot be decrypted.
    api_key: str | None = field(repr=False)
    tokens: TokenSource | None
    prices: PriceList


@dataclass(frozen=True, slots=True)
class Access:
    key_hash: str
    account: str
    grant: Grant
    upstreams: tuple[Upstream, ...]
    account_revision: str
    catalogue_revision: str


@lru_cache(maxsize=1024)
def matcher(globs: tuple[str, ...]) -> re.Pattern[str]:
    return re.compile("|".join(map(translate, globs)) or "(?!)")


class Directory:
    def __init__(self, live: Live, cipher: Cipher) -> None:
        self._live = live
        self._cipher = cipher
        self._known: dict[str, Access] = {}
        self._catalogue: tuple[str, dict[str, Upstream]] = ("", {})

    def cached(self, key_hash: str) -> Access | None:
        return self._known.get(key_hash)

    async def load(self, key_hash: str) -> Access:
        """Raises `Rejected` for an unknown key."""
        access = await asyncio.to_thread(self._read, key_hash)
        if access is None:
            self._known.pop(key_hash, None)
            raise refusals.unknown_key()
        if len(self._known) >= _KEYS_CACHED:
            del self._known[next(iter(self._known))]
        self._known[key_hash] = access
        return access

    def upstreams(self) -> list[Upstream]:
        """Every provider, whether or not a key has used it. Blocks."""
        return list(self._read_catalogue()[1].values())

    def _read(self, key_hash: str) -> Access | None:
        owner = self._live.get("key", key_hash)
        document = self._live.get("account", owner.decode()) if owner else None
        if document is None:
            if self._live.can_be_wiped and self._live.get("install", COMPLETE) is None:
                # A 401 would tell the candidate to replace a key that is about to work again.
                raise refusals.cannot_record()
            return None
        grant = msgspec.json.decode(document, type=Grant)
        if grant.key_hash != key_hash:
            return None
        revision, upstreams = self._read_catalogue()
        return Access(
            key_hash=key_hash,
            account=str(grant.account_id),
            grant=grant,
            upstreams=tuple(upstreams[i] for i in grant.upstream_ids if i in upstreams),
            account_revision=revision_of(document),
            catalogue_revision=revision,
        )

    def _read_catalogue(self) -> tuple[str, dict[str, Upstream]]:
        document = self._live.get("install", CATALOGUE)
        if document is None:
            raise refusals.cannot_record()
        current, revision = self._catalogue, revision_of(document)
        if revision != current[0]:
            catalogue = msgspec.json.decode(document, type=Catalogue)
            upstreams = {p.id: self._upstream(p, catalogue) for p in catalogue.providers}
            self._catalogue = current = (revision, upstreams)
        return current

    def _upstream(self, provider: Provider, catalogue: Catalogue) -> Upstream:
        key = self._decrypt(provider.api_key_encrypted)
        tokens = None if key is None else token_source(provider, key)
        return Upstream(
            provider.id, provider, key, tokens, PriceList(provider, catalogue.overrides)
        )

    def _decrypt(self, encrypted: str) -> str | None:
        try:
            return self._cipher.decrypt(encrypted) if encrypted else ""
        except UnreadableSecret:
            return None
