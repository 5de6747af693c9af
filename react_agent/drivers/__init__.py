"""Doing what the loop asks.

The work is written once, as coroutines over the small `Driver` interface. Under `aio` they are
ordinary asyncio code. Under `sync` every await blocks instead of suspending, so no event loop is
needed.
"""
