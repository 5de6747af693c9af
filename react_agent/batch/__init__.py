"""Answering a file of questions."""

from react_agent.batch.batch import Batch
from react_agent.batch.outcome import Summary

__all__ = ["Batch", "Summary"]
