"""Keeps a Python process on loopback, for tests that run without the rig's private network.

The tests put this folder on PYTHONPATH, so every Python that they start loads it too.
"""

import errno
import ipaddress
import socket
import sys

_SENDS = {"socket.connect", "socket.sendto", "socket.sendmsg"}
_LOOKUPS = {"socket.getaddrinfo", "socket.gethostbyname", "socket.gethostbyaddr"}


def _address(host):
    try:
        return ipaddress.ip_address(host.decode() if isinstance(host, bytes) else host)
    except ValueError:
        return None


def _is_loopback(host):
    address = _address(host)
    if address is None:
        return host in (None, "", "localhost", b"localhost")
    address = getattr(address, "ipv4_mapped", None) or address
    return address.is_loopback or address.is_unspecified


def refuse_other_hosts(event, arguments):
    """An audit hook. It raises what the rig's network, which has only loopback, would."""
    if event in _SENDS:
        sender, destination = arguments
        internet = sender.family in (socket.AF_INET, socket.AF_INET6)
        if internet and destination and not _is_loopback(destination[0]):
            raise OSError(errno.ENETUNREACH, "Network is unreachable")
    elif event in _LOOKUPS:
        host = arguments[0]
        # Reading a numeric address asks no name server.
        asks_a_server = event == "socket.gethostbyaddr" or _address(host) is None
        if asks_a_server and not _is_loopback(host):
            raise socket.gaierror(socket.EAI_AGAIN, "Temporary failure in name resolution")


sys.addaudithook(refuse_other_hosts)
