"""A scripted OpenAI-shaped server on loopback, for tests and benchmarks.

with ModelServer([Failure(429), Reply("Final Answer: 4", chunk_size=1)]) as server:
    Agent(Model("openai:m", base_url=server.url)).run("2 + 2?")
"""

import contextlib
import http.client
import json
import socket
import struct
import threading
from collections.abc import Sequence
from dataclasses import dataclass, field


@dataclass(frozen=True)
class Reply:
    """A streamed reply. A plain string in a script is short for `Reply(string)`."""

    text: str = ""
    chunk_size: int | None = None  # characters a frame; by default the server's
    delay: float = 0  # seconds before each frame
    finish: str | None = "stop"  # None: the body ends cleanly, with no finish reason and no [DONE]
    usage: tuple[int, int] | None = (10, 5)
    cached: int = 0  # prompt tokens
    reasoning: str = ""
    tool_calls: Sequence[tuple[str, str | dict]] = ()  # names and arguments
    fault: str | None = None  # "reset", "drop", "stall" or "pings", in place of the ending
    after: int | None = None  # characters of text sent before the fault; by default all


@dataclass(frozen=True)
class Failure:
    """An HTTP error. `body` is JSON data or text. By default it is an OpenAI-shaped error."""

    status: int
    body: dict | list | str | bytes | None = None
    headers: dict = field(default_factory=dict)
    message: str = "Scripted failure."
    code: str | None = None
    param: str | None = None


@dataclass(frozen=True)
class Raw:
    """A body sent piece by piece: a dict as a `data:` frame, text and bytes as they are."""

    frames: Sequence[dict | str | bytes] = ()
    status: int | None = 200  # None: no head is sent, so the fault comes before any response
    headers: dict = field(default_factory=dict)
    delay: float = 0
    fault: str | None = None


@dataclass(frozen=True)
class Received:
    path: str
    headers: dict  # names in lower case
    body: dict

    @property
    def messages(self):
        return self.body["messages"]


DONE = "data: [DONE]\n\n"


def delta(content=None, *, finish=None, **fields):
    """One frame of a stream, for `Raw`."""
    if content is not None:
        fields["content"] = content
    return {"choices": [{"index": 0, "delta": fields, "finish_reason": finish}]}


class ModelServer:
    """Answers each request with the script's next item, or with what `script(body)` returns.

    `.requests` lists what came in. `.connections` counts the connections accepted,
    `.open_connections` those still open, and `.hangups` the replies that the client walked out on.
    A hang-up is seen only while the server is sending, so give such a reply a `delay` or a "stall".
    """

    def __init__(self, script, *, obey_stop=False, chunk_size=4, tls=None):
        if isinstance(script, str | Reply | Failure | Raw):
            script = [script]
        self._script = script if callable(script) else list(script)
        self._obey_stop = obey_stop
        self._chunk_size = chunk_size
        self._tls = tls
        self._changed = threading.Condition()
        self._open = set()
        self._stopping = False
        self.requests = []
        self.connections = self.hangups = 0

    def __enter__(self):
        self._listener = _listen_on_a_fresh_port()
        self.port = self._listener.getsockname()[1]
        self.url = f"{'https' if self._tls else 'http'}://127.0.0.1:{self.port}/v1"
        self._acceptor = threading.Thread(target=self._accept, daemon=True)
        self._acceptor.start()
        return self

    def __exit__(self, *_):
        self._stopping = True
        with socket.create_connection(("127.0.0.1", self.port)):  # wakes the acceptor
            self._acceptor.join()
        self._listener.close()
        for peer in self._open.copy():
            with contextlib.suppress(OSError):
                peer.shutdown(socket.SHUT_RDWR)
        self.wait_until(lambda: not self._open, timeout=1)

    @property
    def open_connections(self):
        return len(self._open)

    def wait_until(self, condition, timeout=10):
        """Whether `condition()`, about this server's requests or connections, came true in time."""
        with self._changed:
            return self._changed.wait_for(condition, timeout)

    def wait_for_hangup(self, count=1, timeout=10):
        return self.wait_until(lambda: self.hangups >= count, timeout)

    def wait_for_request(self, count=1, timeout=10):
        return self.wait_until(lambda: len(self.requests) >= count, timeout)

    @contextlib.contextmanager
    def _changing(self):
        with self._changed:
            yield
            self._changed.notify_all()

    def _accept(self):
        while True:
            peer, _ = self._listener.accept()
            if self._stopping:
                return peer.close()
            peer.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            if self._tls:
                peer = self._tls.wrap_socket(peer, server_side=True, do_handshake_on_connect=False)
            with self._changing():
                self.connections += 1
                self._open.add(peer)
            threading.Thread(target=self._serve, args=(peer,), daemon=True).start()

    def _serve(self, peer):
        try:
            with peer, peer.makefile("rb") as reader, contextlib.suppress(OSError):
                while (request := _read_request(reader)) and self._answer(peer, request):
                    pass
        finally:
            with self._changing():
                self._open.remove(peer)

    def _answer(self, peer, request):
        """Whether the connection can take another request."""
        with self._changing():
            self.requests.append(request)
            number = len(self.requests)
        raw = self._as_raw(self._item(number, request.body), request.body)
        try:
            return _send(peer, raw)
        except OSError:
            with self._changing():
                self.hangups += not self._stopping
            return False

    def _item(self, number, body):
        if callable(self._script):
            return self._script(body)
        if number > len(self._script):
            return Failure(400, message=f"The script has no item for request {number}.")
        return self._script[number - 1]

    def _as_raw(self, item, body):
        if isinstance(item, str):
            item = Reply(item)
        if isinstance(item, Reply):
            stops = body.get("stop", ()) if self._obey_stop else ()
            frames = _frames(item, item.chunk_size or self._chunk_size, stops)
            return Raw(frames, delay=item.delay, fault=item.fault)
        if isinstance(item, Failure):
            error = {"error": {"message": item.message, "code": item.code, "param": item.param}}
            content = error if item.body is None else item.body
            content = content if isinstance(content, str | bytes) else json.dumps(content)
            return Raw([content], item.status, {"Content-Type": "application/json", **item.headers})
        return item


_used_ports = set()


def _listen_on_a_fresh_port():
    """A port that no earlier server had, since the client remembers what it saw at an address."""
    while True:
        listener = socket.create_server(("127.0.0.1", 0), backlog=4096)
        port = listener.getsockname()[1]
        if port not in _used_ports:
            _used_ports.add(port)
            return listener
        listener.close()


def _read_request(reader):
    line = reader.readline().split()
    if len(line) != 3:
        return None
    headers = {name.lower(): value for name, value in http.client.parse_headers(reader).items()}
    length = int(headers.get("content-length", 0))
    content = reader.read(length)
    if len(content) < length:
        return None
    return Received(line[1].decode(), headers, json.loads(content or "{}"))


def _frames(reply, size, stops):
    def pieces(text):
        return (text[start : start + size] for start in range(0, len(text), size))

    found = [reply.text.index(stop) for stop in stops if stop in reply.text]
    text = reply.text[: min(found, default=None)]
    yield from (delta(reasoning_content=piece) for piece in pieces(reply.reasoning))
    yield from (delta(piece) for piece in pieces(text[: reply.after]))
    for index, (name, arguments) in enumerate(reply.tool_calls):
        if not isinstance(arguments, str):
            arguments = json.dumps(arguments, ensure_ascii=False)
        opening = {
            "index": index,
            "id": f"call_{index}",
            "type": "function",
            "function": {"name": name},
        }
        yield delta(tool_calls=[opening])
        for piece in pieces(arguments):
            yield delta(tool_calls=[{"index": index, "function": {"arguments": piece}}])
    if reply.fault or not (reply.finish or found):
        return
    finish = "stop" if found else reply.finish
    yield delta(finish="tool_calls" if reply.tool_calls and finish == "stop" else finish)
    if reply.usage:
        usage = {"prompt_tokens": reply.usage[0], "completion_tokens": reply.usage[1]}
        details = {"prompt_tokens_details": {"cached_tokens": reply.cached}} if reply.cached else {}
        yield {"choices": [], "usage": usage | details}
    yield DONE


def _send(peer, raw):
    if raw.status:
        headers = {
            "Content-Type": "text/event-stream",
            "Transfer-Encoding": "chunked",
            **raw.headers,
        }
        lines = "".join(f"{name}: {value}\r\n" for name, value in headers.items())
        peer.sendall(f"HTTP/1.1 {raw.status} Scripted\r\n{lines}\r\n".encode())
    for frame in raw.frames:
        if raw.delay:
            _pause(peer, raw.delay)
        _send_frame(peer, frame)
    if raw.fault is None:
        peer.sendall(b"0\r\n\r\n")
        return True
    _commit(peer, raw.fault)
    return False


def _send_frame(peer, frame):
    if isinstance(frame, dict):
        frame = f"data: {json.dumps(frame, ensure_ascii=False)}\n\n"
    # A lone surrogate goes out as a JSON escape.
    data = frame.encode(errors="backslashreplace") if isinstance(frame, str) else frame
    if data:
        peer.sendall(b"%x\r\n%b\r\n" % (len(data), data))


def _commit(peer, fault):
    assert fault in ("reset", "drop", "stall", "pings"), fault
    if fault == "reset":
        peer.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
    while fault == "stall":
        _pause(peer, 60)
    while fault == "pings":
        _send_frame(peer, ": ping\n\n")
        _pause(peer, 0.02)


def _pause(peer, seconds):
    """Sleep, but raise as soon as the client hangs up."""
    peer.settimeout(seconds)
    try:
        with contextlib.suppress(TimeoutError):
            peer.recv(1)
            raise ConnectionError("The client hung up.")
    finally:
        peer.settimeout(None)
