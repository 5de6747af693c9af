"""The back ends that talk to a server."""

import os
from collections.abc import AsyncGenerator, Generator
from dataclasses import replace

from react_agent.providers.backend import Backend, Chunk, Request
from react_agent.providers.options import ModelOptions
from react_agent.providers.vendors.vendor import Vendor
from react_agent.providers.wire.dialect import Dialect, is_small
from react_agent.providers.wire.endpoint import Endpoint
from react_agent.providers.wire.idle import close_idle
from react_agent.providers.wire.loaded import loaded_context
from react_agent.providers.wire.round_trip import RoundTrip
from react_agent.providers.wire.routes import Route, route_to
from react_agent.providers.wire.transport import asend, send


class WireBackend(Backend):
    """A subclass sets `_endpoint`, and `_dialect` for that address, by the end of `prepare`."""

    _endpoint: Endpoint

    def __init__(self, vendor: Vendor, name: str, options: ModelOptions) -> None:
        self._vendor, self._name, self._options = vendor, name, options
        self._dialect = Dialect(vendor, name, options, address="")
        self.thinks = self._dialect.thinks
        self.context = options.context or vendor.context
        # A self-hosted server on a CPU can take minutes to read a prompt.
        self.timeout = options.timeout or (600 if vendor.self_hosted else 60)

    @property
    def takes_stop(self) -> bool:  # type: ignore[override]
        return self._dialect.takes_stop and not self.thinks

    @property
    def takes_grammar(self) -> bool:  # type: ignore[override]
        return self._dialect.takes_grammar and not self.thinks

    def quirks(self) -> list[str]:
        return self._dialect.notes()

    def _round_trip(self, request: Request, deadline: float) -> RoundTrip:
        self.prepare()
        # A stop word in the reasoning would end the reply, and a grammar leaves no room for reasoning.
        if self.thinks:
            request = replace(request, stop=(), grammar=None)
        return RoundTrip(self._endpoint, self._dialect, request, self.timeout, deadline)


class HttpBackend(WireBackend):
    """Reaches any OpenAI-shaped service with one POST, and gets a stream of events in return."""

    def __init__(self, vendor: Vendor, name: str, options: ModelOptions) -> None:
        super().__init__(vendor, name, options)
        self._routes: dict[str, Route] = {}  # by origin, which changes when an embedded engine restarts
        self._find_endpoint()
        self.small = self._endpoint.self_hosted and is_small(name)

    def _find_endpoint(self) -> None:
        endpoint = Endpoint(self._vendor, self._options, os.environ)
        self._dialect = Dialect(self._vendor, self._name, self._options, endpoint.address)
        self._endpoint = endpoint

    @property
    def ready(self) -> bool:  # type: ignore[override]
        return self._endpoint.has_credentials

    def prepare(self) -> None:
        if not self.ready:
            self._find_endpoint()  # The key may have been set since the model was made.
        if not self.ready:
            raise self._endpoint.credentials_error()

    def stream(self, request: Request, deadline: float) -> Generator[Chunk, None, None]:
        trip = self._round_trip(request, deadline)
        return send(self._route_to(trip.endpoint), trip)

    def astream(self, request: Request, deadline: float) -> AsyncGenerator[Chunk, None]:
        trip = self._round_trip(request, deadline)
        return asend(self._route_to(trip.endpoint), trip)

    def loaded_context(self) -> tuple[int, str] | None:
        path = self._vendor.loaded_models_path
        tokens = path and loaded_context(self._route_to(self._endpoint), self._endpoint, path, self._name)
        return (tokens, self._vendor.context_hint) if tokens else None

    def close(self) -> None:
        for route in list(self._routes.values()):
            close_idle(route)

    def _route_to(self, endpoint: Endpoint) -> Route:
        return self._routes.get(endpoint.origin) or self._routes.setdefault(
            endpoint.origin, route_to(endpoint)
        )
