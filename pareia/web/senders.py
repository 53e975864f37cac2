"""Who sent a request, so that wrong passwords lock out that sender and nobody else."""

from contextlib import suppress
from ipaddress import IPv4Address, IPv6Address, ip_address, ip_network

from django.conf import settings
from django.http import HttpRequest


def address_of(request: HttpRequest) -> str:
    """Anyone can write `X-Forwarded-For`. It counts only from a proxy that the installation names, and
    then only its last entry, which is the proxy's own word."""
    sender = _parsed(request.META.get("REMOTE_ADDR", "0.0.0.0"))
    if any(sender in proxy for proxy in settings.PROXIES):
        with suppress(ValueError):
            sender = _parsed(request.headers.get("X-Forwarded-For", "").rpartition(",")[2])
    if sender.version == 6:  # One machine can take any address of its /64.
        sender = ip_network((sender.packed, 64), strict=False).network_address
    return str(sender)


def _parsed(text: str) -> IPv4Address | IPv6Address:
    address = ip_address(text.strip())
    return getattr(address, "ipv4_mapped", None) or address
