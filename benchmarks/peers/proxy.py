"""An agent's proxy to the engine. It adds the key, and limits, counts and caches the replies."""

import hashlib
import json
import threading
import time
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Any

import httpx

from react_agent import Model
from react_agent.providers.local.backend import LocalBackend
from react_agent.providers.model import backend_of

_CLOSED = 400, {"error": {"message": "This task is over."}}  # a status that no peer retries


def engine_of(model: Model) -> httpx.Client:
    """A client for an embedded model's engine, which runs for as long as the model is kept."""
    backend = backend_of(model)
    if not isinstance(backend, LocalBackend):
        raise SystemExit("--model must be an embedded one: local:NAME.")
    engine = backend._running()
    headers = {"authorization": f"Bearer {engine.key}"}
    return httpx.Client(base_url=engine.address, headers=headers, trust_env=False)


class Proxy(ThreadingHTTPServer):
    """Serves one task at a time, between `begin` and `end`."""

    def __init__(self, engine: httpx.Client, reply_tokens: int, cache: Path | None = None) -> None:
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}/v1"
        self._engine, self._reply_tokens, self._cache = engine, reply_tokens, cache
        self.begin(0)
        threading.Thread(target=self.serve_forever, daemon=True).start()

    def __exit__(self, *_: object) -> None:
        self.shutdown()
        self.server_close()

    def begin(self, seconds: float) -> None:
        self._deadline = time.monotonic() + seconds
        self.requests = self.tokens = 0
        self.seconds = 0.0  # that the engine took, when each reply was first made
        self.refused = False
        self.outage: httpx.TransportError | None = None

    def end(self) -> None:
        self._deadline = 0

    def complete(self, body: dict[str, Any]) -> tuple[int, dict[str, Any]]:
        """Ask for a whole reply, so that one timeout bounds it. Hanging up stops the engine."""
        if (left := self._deadline - time.monotonic()) > 0:
            self.requests += 1
            body = {name: value for name, value in body.items() if name != "stream_options"}
            body |= {"stream": False, "temperature": 0, "max_tokens": self._reply_tokens}
            body["chat_template_kwargs"] = {"enable_thinking": False}
            try:
                status, reply, seconds = self._ask(body, left)
            except httpx.TransportError as error:
                self.outage = None if isinstance(error, httpx.TimeoutException) else error
            else:
                self.seconds += seconds
                self.tokens += reply.get("usage", {}).get("total_tokens", 0)
                return status, reply
        self.refused = True
        return _CLOSED

    def _ask(self, body: dict[str, Any], timeout: float) -> Any:
        """The status, the reply and its seconds. At temperature 0, a reply can be used again."""
        name = hashlib.sha256(json.dumps(body).encode()).hexdigest()
        if self._cache:
            with suppress(FileNotFoundError, ValueError):  # a kill can leave half a file
                return json.loads((self._cache / name).read_bytes())
        response = self._engine.post("/v1/chat/completions", json=body, timeout=timeout)
        made = response.status_code, response.json(), response.elapsed.total_seconds()
        if self._cache and response.is_success:
            (self._cache / name).write_text(json.dumps(made))
        return made


class _Handler(BaseHTTPRequestHandler):
    server: Proxy

    def do_POST(self) -> None:
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        status, reply = self.server.complete(body)
        streamed = status == 200 and body.get("stream")
        content = (_as_stream(reply) if streamed else json.dumps(reply)).encode()
        self.send_response(status)
        self.send_header("Content-Type", "text/event-stream" if streamed else "application/json")
        self.send_header("Content-Length", str(len(content)))
        self.send_header("Connection", "close")
        self.end_headers()
        self.wfile.write(content)

    def log_message(self, *args: Any) -> None:
        """Stay quiet."""


def _as_stream(reply: dict[str, Any]) -> str:
    (choice,) = reply["choices"]
    delta = {"index": 0, "delta": choice["message"], "finish_reason": choice["finish_reason"]}
    frame = reply | {"object": "chat.completion.chunk", "choices": [delta]}
    return f"data: {json.dumps(frame)}\n\ndata: [DONE]\n\n"
