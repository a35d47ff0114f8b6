"""What has to be true, or be done, before an install serves."""

import errno
import socket

from django.conf import settings

from assessments.lib.errors import Refused
from assessments.management.schema import migrate
from assessments.submission import attempts
from proxy import accounts
from proxy.live.store import LiveUnavailable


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
    migrate()
    attempts.reserve()
    try:
        accounts.reconcile()
    except LiveUnavailable as error:
        raise Refused(f"The journal cannot be used. {error}") from None
