"""The back end for every OpenAI-shaped service: one POST, and a stream of events in return.

httpx is slow to import, so the modules that use it are imported at the first request.
"""

import os
from collections.abc import AsyncGenerator, Generator
from typing import TYPE_CHECKING

from react_agent.providers.backend import Chunk, Request
from react_agent.providers.options import ModelOptions
from react_agent.providers.vendors.vendor import Vendor
from react_agent.providers.wire.base import WireBackend
from react_agent.providers.wire.dialect import Dialect, is_small
from react_agent.providers.wire.endpoint import Endpoint

if TYPE_CHECKING:
    from react_agent.providers.wire.route import Route


class HttpBackend(WireBackend):
    def __init__(self, vendor: Vendor, name: str, options: ModelOptions) -> None:
        super().__init__(vendor, name, options)
        self._route: Route | None = None
        self._read_environment()
        self.small = self._endpoint.self_hosted and is_small(name)

    def _read_environment(self) -> None:
        endpoint = Endpoint(self._vendor, self._options, os.environ)
        self._dialect = Dialect(self._vendor, self._name, self._options, endpoint.address)
        self._endpoint = endpoint

    @property
    def ready(self) -> bool:
        return self._endpoint.has_credentials

    def prepare(self) -> None:
        if not self.ready:
            self._read_environment()  # The key may have been set since the model was made.
            self._endpoint.check_credentials()

    def stream(self, request: Request, deadline: float) -> Generator[Chunk, None, None]:
        from react_agent.providers.wire.transport import send

        trip = self._round_trip(request, deadline)
        return send(self._find_route(), trip)

    def astream(self, request: Request, deadline: float) -> AsyncGenerator[Chunk, None]:
        from react_agent.providers.wire.transport import asend

        trip = self._round_trip(request, deadline)
        return asend(self._find_route(), trip)

    def close(self) -> None:
        if self._route:
            from react_agent.providers.wire.connections import close_idle

            close_idle(self._route)

    def _find_route(self) -> "Route":
        from react_agent.providers.wire.route import route_to

        self._route = self._route or route_to(self._endpoint)
        return self._route
