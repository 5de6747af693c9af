"""Reads a model's reply as one decision. docs/parser.md has the rules, and a map of these files."""

from react_agent.protocols.parser.readers import (
    FunctionsReader,
    PlainReader,
    PlanReader,
    ReactReader,
    read_call,
)

__all__ = ["FunctionsReader", "PlainReader", "PlanReader", "ReactReader", "read_call"]
