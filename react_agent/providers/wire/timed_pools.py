"""httpcore pools that ask, before each read and write, how long it may block.

httpx fixes one read timeout when a body starts, but ours shrinks as the deadline nears. A network back end is
the public way to change that, and only httpcore, the layer under httpx, takes one. Each pool is its own back
end, and whoever uses it sets `seconds_to_wait` first. `asyncio.timeout` round each piece costs 10% of a step.
"""

from collections.abc import Callable
from typing import Any

import httpcore


class TimedPool(httpcore.ConnectionPool, httpcore.SyncBackend):
    seconds_to_wait: Callable[[], float]

    def __init__(self, **options: Any) -> None:
        super().__init__(network_backend=self, **options)

    def connect_tcp(self, *args: Any, **kwargs: Any) -> Any:
        return _TimedStream(super().connect_tcp(*args, **kwargs), self)


class AsyncTimedPool(httpcore.AsyncConnectionPool, httpcore.AnyIOBackend):
    seconds_to_wait: Callable[[], float]

    def __init__(self, **options: Any) -> None:
        super().__init__(network_backend=self, **options)

    async def connect_tcp(self, *args: Any, **kwargs: Any) -> Any:
        return _AsyncTimedStream(await super().connect_tcp(*args, **kwargs), self)


class _TimedStream:
    def __init__(self, stream: Any, pool: TimedPool | AsyncTimedPool) -> None:
        self._stream, self._pool = stream, pool

    def read(self, max_bytes: int, timeout: float | None = None) -> Any:
        return self._stream.read(max_bytes, self._pool.seconds_to_wait())

    def write(self, buffer: bytes, timeout: float | None = None) -> Any:
        return self._stream.write(buffer, self._pool.seconds_to_wait())

    def start_tls(self, *args: Any, **kwargs: Any) -> Any:
        return _TimedStream(self._stream.start_tls(*args, **kwargs), self._pool)

    def __getattr__(self, name: str) -> Any:
        return getattr(self._stream, name)


class _AsyncTimedStream(_TimedStream):
    async def start_tls(self, *args: Any, **kwargs: Any) -> Any:
        return _AsyncTimedStream(await self._stream.start_tls(*args, **kwargs), self._pool)
