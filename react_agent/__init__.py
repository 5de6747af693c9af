"""Dependable tools for any chat model, with no function calling needed."""

from react_agent import errors, events
from react_agent.agent import Agent
from react_agent.drivers.approval import Edit, Refuse
from react_agent.errors import AgentError, ToolError
from react_agent.providers.model import Model
from react_agent.run.limits import Limits
from react_agent.run.records import Reason, Usage
from react_agent.run.result import Decision, Result, Status, Step
from react_agent.toolkit.context import ToolContext
from react_agent.toolkit.tool import Tool, tool

__all__ = [
    "Agent",
    "AgentError",
    "Decision",
    "Edit",
    "Limits",
    "Model",
    "Reason",
    "Refuse",
    "Result",
    "Status",
    "Step",
    "Tool",
    "ToolContext",
    "ToolError",
    "Usage",
    "errors",
    "events",
    "tool",
]
