"""Runs a large request on an event loop of its own, since its prompt can take seconds to build."""

import asyncio
import threading
from collections.abc import Awaitable
from dataclasses import replace

from react_agent.drivers.config import Hosting
from react_agent.drivers.driver import T
from react_agent.server.responses import AgentCall

_idle: list[asyncio.AbstractEventLoop] = []  # They are kept for their open connections to the model.


async def on_own_loop(call: AgentCall[T], *, hosting: Hosting) -> T:
    """Make the call in another thread. Its events are still handled on this loop."""
    here = asyncio.get_running_loop()
    try:
        there = _idle.pop()
    except IndexError:
        there = asyncio.new_event_loop()
        threading.Thread(target=there.run_forever, name="react-agent-request", daemon=True).start()
    sending_here = replace(hosting, on_event=lambda event: _on(here, hosting.on_event(event)))
    try:
        return await _on(there, call(hosting=sending_here))
    finally:
        _idle.append(there)


async def _on(loop: asyncio.AbstractEventLoop, work: Awaitable[T]) -> T:
    async def run() -> T:
        return await work

    return await asyncio.wrap_future(asyncio.run_coroutine_threadsafe(run(), loop))
