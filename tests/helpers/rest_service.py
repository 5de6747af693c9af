"""A loopback HTTP service that records each request, and documents that describe one."""

import json
import threading
from dataclasses import dataclass
from email.message import Message
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


@dataclass
class Seen:
    method: str
    target: str  # the path and the query, as they were sent
    headers: Message
    body: bytes


class RestService:
    """`routes` has a reply for each path: (status, body, headers), or a function of the request.

    A function that returns None drops the connection. Any other path answers {"ok": true}.
    """

    def __init__(self):
        self.routes = {}
        self.requests = []
        self.closing = threading.Event()
        service = self

        class Handler(BaseHTTPRequestHandler):
            def answer(self):
                body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
                seen = Seen(self.command, self.path, self.headers, body)
                service.requests.append(seen)
                reply = service.routes.get(self.path.partition("?")[0], (200, {"ok": True}, {}))
                reply = reply(seen) if callable(reply) else reply
                if reply:
                    self.reply(*reply)

            def reply(self, status, body, headers):
                text = json.dumps(body) if isinstance(body, dict) else body
                content = text.encode() if isinstance(text, str) else text
                self.send_response(status)
                usual = {"Content-Type": "application/json", "Content-Length": len(content)}
                for name, value in (usual | headers).items():
                    self.send_header(name, value)
                self.end_headers()
                self.wfile.write(content)

            do_GET = do_HEAD = do_POST = do_PUT = do_PATCH = do_DELETE = answer

            def log_message(self, *_):
                pass

        self._server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        self._server.handle_error = lambda *_: None  # A client may hang up on purpose.
        self.url = f"http://127.0.0.1:{self._server.server_port}"

    @property
    def last(self):
        return self.requests[-1]

    def publish(self, data, path="/openapi.json"):
        self.routes[path] = (200, data, {})
        return self.url + path

    def __enter__(self):
        threading.Thread(target=self._server.serve_forever, args=(0.005,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self.closing.set()
        self._server.shutdown()
        self._server.server_close()


def document(paths, **more):
    return {"openapi": "3.0.3", "info": {"title": "Shop"}, "paths": paths, **more}


def swagger(paths, **more):
    return {"swagger": "2.0", "info": {"title": "Shop"}, "paths": paths, **more}


def operation(method="get", *parameters, name="op", **more):
    return {method: {"operationId": name, "parameters": list(parameters), **more}}


def parameter(name, place="query", schema=None, **more):
    return {"name": name, "in": place, "schema": {} if schema is None else schema, **more}


def body(schema, media_type="application/json", *, required=True, **more):
    return {"required": required, "content": {media_type: {"schema": schema, **more}}}


def fields(*required, **properties):
    return {"type": "object", "properties": properties, "required": list(required)}


def ref(name):
    return {"$ref": f"#/components/schemas/{name}"}
