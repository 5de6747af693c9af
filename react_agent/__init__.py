"""Dependable tools for any chat model, with no function calling needed."""

from react_agent import errors, events
from react_agent.agent import Agent
from react_agent.drivers.approval import Edit, Refuse
from react_agent.drivers.hooks import Hook, HookContext, Stop
from react_agent.errors import AgentError, ToolError
from react_agent.providers.model import Model
from react_agent.run.limits import Limits
from react_agent.run.records import Reason
from react_agent.run.result import Decision, Result, Status, Step
from react_agent.support.source import Source
from react_agent.toolkit.context import ToolContext
from react_agent.toolkit.tool import Tool, tool
from react_agent.usage import Usage

__all__ = [
    "Agent",
    "AgentError",
    "Decision",
    "Edit",
    "Hook",
    "HookContext",
    "Limits",
    "Model",
    "Reason",
    "Refuse",
    "Result",
    "Source",
    "Status",
    "Step",
    "Stop",
    "Tool",
    "ToolContext",
    "ToolError",
    "Usage",
    "errors",
    "events",
    "tool",
]
