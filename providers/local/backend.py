"""`local:` is the ordinary transport, pointed at an engine that it starts itself."""

import threading
from collections.abc import AsyncGenerator, Generator, Sequence
from contextlib import aclosing
from dataclasses import replace
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING

from react_agent.errors import UsageError, install_advice
from react_agent.providers.backend import Chunk, Message, Request
from react_agent.providers.local.purpose import PACKAGES
from react_agent.providers.options import ModelOptions
from react_agent.providers.vendors.table import LLAMACPP
from react_agent.providers.wire.backend import HttpBackend
from react_agent.support.threads import off_loop

if TYPE_CHECKING:
    from react_agent.providers.local.engine import Engine

_VENDOR = replace(LLAMACPP, name="local", quirks=replace(LLAMACPP.quirks, default_max_tokens=1024))
_CONTEXT = 8192
_SMALL = 4.7e9  # Models that are called 4B have up to about this many parameters.


class LocalBackend(HttpBackend):
    slots = 1

    def __init__(self, name: str, options: ModelOptions) -> None:
        if options.base_url or options.api_key:
            raise UsageError(
                "The embedded model takes no base URL or key. For a server of your own, "
                "use llamacpp:, ollama:, vllm: or openai:."
            )
        # The engine may close a connection just after a stream, failing the next request on it.
        headers = {**(options.headers or {}), "Connection": "close"}
        super().__init__(_VENDOR, name, replace(options, headers=headers, base_url="", api_key=""))
        # These two are not known until the engine has started.
        self.context = None
        self.small = False
        self._lock = threading.Lock()
        self._path: Path | None = None
        self._engine: Engine | None = None

    @property
    def ready(self) -> bool:  # type: ignore[override]
        engine = self._engine
        return engine is not None and engine.alive

    def prepare(self) -> None:
        self._running()

    @property
    def needs_warm_up(self) -> bool:  # type: ignore[override]
        return self._engine is not None and self._engine.cold

    def warm_up(self, opening: Sequence[Message]) -> None:
        self._running().warm_up(opening)

    def stream(self, request: Request, deadline: float) -> Generator[Chunk, None, None]:
        _engine = self._running()  # Holding it keeps `close` from ending it during this reply.
        yield from super().stream(request, deadline)

    async def astream(self, request: Request, deadline: float) -> AsyncGenerator[Chunk, None]:
        _engine = self._engine
        if _engine is None or not _engine.alive:
            _engine = await off_loop(self._running)
        async with aclosing(super().astream(request, deadline)) as chunks:
            async for chunk in chunks:
                yield chunk

    def close(self) -> None:
        super().close()
        self._engine = None

    def _running(self) -> "Engine":
        with self._lock:
            engine = self._engine
            if engine and engine.alive:
                return engine
            if not all(map(find_spec, PACKAGES)):
                raise UsageError(install_advice("local", "The embedded model"))
            from react_agent.providers.local.engine import shared_engine
            from react_agent.providers.local.locate import locate

            # A restart must find the same file, even if the working directory has changed.
            self._path = locate(str(self._path or self._name), ask=not self.assume_yes)
            engine = shared_engine(self._path, self._options.context or _CONTEXT)
            self.context = engine.context
            self.small = engine.parameters <= _SMALL
            self._name = self._path.name
            self._options = replace(
                self._options, base_url=f"{engine.address}/v1", api_key=engine.key
            )
            self._find_endpoint()
            self.thinks = self._dialect.thinks
            self._engine = engine
            return engine
