"""Assembles the ASGI app."""

from collections.abc import Iterable, Mapping
from importlib.metadata import version
from pathlib import Path
from typing import Literal

from fastapi import Depends, FastAPI, Response
from fastapi.exceptions import RequestValidationError
from fastapi.middleware.cors import CORSMiddleware
from fastapi.responses import FileResponse
from fastapi.security import HTTPBearer
from fastapi.staticfiles import StaticFiles
from fastapi_offline import FastAPIOffline
from starlette.exceptions import HTTPException
from starlette.types import Scope

from react_agent.agent import Agent
from react_agent.errors import AgentError
from react_agent.providers.model import Model
from react_agent.server import agent_routes
from react_agent.server.encoding import handle_error
from react_agent.server.errors import OPENAPI_ERRORS, ApiError
from react_agent.server.gateway import routes as gateway
from react_agent.server.guard import AccessRules, GuardMiddleware
from react_agent.server.models import ServedModels
from react_agent.server.tasks import RunningTasks
from react_agent.support.checking import Count, Flag, checks_arguments

_HANDLED_ERRORS = (ApiError, AgentError, HTTPException, RequestValidationError)
_PAGE = Path(__file__).with_name("page")
# Even if markup got into the page, it could run nothing and send nothing.
_PAGE_HEADERS = {
    "Content-Security-Policy": "default-src 'self'; base-uri 'none'; form-action 'none'",
    "Cache-Control": "no-cache",
}


class _PageFiles(StaticFiles):
    """A browser must check these too, or after an upgrade it would mix old scripts with new."""

    async def get_response(self, path: str, scope: Scope) -> Response:
        response = await super().get_response(path, scope)
        response.headers.update(_PAGE_HEADERS)
        return response


@checks_arguments(but=("models", "token", "hosts", "origins"))
def create_app(
    agent: Agent,
    *,
    models: Mapping[str, str | Model] | None = None,
    token: str | Literal[False] | None = None,
    hosts: Iterable[str] = (),
    origins: Iterable[str] = (),
    max_runs: Count = 256,
    max_body: Count = 4_000_000,
    shared_memory: Flag = False,
) -> FastAPI:
    """Make an ASGI app that serves an agent: its HTTP API, its chat page and the gateway.

    Args:
        agent: The agent to serve. Every run has its tools, limits and journal, and its model is the
            default.
        models: More models, or aliases of the agent's, by the names that callers use.
        token: The bearer token that callers must send. With None, only this machine is served.
            False serves everyone, for an app that is behind checks of your own.
        hosts: The names by which the server is reached, besides localhost and IP addresses.
        origins: Other sites whose pages may call the server, such as `https://app.example.com`.
        max_runs: How many runs and completions may be in progress at once.
        max_body: The size of the largest request, in bytes.
        shared_memory: Whether callers may ask for memories that they share with each other.

    Returns:
        A FastAPI app, which you can run with uvicorn or mount in your own app.

    Raises:
        UsageError: An argument cannot be used.
    """
    rules = AccessRules(token, hosts, origins)
    served = ServedModels(agent.models, models or {})
    tasks = RunningTasks(max_runs)

    app = FastAPIOffline(
        title="react-agent",
        version=version("react-agent"),
        redoc_url=None,
        static_url="/docs/files",
        exception_handlers=dict.fromkeys(_HANDLED_ERRORS, handle_error),
    )
    app.state.tasks = tasks
    # The guard checks the token. This only gives the OpenAPI page its Authorize button.
    bearer = [Depends(HTTPBearer(auto_error=False))] if token else []
    runs = agent_routes.router(agent, served, tasks, shared_memory=shared_memory)
    for router in (runs, gateway.router(agent, served, tasks)):
        app.include_router(router, dependencies=bearer, responses=OPENAPI_ERRORS)

    @app.get("/health", tags=["server"])
    async def health() -> dict[str, str]:
        """Say whether the server is up. It needs no token, and asks no model."""
        return {"status": "ok"}

    @app.get("/", include_in_schema=False)
    async def page() -> FileResponse:
        return FileResponse(_PAGE / "index.html", headers=_PAGE_HEADERS)

    app.mount("/page", _PageFiles(directory=_PAGE))
    app.add_middleware(GuardMiddleware, rules=rules, max_body=max_body)
    if rules.origins:
        app.add_middleware(
            CORSMiddleware,
            allow_origins=sorted(rules.origins),
            allow_methods=["GET", "POST", "DELETE"],
            allow_headers=["*"],
            expose_headers=["Retry-After"],
        )
    return app
