"""Runs on many machines, through Temporal. It needs the `temporal` extra."""

from react_agent.temporal import extra as extra
from react_agent.temporal.cluster import Cluster
from react_agent.temporal.worker import Worker

__all__ = ["Cluster", "Worker"]
