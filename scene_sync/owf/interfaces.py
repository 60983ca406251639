"""This machine's IPv4 addresses, and which of them others are most likely to reach."""

import fcntl
import socket
import struct
from contextlib import suppress
from pathlib import Path

import ifaddr

_GET_FLAGS, _BROADCAST = 0x8913, 0x2  # SIOCGIFFLAGS and IFF_BROADCAST
_INTERFACE_REQUEST = struct.Struct("16sH22x")
_NO_ROUTE = 1 << 32


def own_addresses() -> list[str]:
    """Our addresses: first that of the default route, unless it is a VPN's, and loopback last."""
    metrics = _default_routes()
    ranked = sorted(
        (ip.ip.startswith("127."), _is_tunnel(one.name), metrics.get(one.name, _NO_ROUTE), ip.ip)
        for one in ifaddr.get_adapters()
        for ip in one.ips
        if isinstance(ip.ip, str)
    )
    return list(dict.fromkeys(address for *_, address in ranked))


def _default_routes() -> dict[str, int]:
    """The metric of each interface's default route."""
    metrics: dict[str, int] = {}
    with suppress(OSError):
        for line in Path("/proc/net/route").read_text().splitlines()[1:]:
            name, *_, metric, mask = line.split()[:8]
            if mask == "00000000":
                metrics.setdefault(name, abs(int(metric)))
    return metrics


def _is_tunnel(interface: str) -> bool:
    with suppress(OSError), socket.socket(type=socket.SOCK_DGRAM) as handle:
        reply = fcntl.ioctl(handle, _GET_FLAGS, _INTERFACE_REQUEST.pack(interface.encode(), 0))
        return not _INTERFACE_REQUEST.unpack(reply)[1] & _BROADCAST
    return False
