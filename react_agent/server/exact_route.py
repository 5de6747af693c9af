"""A route whose JSON body keeps the spelling of its numbers, which may be a call's arguments."""

from collections.abc import Callable, Coroutine
from typing import Any

from fastapi import Request, Response
from fastapi.routing import APIRoute

from react_agent.support import exact_json


class _ExactRequest(Request):
    async def json(self) -> Any:
        return exact_json.loads(await self.body())


class ExactRoute(APIRoute):
    def get_route_handler(self) -> Callable[[Request], Coroutine[Any, Any, Response]]:
        handle = super().get_route_handler()

        async def handle_exactly(request: Request) -> Response:
            return await handle(_ExactRequest(request.scope, request.receive))

        return handle_exactly
