"""Serves an agent over HTTP, and function calling to existing clients. It needs the `server` extra."""

from importlib.util import find_spec

from react_agent.errors import install_advice

if not all(map(find_spec, ("fastapi", "fastapi_offline", "uvicorn"))):
    raise ImportError(install_advice("server", "The server"))

from react_agent.server.app import create_app

__all__ = ["create_app"]
