"""Serves an agent over HTTP, and function calling to existing clients. It needs the `server` extra."""

from importlib.util import find_spec

if _missing := [name for name in ("fastapi", "fastapi_offline", "uvicorn") if not find_spec(name)]:
    raise ImportError(
        f'The server needs {", ".join(_missing)}. In a clone of react-agent, run: pip install ".[server]"'
    )

from react_agent.server.app import create_app

__all__ = ["create_app"]
