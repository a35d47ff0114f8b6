"""What has to be true, or be done, before an install serves."""

import errno
import fcntl
import socket
from collections.abc import Iterator
from contextlib import contextmanager

from django.conf import settings
from django.core.management import call_command
from django.db import connection

from assessments.errors import Refused
from proxy import accounts
from proxy.live.store import LiveUnavailable

MIGRATION_LOCK = 0x4845524D


def refuse_unless_free(host: str, port: int) -> None:
    if not 0 < port < 65_536:
        raise Refused(f"The port must be from 1 to 65535, not {port}.")
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        socket.create_server((host, port), family=family).close()
    except OSError as error:
        if error.errno == errno.EADDRINUSE:
            raise Refused(f"Port {port} is already in use. Choose another with --port.") from None
        raise Refused(f"Cannot listen on {host}:{port}: {error.strerror}.") from None


def local_url(host: str, port: int) -> str:
    reachable = {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(host, host)
    return f"http://[{reachable}]:{port}" if ":" in reachable else f"http://{reachable}:{port}"


def adopt_url(url: str) -> None:
    """Without HERMES_PUBLIC_URL, links point at the address that is being served."""
    if not settings.PUBLIC_URL_IS_SET:
        settings.LOCAL_URL_FILE.write_text(url)
        settings.PUBLIC_URL = url


def prepare() -> None:
    with _one_at_a_time():
        call_command("migrate", verbosity=0, interactive=False, skip_checks=True)
    try:
        accounts.reconcile()
    except LiveUnavailable as error:
        raise Refused(f"The journal cannot be used. {error}") from None


@contextmanager
def _one_at_a_time() -> Iterator[None]:
    """Several servers may start together, and only one may migrate."""
    if settings.SCALED:
        with connection.cursor() as cursor:
            cursor.execute("SELECT pg_advisory_lock(%s)", [MIGRATION_LOCK])
        try:
            yield
        finally:
            connection.close()
    else:
        with (settings.DATA_DIR / "migrate.lock").open("w") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            yield
