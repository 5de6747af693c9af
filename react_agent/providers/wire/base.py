"""What the back ends that talk to a server have in common."""

from dataclasses import replace

from react_agent.providers.backend import Backend, Request
from react_agent.providers.options import ModelOptions
from react_agent.providers.vendors.vendor import Vendor
from react_agent.providers.wire.dialect import Dialect
from react_agent.providers.wire.endpoint import Endpoint
from react_agent.providers.wire.round_trip import RoundTrip


class WireBackend(Backend):
    """A subclass sets `_endpoint`, and `_dialect` for that address, by the end of `prepare`."""

    _endpoint: Endpoint

    def __init__(self, vendor: Vendor, name: str, options: ModelOptions) -> None:
        self._vendor, self._name, self._options = vendor, name, options
        self._dialect = Dialect(vendor, name, options, address="")
        self.thinks = self._dialect.always_thinks or bool(options.thinking)
        self.context = options.context or vendor.context
        # A self-hosted server on a CPU can take minutes to read a prompt.
        self.timeout = options.timeout or (600 if vendor.self_hosted else 60)

    @property
    def takes_stop(self) -> bool:  # type: ignore[override]
        return self._dialect.takes_stop and not self.thinks

    @property
    def takes_grammar(self) -> bool:  # type: ignore[override]
        return self._dialect.takes_grammar and not self.thinks

    def _round_trip(self, request: Request, deadline: float) -> RoundTrip:
        self.prepare()
        # A stop word in the reasoning would end the reply, and a grammar leaves no room for reasoning.
        if self.thinks:
            request = replace(request, stop=(), grammar=None)
        return RoundTrip(self._endpoint, self._dialect, request, self.timeout, deadline)
