"""Takes a copy of a starter that is given as a repository's URL, over git's HTTP protocol."""

import io
import time
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from datetime import timedelta
from typing import Any
from urllib.parse import urljoin

from django.conf import settings
from django.db import transaction
from django.utils import timezone
from dulwich.client import AbstractHttpGitClient
from dulwich.errors import GitProtocolError, NotGitRepository
from dulwich.objects import ObjectID
from dulwich.refs import HEADREF, Ref
from dulwich.repo import MemoryRepo

from assessments.enrollment.starter_copies import request_repository, retire
from assessments.lib.archives import DAMAGE, unpack
from assessments.lib.errors import Refused
from assessments.lib.http import Unreachable, guarded_stream
from assessments.lib.leases import Lease
from assessments.models.assessment import Assessment, StarterCopy

MAX_BYTES = 50_000_000
MAX_SECONDS = 120
MAX_REDIRECTS = 3
MAX_FAILURES = 5
RETRY_AFTER = timedelta(minutes=2)
# Taking it also puts the next try off, in case this worker dies.
_LEASE = Lease("fetch_after", timedelta(minutes=5))


def fetch_due() -> None:
    _request_missing()
    due = StarterCopy.objects.filter(fetch_after__lte=timezone.now(), replaced_at=None)
    for copy in due.defer("data"):
        if until := _LEASE.take(due.filter(pk=copy.pk)):
            # A save meanwhile asks again, and this result is then dropped.
            ours = StarterCopy.objects.filter(pk=copy.pk, fetch_after=until)
            try:
                commit, bundle = fetch_repository(copy.url)
            except (Refused, Unreachable) as error:
                again = isinstance(error, Unreachable) and copy.failures + 1 < MAX_FAILURES
                ours.update(
                    problem=f"The starter's repository could not be fetched. {error}"[:500],
                    failures=copy.failures + 1,
                    fetch_after=timezone.now() + RETRY_AFTER if again else None,
                )
                continue
            with transaction.atomic():
                if ours.update(problem="", fetch_after=None) and commit != copy.commit:
                    _keep(copy, commit, bundle)


def _request_missing() -> None:
    """For assessments that have not been saved since a release that kept no copies."""
    missing = Assessment.objects.filter(starter_archive=None, starter_copies=None)
    for pk in missing.exclude(starter_url="").values_list("pk", flat=True):
        with transaction.atomic():
            if assessment := Assessment.objects.select_for_update().filter(pk=pk).first():
                request_repository(assessment)


def _keep(copy: StarterCopy, commit: str, bundle: bytes) -> None:
    if copy.commit:
        retire(copy)
        copy.assessment.starter_copies.create(url=copy.url, commit=commit, data=bundle)
    else:
        StarterCopy.objects.filter(pk=copy.pk).update(commit=commit, data=bundle)


def fetch_repository(url: str) -> tuple[str, bytes]:
    """The default branch's commit, and a bundle of it without its history."""
    client, pack, heads = _Client(url), io.BytesIO(), []

    def wanted(refs: Mapping[Ref, ObjectID], depth: int | None = None) -> list[ObjectID]:
        name = client.default_branch(url) if client.dumb else HEADREF
        heads.extend([refs[name]] if name in refs else [])
        return heads

    try:
        walker = MemoryRepo().get_graph_walker()
        client.fetch_pack(url, wanted, walker, pack.write, depth=1, protocol_version=0)
    except (GitProtocolError, NotGitRepository, *DAMAGE):
        raise Refused("The address does not answer as a git repository does.") from None
    if not heads:
        raise Refused("It has no default branch.")
    bundle = b"# v2 git bundle\n%s HEAD\n\n%s" % (heads[0], pack.getvalue())
    unpack(bundle)
    return heads[0].decode(), bundle


@dataclass
class _Reply:
    status: int
    content_type: str | None
    redirect_location: str

    def close(self) -> None:
        pass


class _Client(AbstractHttpGitClient):
    """Dulwich's client, with every request and redirect under the rule on private addresses."""

    def __init__(self, url: str) -> None:
        super().__init__(url, thin_packs=False, quiet=True)
        self._room, self._stop = MAX_BYTES, time.monotonic() + MAX_SECONDS

    def default_branch(self, url: str) -> Ref:
        """A host that only serves the repository's files does not list HEAD with the rest."""
        _, read = self._http_request(url.rstrip("/") + "/HEAD")
        return Ref(read(1000).removeprefix(b"ref:").strip())

    def _http_request(
        self,
        url: str,
        headers: dict[str, str] | None = None,
        data: bytes | Iterator[bytes] | None = None,
        raise_for_status: bool = True,
    ) -> tuple[Any, Callable[[int], bytes]]:
        body = data if isinstance(data, bytes | None) else b"".join(data)
        method, place = "GET" if body is None else "POST", url
        # Some hosts serve the protocol only to what calls itself git.
        sent = {"User-Agent": "git/hermes", "Accept-Encoding": "identity", **(headers or {})}
        private = settings.ALLOW_PRIVATE_WEBHOOKS
        for _ in range(MAX_REDIRECTS + 1):
            with guarded_stream(
                method, place, allow_private=private, headers=sent, content=body, timeout=30
            ) as reply:
                if reply.has_redirect_location:
                    place = urljoin(place, reply.headers["location"])
                    continue
                if raise_for_status:
                    _check_status(reply.status_code)
                content = b"".join(map(self._counted, reply.iter_raw()))
            kind, moved = reply.headers.get("content-type"), place if place != url else ""
            return _Reply(reply.status_code, kind, moved), io.BytesIO(content).read
        raise Refused("It redirects too often.")

    def _counted(self, chunk: bytes) -> bytes:
        self._room -= len(chunk)
        if self._room < 0 or time.monotonic() > self._stop:
            raise Refused(f"It is over {MAX_BYTES // 10**6} MB, or took over {MAX_SECONDS} s.")
        return chunk


def _check_status(status: int) -> None:
    if status in (401, 403, 404):
        raise Refused(f"Its host answered {status}: it is private, or is not there.")
    if status != 200:
        raise Unreachable(f"Its host answered {status}.")
