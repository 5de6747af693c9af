"""A real `react-agent serve` process, and an app served from a thread."""

import contextlib
import http.client
import json
import re
import socket
import threading

import httpx
import uvicorn

from react_agent.server import create_app


@contextlib.contextmanager
def hosting(app):
    """A client of the app, on loopback."""
    server = uvicorn.Server(
        uvicorn.Config(app, log_level="warning", ws="none", timeout_graceful_shutdown=2)
    )
    with socket.create_server(("127.0.0.1", 0)) as listener:
        thread = threading.Thread(target=server.run, args=([listener],), daemon=True)
        thread.start()
        try:
            with _client(f"http://127.0.0.1:{listener.getsockname()[1]}") as client:
                yield client
        finally:
            server.should_exit = True
            thread.join()


def serving(agent, **options):
    return hosting(create_app(agent, **options))


@contextlib.contextmanager
def serve_command(command, *args, **options):
    """The process, and a client of it."""
    with command.start("serve", "--port", 0, *args, **options) as process:
        try:
            said = ""
            while not (found := re.search(r"Serving on \S+:(\d+)", said)):
                line = process.stderr.readline()
                assert line, said
                said += line.decode()
            with _client(f"http://127.0.0.1:{found[1]}") as client:
                yield process, client
        finally:
            process.kill()


def frames(response):
    """The data of each event. `[DONE]` is left as text."""
    assert response.headers["content-type"].startswith("text/event-stream")
    for line in filter(None, response.iter_lines()):
        assert line.startswith("data: "), line
        yield line[6:] if line == "data: [DONE]" else json.loads(line[6:])


@contextlib.contextmanager
def half_asked(client, path, body, headers=None):
    """Send a request, and hang up on leaving, with nothing read."""
    connection = http.client.HTTPConnection(client.base_url.host, client.base_url.port)
    with contextlib.closing(connection):
        headers = {"Content-Type": "application/json"} | (headers or {})
        connection.request("POST", path, json.dumps(body), headers)
        yield connection


def _client(url):
    return httpx.Client(base_url=url, timeout=30, trust_env=False)
