"""Serves an agent over HTTP, and function calling to clients. It needs the `server` extra."""

from react_agent.server import extra as extra
from react_agent.server.app import create_app

__all__ = ["create_app"]
