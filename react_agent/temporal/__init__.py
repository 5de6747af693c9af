"""Runs on many machines, through Temporal. It needs the `temporal` extra."""

from importlib.util import find_spec

if not find_spec("temporalio"):
    raise ImportError('Temporal needs temporalio. In a clone of react-agent, run: pip install ".[temporal]"')

from react_agent.temporal.cluster import Cluster
from react_agent.temporal.worker import Worker

__all__ = ["Cluster", "Worker"]
