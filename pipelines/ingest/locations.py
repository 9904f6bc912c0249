"""Telling URLs from paths."""

import contextlib
import ipaddress
from urllib.parse import urlsplit


def is_url(location: str) -> bool:
    return location.lower().startswith(("http://", "https://"))


def is_loopback(url: str) -> bool:
    host = urlsplit(url).hostname or ""
    with contextlib.suppress(ValueError):
        return ipaddress.ip_address(host).is_loopback
    return host == "localhost"


def public(location: str) -> str:
    """A location fit for logs and manifests: a URL loses its credentials and query."""
    if not is_url(location):
        return location
    parts = urlsplit(location)
    return f"{parts.scheme}://{parts.netloc.rpartition('@')[2]}{parts.path}"
