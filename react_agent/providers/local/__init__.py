"""The embedded model: find or fetch a GGUF file, and serve it on loopback."""

from react_agent.providers.local.backend import LocalBackend

__all__ = ["LocalBackend"]
