"""Pulls jobs from a server, keeps each one's lease while it runs, and hands in the result."""

import logging
import ssl
import tarfile
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from urllib.parse import urlsplit

import httpx
from pydantic import ValidationError

from assessments.lib.job_protocol import Claim, Job, Result
from hermes import __version__
from hermes.runner.execution import Cancelled
from hermes.runner.jobs import Executor

logger = logging.getLogger(__name__)

POLL_SECONDS = 1
RETRY_SECONDS = 2
# A job that the server itself fails on must not hold the runner for ever.
MAX_SERVER_ERRORS = 5


class Rejected(Exception):
    """The server will not have this runner, and waiting would not change that."""


class Client:
    def __init__(self, url: str, token: str, executor: Executor, public_url: str = "") -> None:
        """With `public_url`, `url` is the server's own port, and is asked as its proxy would."""
        headers = {"Authorization": f"Bearer {token}"}
        if public_url:
            public = urlsplit(public_url)
            headers |= {"Host": public.netloc, "X-Forwarded-Proto": public.scheme}
        is_local = bool(public_url) or urlsplit(url).hostname in ("127.0.0.1", "::1", "localhost")
        self._executor = executor
        self._url = url.rstrip("/")
        self._http = httpx.Client(
            base_url=f"{self._url}/api/v1/runner/",
            headers=headers,
            timeout=60,
            verify=ssl.create_default_context(),
            trust_env=not is_local,
        )

    def work(self, stopping: threading.Event) -> None:
        """Until `stopping` is set. A server that is away is waited for."""
        with self._http:
            while not stopping.is_set():
                with suppress(Cancelled):
                    if not self.run_next(stopping):
                        stopping.wait(POLL_SECONDS)

    def run_next(self, stopping: threading.Event) -> bool:
        """False if there was no job."""
        job = self._claim(stopping)
        if job is None:
            return False
        try:
            with self._leased(job, stopping) as lost:
                result = self._run(job, lost)
                self._ask(job, "POST", "result", lost, result.model_dump_json())
        except Cancelled:
            logger.warning("Job %s was dropped: it is no longer this runner's.", job.id)
        else:
            logger.info("Job %s: %s, after %.1f s.", job.id, result.ending, result.seconds)
        return True

    def _claim(self, stopping: threading.Event) -> Job | None:
        sandbox = self._executor.sandbox
        claim = Claim(
            sandbox=sandbox.name, version=__version__, images=sandbox.images, host=sandbox.host
        )
        reply = self._send("POST", "claim/", stopping, claim.model_dump_json())
        if reply.status_code == 204:
            return None
        try:
            return Job.model_validate_json(reply.content)
        except ValidationError:
            place = reply.headers.get("location")
            hint = f" It redirects to {place}." if place else " Give Hermes's public URL."
            problem = f"{self._url} answers {reply.status_code} when asked for a job."
            raise Rejected(problem + hint) from None

    def _run(self, job: Job, lost: threading.Event) -> Result:
        def starter() -> bytes:
            return self._ask(job, "GET", "starter", lost)

        project = self._ask(job, "GET", "project", lost)
        try:
            return self._executor.run(job, project, job.task_version, starter, lost)
        except (OSError, EOFError, tarfile.TarError) as error:
            logger.exception("Job %s could not be run.", job.id)
            return Result(ending="sandbox_fault", detail=f"The runner failed: {error}"[:500])

    @contextmanager
    def _leased(self, job: Job, stopping: threading.Event) -> Iterator[threading.Event]:
        """The event is set when the job is no longer ours, or the runner is stopping."""
        over = threading.Event()

        def renew() -> None:
            with suppress(Cancelled, Rejected, RuntimeError):
                while not over.wait(job.lease_seconds / 3) and not stopping.is_set():
                    self._ask(job, "POST", "renew", over)
            over.set()

        threading.Thread(target=renew, daemon=True).start()
        try:
            yield over
        finally:
            over.set()

    def _ask(
        self, job: Job, method: str, what: str, lost: threading.Event, body: str = ""
    ) -> bytes:
        reply = self._send(method, f"jobs/{job.id}/{what}/", lost, body, lease=job.lease)
        if not reply.is_success:
            if reply.status_code not in (404, 409):
                logger.warning("The server answered %s to the job's %s.", reply.status_code, what)
            raise Cancelled
        return reply.content

    def _send(
        self, method: str, path: str, give_up: threading.Event, body: str, **query: str
    ) -> httpx.Response:
        """Tries until the server answers. Every route is safe to call twice."""
        headers = {"Content-Type": "application/json"} if body else {}
        warned, errors = False, 0
        while True:
            try:
                reply = self._http.request(
                    method, path, params=query, content=body, headers=headers
                )
            except httpx.RequestError as error:
                problem = str(error) or type(error).__name__
            else:
                if reply.status_code in (401, 403):
                    raise Rejected(
                        f"{self._url} does not accept HERMES_RUNNER_TOKEN. It may have been "
                        "revoked; `hermes runner_token NAME` on the server makes a new one."
                    )
                errors += reply.status_code == 500 and "lease" in query
                if errors == MAX_SERVER_ERRORS:
                    return reply
                if not reply.is_server_error and reply.status_code != 429:
                    return reply
                problem = f"it answers {reply.status_code}"
            if not warned:
                logger.warning("Waiting for %s: %s", self._url, problem)
                warned = True
            if give_up.wait(RETRY_SECONDS):
                raise Cancelled
