"""Cursor calls the gateway from its own servers, so the address must be a public one."""

from urllib.parse import urlsplit

from assessments.lib.hosts import is_private_host


def cursor_problem(public_url: str) -> str:
    """Why Cursor cannot reach this address, judged by its form alone. Empty if it should."""
    parts = urlsplit(public_url)
    if is_private_host(host := parts.hostname or ""):
        return f"Cursor calls from its own servers, which cannot reach the private address {host}."
    if parts.scheme != "https":
        return f"Cursor needs HTTPS, and {public_url} is plain HTTP."
    return ""
