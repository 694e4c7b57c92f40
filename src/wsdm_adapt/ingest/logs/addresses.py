"""Which of a line's addresses is the visitor's, and which addresses are never a visitor's."""

import re
from functools import lru_cache
from ipaddress import ip_address, ip_network

PRIVATE = "a private network"

# The ranges from which these services ask an origin server, as their operators publish them.
_RANGES = {
    PRIVATE: "10.0.0.0/8 172.16.0.0/12 192.168.0.0/16 127.0.0.0/8 169.254.0.0/16 100.64.0.0/10"
    " ::1/128 fc00::/7 fe80::/10",
    "Cloudflare": "103.21.244.0/22 103.22.200.0/22 103.31.4.0/22 104.16.0.0/13 104.24.0.0/14"
    " 108.162.192.0/18 131.0.72.0/22 141.101.64.0/18 162.158.0.0/15 172.64.0.0/13 173.245.48.0/20"
    " 188.114.96.0/20 190.93.240.0/20 197.234.240.0/22 198.41.128.0/17 2400:cb00::/32"
    " 2405:8100::/32 2405:b500::/32 2606:4700::/32 2803:f800::/32 2a06:98c0::/29 2c0f:f248::/32",
    "Fastly": "23.235.32.0/20 43.249.72.0/22 103.244.50.0/24 103.245.222.0/23 103.245.224.0/24"
    " 104.156.80.0/20 140.248.64.0/18 140.248.128.0/17 146.75.0.0/17 151.101.0.0/16 157.52.64.0/18"
    " 167.82.0.0/17 167.82.128.0/20 167.82.160.0/20 167.82.224.0/20 172.111.64.0/18 185.31.16.0/22"
    " 199.27.72.0/21 199.232.0.0/16 2a04:4e40::/32 2a04:4e42::/32",
    "Google Cloud's load balancer": "35.191.0.0/16 130.211.0.0/22",
}
_NETWORKS = [(ip_network(each), name) for name, text in _RANGES.items() for each in text.split()]
_PORT = re.compile(r"^\[(.*)\](?::\d+)?$|^([\d.]+):\d+$")
_ADDRESS = re.compile(r"\d+\.\d+\.\d+\.\d+|[\da-fA-F]*:[\da-fA-F]*:[\da-fA-F:.]*")
_NO_ADDRESS = ("", "-", "unknown", "unix:")


def network_of(address: str) -> str:
    """Return the name of the CDN or load balancer that has this address, PRIVATE, or ""."""
    if address in _NO_ADDRESS:
        return PRIVATE  # The request came over a Unix socket.
    address = address.removeprefix("::ffff:")
    # No range above is narrower than the addresses that share these starts, and parsing is slow.
    if ":" not in address:
        return _network_of(address.rpartition(".")[0] + ".0")
    first, second, *_ = address.split(":", 2)
    return _network_of(f"{first}:{second or 0}::" if first else address)


@lru_cache(maxsize=1 << 16)
def _network_of(address: str) -> str:
    try:
        parsed = ip_address(address)
    except ValueError:
        return ""
    near = _networks_near(parsed.packed[0])
    return next((_NETWORKS[each][1] for each in near if parsed in _NETWORKS[each][0]), "")


@lru_cache(maxsize=256)
def _networks_near(first_byte: int) -> list[int]:
    """Return the positions of the networks that have addresses with this first byte."""
    return [
        position
        for position, (network, _) in enumerate(_NETWORKS)
        if network[0].packed[0] <= first_byte <= network[-1].packed[0]
    ]


@lru_cache(maxsize=4096)
def visitor_address(client: str | None, forwarded: str | None, unnamed: str | None) -> str:
    """Return the forwarded address if there is one, or else the client's.

    `unnamed` is the field after a Combined line's user agent. nginx's packages log
    X-Forwarded-For there, but some owners log their app's address and port.
    """
    if forwarded and (address := _first_of(forwarded)) not in _NO_ADDRESS:
        return address
    peer = _first_of(client or "")
    if unnamed and _ADDRESS.fullmatch(address := _first_of(unnamed)) and not network_of(address):
        has_port = _PORT.match(unnamed) is not None
        return peer if has_port and not network_of(peer) else address
    return peer


def _first_of(addresses: str) -> str:
    # Each proxy appends the address that it saw, so the visitor's comes first.
    address = addresses.partition(",")[0].strip()
    if ":" in address and (with_port := _PORT.match(address)):
        return with_port[1] or with_port[2] or ""
    return address
