"""Runs the app as a process of its own: it opens the socket, and stops gracefully on a signal."""

import asyncio
import contextlib
import ipaddress
import os
import socket

import uvicorn
from fastapi import FastAPI

from react_agent.errors import UsageError
from react_agent.support.language import phrase
from react_agent.support.resources import allow_many_files

_BACKLOG = 2048
_CLEANUP_SECONDS = 5  # Cancelled work gets this long to tidy up and tell its client.


def listen(host: str, port: int, *, has_token: bool) -> socket.socket:
    try:
        found = socket.getaddrinfo(host.strip("[]") or "0.0.0.0", port, type=socket.SOCK_STREAM)
    except (OSError, UnicodeError):
        raise UsageError(
            phrase("--host {!r} is neither an address nor a known name. Try 127.0.0.1.", host)
        ) from None
    ipv4 = [each for each in found if each[0] == socket.AF_INET]
    family, *_, address = (ipv4 or found)[0]
    if not (has_token or ipaddress.ip_address(address[0]).is_loopback):
        raise UsageError(
            phrase(
                "Other machines could reach {}, so it needs a token. "
                "Set REACT_AGENT_TOKEN or --token to a long random string, or leave --host out.",
                address[0],
            )
        )
    try:
        listener = socket.create_server(address, family=family, backlog=_BACKLOG)
    except OSError as error:
        cause = phrase(os.strerror(error.errno or 0))
        raise UsageError(
            phrase(
                "Cannot listen on {} port {}: {}. Choose another --port or --host.",
                host,
                port,
                cause,
            )
        ) from None
    # Connections inherit this. Without it, a stream's small writes wait on each other.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def url_of(listener: socket.socket) -> str:
    host, port = listener.getsockname()[:2]
    return f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"


def run(app: FastAPI, listener: socket.socket, grace: float) -> None:
    """Serve until a signal comes. Running work then has `grace` seconds, or until another."""
    allow_many_files()
    config = uvicorn.Config(
        app,
        log_level="warning",
        backlog=_BACKLOG,
        ws="none",
        # Clients give up sooner, so they never reuse a connection as we close it.
        timeout_keep_alive=75,
        timeout_graceful_shutdown=int(grace) + _CLEANUP_SECONDS,
    )

    class GracefulServer(uvicorn.Server):
        def handle_exit(self, sig: int, frame: object) -> None:
            wait = 0 if self.should_exit else grace
            self.should_exit = True
            # With no running loop, there is no work to cancel.
            with contextlib.suppress(RuntimeError):
                loop = asyncio.get_running_loop()
                loop.call_soon_threadsafe(loop.call_later, wait, app.state.tasks.cancel_all)

    GracefulServer(config).run([listener])
