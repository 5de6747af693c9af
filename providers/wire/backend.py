"""The back ends that talk to a server."""

import os
from collections.abc import AsyncGenerator, Generator
from contextlib import suppress
from dataclasses import replace
from time import monotonic
from typing import TYPE_CHECKING, Any

from react_agent.errors import AuthError
from react_agent.providers.backend import Backend, Chunk, Request
from react_agent.providers.options import ModelOptions
from react_agent.providers.vendors.sizes import is_small
from react_agent.providers.vendors.vendor import Vendor
from react_agent.providers.wire.dialect import Dialect
from react_agent.providers.wire.endpoint import Endpoint
from react_agent.providers.wire.round_trip import RoundTrip
from react_agent.support.language import phrase

if TYPE_CHECKING:
    from react_agent.providers.wire.transport import Transport

_SECONDS_TO_LIST_MODELS = 10


class WireBackend(Backend):
    """A subclass sets `_endpoint`, and `_dialect` for that address, by the end of `prepare`."""

    _endpoint: Endpoint

    def __init__(self, vendor: Vendor, name: str, options: ModelOptions) -> None:
        self._vendor = vendor
        self._name = name
        self._options = options
        self._dialect = Dialect(vendor, name, options, address="")
        self.thinks = self._dialect.thinks
        self.context = options.context or vendor.context
        self.hides_overflow = vendor.hides_overflow
        # A self-hosted server on a CPU can take minutes to read a prompt.
        self.timeout = options.timeout or (600 if vendor.self_hosted else 60)

    @property
    def takes_stop(self) -> bool:  # type: ignore[override]
        if self.thinks or "stop" in self._dialect.unsupported:
            return False
        return self._dialect.quirks.stop_count > 0

    @property
    def takes_grammar(self) -> bool:  # type: ignore[override]
        fields_for_grammar = self._dialect.quirks.grammar
        if self.thinks or fields_for_grammar is None:
            return False
        return self._dialect.unsupported.isdisjoint(fields_for_grammar(""))

    def quirks(self) -> list[str]:
        refused = sorted(self._dialect.unsupported)
        return [
            *self._dialect.quirks.notes(),
            *(phrase("has refused {}", name) for name in refused),
        ]

    def _round_trip(self, request: Request, deadline: float) -> RoundTrip:
        self.prepare()
        # A stop word in the reasoning would end the reply, and a grammar leaves no room to reason.
        if self.thinks:
            request = replace(request, stop=(), grammar=None, thinks=True)
        return RoundTrip(
            self._endpoint, self._dialect, request, timeout=self.timeout, deadline=deadline
        )


class HttpBackend(WireBackend):
    """Reaches any OpenAI-shaped service with one POST, and gets a stream of events in return."""

    def __init__(self, vendor: Vendor, name: str, options: ModelOptions) -> None:
        super().__init__(vendor, name, options)
        self._transport: Transport | None = None
        self._find_endpoint()
        self.small = self._endpoint.self_hosted and is_small(name)

    @property
    def ready(self) -> bool:  # type: ignore[override]
        return not self._endpoint.key_problem

    def prepare(self) -> None:
        if not self.ready:
            self._find_endpoint()  # The key may have been set since the model was made.
        if self._endpoint.key_problem:
            raise AuthError(self._endpoint.key_problem)

    def stream(self, request: Request, deadline: float) -> Generator[Chunk, None, None]:
        trip = self._round_trip(request, deadline)
        return self._get_transport().stream(trip)

    def astream(self, request: Request, deadline: float) -> AsyncGenerator[Chunk, None]:
        trip = self._round_trip(request, deadline)
        return self._get_transport().astream(trip)

    def loaded_context(self) -> tuple[int, str] | None:
        if not self._vendor.loaded_models_path:
            return None
        url = self._endpoint.url.replace("/v1/chat/completions", self._vendor.loaded_models_path)
        with suppress(Exception):  # The network can fail, and the list can have any shape.
            trip = self._round_trip(Request([]), monotonic() + _SECONDS_TO_LIST_MODELS)
            tokens = _context_in(self._get_transport().get_json(trip, url), self._name)
            if tokens:
                return tokens, self._vendor.context_hint
        return None

    def close(self) -> None:
        if self._transport:
            self._transport.close()

    def _find_endpoint(self) -> None:
        endpoint = Endpoint(self._vendor, self._options, os.environ)
        self._dialect = Dialect(self._vendor, self._name, self._options, endpoint.address)
        self._endpoint = endpoint
        self._transport = None

    def _get_transport(self) -> "Transport":
        """It is made at the first request, since importing httpx takes a tenth of a second."""
        transport = self._transport
        if transport is None:
            from react_agent.providers.wire.transport import Transport

            transport = Transport(self._endpoint, self._options)
            self._transport = transport
        return transport


def _context_in(listing: Any, name: str) -> int | None:
    """The context that a server's list of models gives for one of them."""
    for model in listing["models"]:
        # Ollama lists what it has loaded. LM Studio lists every model, with its loaded copies.
        for loaded in model.get("loaded_instances", [model]):
            if loaded.get("id", loaded.get("name")) in (name, f"{name}:latest"):
                return int(loaded.get("config", loaded)["context_length"])
    return None
