"""Telling a URL on this machine from one elsewhere, for the server and the client alike."""

from ipaddress import ip_address
from urllib.parse import urlsplit


def is_on_this_machine(url: str) -> bool:
    host = ""
    try:
        host = (urlsplit(url).hostname or "").removesuffix(".")
        address = ip_address(host)
    except ValueError:
        return host == "localhost" or host.endswith(".localhost")
    return address.is_loopback or address.is_unspecified
