"""Answers a whole file of questions, and continues where it stopped if it is interrupted."""

from react_agent.batch.batch import Batch
from react_agent.batch.outcome import Summary

__all__ = ["Batch", "Summary"]
