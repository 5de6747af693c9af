"""Runs on many machines, through Temporal. It needs the `temporal` extra."""

from importlib.util import find_spec

from react_agent.errors import install_advice

if not find_spec("temporalio"):
    raise ImportError(install_advice("temporal", "Temporal"))

from react_agent.temporal.cluster import Cluster
from react_agent.temporal.worker import Worker

__all__ = ["Cluster", "Worker"]
