"""Importing this raises an error that says what to install, if the `server` extra is missing."""

from importlib.util import find_spec

from react_agent.errors import install_advice

if not all(map(find_spec, ("fastapi", "fastapi_offline", "uvicorn"))):
    raise ImportError(install_advice("server", "The server"))
