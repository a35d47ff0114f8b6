"""Cursor calls the gateway from its own servers, so the address must be a public one."""

import ipaddress
from urllib.parse import urlsplit

PRIVATE_SUFFIXES = (".localhost", ".local", ".internal", ".lan", ".home.arpa", ".test", ".corp")


def cursor_problem(public_url: str) -> str:
    """Why Cursor cannot reach this address, judged by its form alone. Empty if it should."""
    parts = urlsplit(public_url)
    host = (parts.hostname or "").rstrip(".")
    try:
        private = not ipaddress.ip_address(host).is_global
    except ValueError:
        private = "." not in host or host.endswith(PRIVATE_SUFFIXES)
    if private:
        return f"Cursor calls from its own servers, which cannot reach the private address {host}."
    if parts.scheme != "https":
        return f"Cursor needs HTTPS, and {public_url} is plain HTTP."
    return ""
