"""The `react-agent` command. `entry.py` starts it, and `commands/` has its subcommands."""

from react_agent.cli.entry import main

__all__ = ["main"]
