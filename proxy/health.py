"""What an admin should be told about: a late worker, a failing provider, a missing price."""

from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime

import msgspec

from proxy import pricing
from proxy.connection import live
from proxy.live.documents import Problem, Trouble, encode
from proxy.live.store import Backlog, LiveUnavailable
from proxy.models import Upstream
from proxy.protocols.endpoints import Endpoint
from proxy.rates import PriceList

_ADVICE: dict[Problem, str] = {
    "key_refused": "refuses its API key, or the key cannot be decrypted. Enter a working one.",
    "needs_workspace": "wants a workspace ID with its key. Enter one, or use a workspace's key.",
    "suspended": "says that the account is disabled or on hold. Take it up with the provider.",
    "forbidden": "denies access. Check the credentials, their role and the models enabled.",
    "out_of_credit": "says that the account is out of credit or at its limit. Add credit there.",
    "unreachable": "cannot be reached. Check its base URL, and this server's network.",
    "failing": "is answering with errors. Check its status page.",
}


@dataclass(frozen=True, slots=True)
class FailingUpstream:
    upstream: Upstream
    problem: Problem
    at: datetime

    @property
    def message(self) -> str:
        return f"The provider “{self.upstream.name}” {_ADVICE[self.problem]}"


def journal_backlog() -> Backlog:
    """Entries that no worker has stored yet. Empty while `live_problem` reports an outage."""
    try:
        return live().backlog()
    except LiveUnavailable:
        return Backlog(0, 0)


def failing_upstreams() -> list[FailingUpstream]:
    """Providers whose latest calls failed. One success, or saving the provider, clears it."""
    try:
        reports = live().shelf("health")
    except LiveUnavailable:
        return []
    troubles = {name: msgspec.json.decode(report, type=Trouble) for name, report in reports.items()}
    return [
        FailingUpstream(upstream, trouble.problem, trouble.at)
        for upstream in Upstream.objects.filter(pk__in=troubles)
        for trouble in [troubles[str(upstream.pk)]]
    ]


def report(upstream: Upstream, problem: Problem | None) -> None:
    """Raise or clear a provider's alert, after a call that did not go through the gateway."""
    name = str(upstream.pk)
    with suppress(LiveUnavailable):
        if not problem and live().get("health", name) is None:
            return
        # An assistant may have a key of its own, which says nothing of the provider's.
        if not Upstream.objects.filter(pk=name, api_key_encrypted=upstream.api_key_encrypted):
            return
        if problem:
            live().put("health", name, encode(Trouble(problem, datetime.now(UTC))))
        else:
            live().remove("health", name)


def unpriced_models() -> list[str]:
    """Models that were charged the assumed price, and still have no price of their own."""
    try:
        names = live().shelf("unpriced")
    except LiveUnavailable:
        return []
    if not names:
        return []
    prices = PriceList(Endpoint(kind=""), pricing.overrides())
    return sorted(name for name in names if prices.find(name) is None)


def live_problem() -> str:
    """Why calls are being refused or could be lost, with the remedy; empty if all is well."""
    try:
        return live().durability_problem()
    except LiveUnavailable as error:
        return f"The gateway cannot record, so it refuses every call. {error}"
