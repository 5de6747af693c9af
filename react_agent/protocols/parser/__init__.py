"""Reads a model's reply as one decision.

A reading is a pure function of the whole text. The readers add what a stream needs:
which answer text is safe to show, and when to hang up.
"""

from react_agent.protocols.parser.inputs import read_call
from react_agent.protocols.parser.readers import FunctionsReader, PlainReader, PlanReader, ReactReader

__all__ = ["FunctionsReader", "PlainReader", "PlanReader", "ReactReader", "read_call"]
