"""Posts to a webhook's URL without letting it point into the private network.

The name is resolved once and the connection goes to the address that was checked, so a second,
different DNS answer changes nothing. Redirects are not followed, and the reply is not read.
"""

import ipaddress
import socket

import httpx

from assessments.lib.errors import Refused

TIMEOUT_SECONDS = 10

_CARRIES_IPV4 = (ipaddress.ip_network("64:ff9b::/96"), ipaddress.ip_network("::/96"))


class Unreachable(Exception):
    """The target did not answer, which may pass."""


def is_public(address: str) -> bool:
    ip = ipaddress.ip_address(address)
    if isinstance(ip, ipaddress.IPv6Address):
        if any(ip in network for network in _CARRIES_IPV4):
            ip = ipaddress.IPv4Address(int(ip) & 0xFFFFFFFF)
        elif ip.is_site_local:
            return False
        else:
            ip = ip.ipv4_mapped or ip.sixtofour or ip
    return ip.is_global and not ip.is_multicast and not ip.is_reserved


def check_url(url: str, *, allow_private: bool) -> None:
    """Refuses a URL that can never be delivered to. A name that does not resolve yet passes."""
    try:
        _addresses(_parse(url), allow_private=allow_private)
    except Unreachable:
        return


def post(url: str, body: bytes, headers: dict[str, str], *, allow_private: bool) -> int:
    """The status that the target answered with."""
    target = _parse(url)
    addresses = _addresses(target, allow_private=allow_private)
    # A proxy from the environment would resolve the name again, unchecked.
    verify = httpx.create_ssl_context() if target.scheme == "https" else False
    with httpx.Client(timeout=TIMEOUT_SECONDS, trust_env=False, verify=verify) as client:
        for address in addresses[:4]:
            try:
                with client.stream(
                    "POST",
                    target.copy_with(host=address),
                    content=body,
                    headers={**headers, "Host": target.netloc.decode()},
                    extensions={"sni_hostname": target.raw_host.decode()},
                ) as reply:
                    return reply.status_code
            except (httpx.ConnectError, httpx.ConnectTimeout) as error:
                cause = str(error) or "timed out"
            except httpx.HTTPError as error:
                raise Unreachable(f"{target.host} gave no answer: {error}") from error
    raise Unreachable(f"Could not connect to {target.host}: {cause}")


def _parse(url: str) -> httpx.URL:
    try:
        target = httpx.URL(url)
        host = target.host
    except (httpx.InvalidURL, ValueError) as error:
        raise Refused(f"This is not a valid URL: {error}") from None
    if target.scheme not in ("http", "https") or not host:
        raise Refused("The URL must start with https:// or http:// and name a host.")
    if target.userinfo:
        raise Refused("The URL must not hold a user name or password. Verify the signature.")
    if target.port is not None and not 0 < target.port < 65536:
        raise Refused(f"{target.port} is not a valid port.")
    return target


def _addresses(target: httpx.URL, *, allow_private: bool) -> list[str]:
    try:
        answers = socket.getaddrinfo(target.raw_host.decode(), None, type=socket.SOCK_STREAM)
    except (OSError, UnicodeError) as error:
        raise Unreachable(f"The name {target.host} does not resolve.") from error
    addresses = list(dict.fromkeys(str(answer[4][0]) for answer in answers))
    if not allow_private and not all(map(is_public, addresses)):
        raise Refused(
            f"{target.host} is a private address. "
            "Set HERMES_ALLOW_PRIVATE_WEBHOOKS=true to send webhooks inside your network."
        )
    return addresses
