"""Renews cloud tokens ahead of time, so that a call waits only for a provider's very first."""

import asyncio
from collections.abc import Iterable

from proxy.credentials import CredentialError, TokenSource
from proxy.gateway.directory import Upstream
from proxy.protocols.endpoints import Credential


class Tokens:
    def __init__(self) -> None:
        # One thread for each source, however many calls wait for it.
        self._renewing: dict[TokenSource, asyncio.Task[str | CredentialError]] = {}

    async def credential(self, upstream: Upstream) -> Credential:
        """Raises `CredentialError`."""
        if (source := upstream.tokens) is None:
            return Credential(upstream.api_key or "")
        if current := source.current:
            return Credential(current, is_token=True)
        token = await asyncio.shield(self._renew(source))
        if isinstance(token, CredentialError):
            raise CredentialError(str(token), transient=token.transient)
        return Credential(token, is_token=True)

    def renew_due(self, upstreams: Iterable[Upstream]) -> None:
        for upstream in upstreams:
            if upstream.tokens and upstream.tokens.is_due:
                self._renew(upstream.tokens)

    def _renew(self, source: TokenSource) -> "asyncio.Task[str | CredentialError]":
        if source not in self._renewing:
            task = self._renewing[source] = asyncio.create_task(asyncio.to_thread(_try, source))
            task.add_done_callback(lambda _: self._renewing.pop(source))
        return self._renewing[source]


def _try(source: TokenSource) -> str | CredentialError:
    try:
        return source.renew()
    except CredentialError as error:
        return error
