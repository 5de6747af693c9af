"""The back ends that talk to a server."""

import json
import os
from collections.abc import AsyncGenerator, Generator
from contextlib import suppress
from dataclasses import replace

from react_agent.errors import AuthError
from react_agent.providers.backend import Backend, Chunk, Request
from react_agent.providers.options import ModelOptions
from react_agent.providers.vendors.sizes import is_small
from react_agent.providers.vendors.vendor import Vendor
from react_agent.providers.wire.dialect import Dialect
from react_agent.providers.wire.endpoint import Endpoint
from react_agent.providers.wire.http import Response
from react_agent.providers.wire.round_trip import RoundTrip
from react_agent.providers.wire.transport import (
    asend,
    close_idle,
    exchange,
    pieces_of_request,
    send,
)

_LIST_SECONDS = 10


class WireBackend(Backend):
    """A subclass sets `_endpoint`, and `_dialect` for that address, by the end of `prepare`."""

    _endpoint: Endpoint

    def __init__(self, vendor: Vendor, name: str, options: ModelOptions) -> None:
        self._vendor, self._name, self._options = vendor, name, options
        self._dialect = Dialect(vendor, name, options, address="")
        self.thinks = self._dialect.thinks
        self.context = options.context or vendor.context
        self.hides_overflow = vendor.hides_overflow
        # A self-hosted server on a CPU can take minutes to read a prompt.
        self.timeout = options.timeout or (600 if vendor.self_hosted else 60)

    @property
    def takes_stop(self) -> bool:  # type: ignore[override]
        dialect = self._dialect
        return (
            not self.thinks and dialect.quirks.stop_count > 0 and "stop" not in dialect.unsupported
        )

    @property
    def takes_grammar(self) -> bool:  # type: ignore[override]
        grammar = self._dialect.quirks.grammar
        return (
            not self.thinks
            and grammar is not None
            and self._dialect.unsupported.isdisjoint(grammar(""))
        )

    def quirks(self) -> list[str]:
        refused = sorted(self._dialect.unsupported)
        return [*self._dialect.quirks.notes(), *(f"has refused {name}" for name in refused)]

    def _round_trip(self, request: Request, deadline: float) -> RoundTrip:
        self.prepare()
        # A stop word in the reasoning would end the reply, and a grammar leaves no room for reasoning.
        if self.thinks:
            request = replace(request, stop=(), grammar=None, thinks=True)
        return RoundTrip(self._endpoint, self._dialect, request, self.timeout, deadline)


class HttpBackend(WireBackend):
    """Reaches any OpenAI-shaped service with one POST, and gets a stream of events in return."""

    def __init__(self, vendor: Vendor, name: str, options: ModelOptions) -> None:
        super().__init__(vendor, name, options)
        self._find_endpoint()
        self.small = self._endpoint.self_hosted and is_small(name)

    def _find_endpoint(self) -> None:
        endpoint = Endpoint(self._vendor, self._options, os.environ)
        self._dialect = Dialect(self._vendor, self._name, self._options, endpoint.address)
        self._endpoint = endpoint

    @property
    def ready(self) -> bool:  # type: ignore[override]
        return not self._endpoint.key_problem

    def prepare(self) -> None:
        if not self.ready:
            self._find_endpoint()  # The key may have been set since the model was made.
        if problem := self._endpoint.key_problem:
            raise AuthError(problem)

    def stream(self, request: Request, deadline: float) -> Generator[Chunk, None, None]:
        return send(self._round_trip(request, deadline))

    def astream(self, request: Request, deadline: float) -> AsyncGenerator[Chunk, None]:
        return asend(self._round_trip(request, deadline))

    def loaded_context(self) -> tuple[int, str] | None:
        if not (path := self._vendor.loaded_models_path):
            return None
        url = self._endpoint.url.replace("/v1/chat/completions", path)
        request = pieces_of_request(self._endpoint, url, b"")
        with suppress(Exception):  # The network can fail, and the list can have any shape.
            listed = b"".join(exchange(self._endpoint, request, Response(), lambda: _LIST_SECONDS))
            for model in json.loads(listed)["models"]:
                # Ollama lists what it has loaded. LM Studio lists every model, each with its loaded copies.
                for loaded in model.get("loaded_instances", [model]):
                    if loaded.get("id", loaded.get("name")) in (self._name, f"{self._name}:latest"):
                        tokens = int(loaded.get("config", loaded)["context_length"])
                        return (tokens, self._vendor.context_hint) if tokens else None
        return None

    def close(self) -> None:
        if route := self._endpoint.used_route:
            close_idle(route)
