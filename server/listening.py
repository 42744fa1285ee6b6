"""The API's port. It is taken first, so that a clash is reported before anything slow has started."""

import errno
import os
import socket

from sluiceway.errors import SetupError

BACKLOG = 2048

_LOOPBACK_OF = {"0.0.0.0": "127.0.0.1", "::": "::1"}


def listen(host: str, port: int) -> socket.socket:
    try:
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        address = socket.getaddrinfo(host, port, family, socket.SOCK_STREAM)[0][4]
    except (OSError, UnicodeError):
        raise SetupError(f"{host!r} is no address to listen on. Check --host and SLUICEWAY_HOST.") from None
    try:
        listener = socket.create_server(address, family=family, backlog=BACKLOG)
    except OSError as error:
        if error.errno == errno.EADDRINUSE:
            raise SetupError(f"Port {port} on {host} is taken. Choose another with --port or SLUICEWAY_PORT.") from None
        reason = os.strerror(error.errno or 0)
        raise SetupError(f"Cannot listen on {host}, port {port}: {reason}. Check --host and --port.") from None
    # Connections inherit it. Without it, an answer's second packet waits 40 ms for the client's delayed ACK.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def url_of(listener: socket.socket) -> str:
    """Where a client on this machine reaches it."""
    host, port = listener.getsockname()[:2]
    host = _LOOPBACK_OF.get(host, host)
    return f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"
