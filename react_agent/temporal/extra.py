"""Importing this raises an error that says what to install, if the `temporal` extra is missing."""

from importlib.util import find_spec

from react_agent.errors import install_advice

if not find_spec("temporalio"):
    raise ImportError(install_advice("temporal", "Temporal"))
