"""Replaces `<!-- help in LOCALE -->` in a page with the `--help` of every command.

The command takes its language from the environment, so this file runs itself in that locale.
"""

import os
import re
import subprocess
import sys
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING

import click

from react_agent.cli import entry

if TYPE_CHECKING:
    from sphinx.application import Sphinx

MARKER = re.compile(r"<!-- help in (?P<locale>\w+) -->")


def fill_in(app: "Sphinx", page: str, source: list[str]) -> None:
    source[0] = MARKER.sub(lambda marker: help_in(marker["locale"]), source[0])


def help_in(locale: str) -> str:
    # An empty folder keeps the builder's own .env and saved settings out of the manual.
    with TemporaryDirectory() as folder:
        settings = {
            "LANGUAGE": locale,
            "LC_ALL": f"{locale}.UTF-8",
            "COLUMNS": "88",
            "PYTHONUTF8": "1",
            "REACT_AGENT_HOME": folder,
        }
        return subprocess.check_output(
            [sys.executable, __file__], cwd=folder, env=os.environ | settings, encoding="utf-8"
        )


def print_help(command: click.Command, words: list[str]) -> None:
    """Print a Markdown section for the command, and one for each of its subcommands."""
    level = "###" if len(words) > 2 else "##"
    print(f"{level} {' '.join(words)}\n\n````text", flush=True)
    sys.argv = [*words, "--help"]
    try:
        entry.main()
    except SystemExit as stop:
        if stop.code:
            raise
    print("````\n")
    if isinstance(command, click.Group):
        context = click.Context(command)
        for name in command.list_commands(context):
            print_help(command.get_command(context, name), [*words, name])


def setup(app: "Sphinx") -> None:
    app.connect("source-read", fill_in)


if __name__ == "__main__":
    print_help(entry.command, ["react-agent"])
