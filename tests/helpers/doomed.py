"""A five-tool run that is killed at a chosen journal write.

Usage: python -m tests.helpers.doomed URL FOLDER WRITE before|after sync|async
"""

import asyncio
import itertools
import os
import signal
import sqlite3
import sys
from pathlib import Path

from react_agent import Agent, Model, tool


def make_agent(url, folder):
    def effect(name: str) -> str:
        with (folder / "effects").open("a") as file:
            print(name, file=file)
        return f"did {name}"

    tools = [tool(effect, name="send"), tool(effect, name="look", idempotent=True)]
    return Agent(Model("openai:m", base_url=url), tools=tools, store=folder / "runs.db")


def main(url, folder, write, moment, driver):
    writes, connect = itertools.count(), sqlite3.connect

    class Doomed(sqlite3.Connection):
        changes = 0

        def __exit__(self, *error):
            wrote, self.changes = self.total_changes > self.changes, self.total_changes
            due = wrote and next(writes) == int(write)
            if not due or moment == "after":
                super().__exit__(*error)
            if due:
                os.kill(os.getpid(), signal.SIGKILL)

    sqlite3.connect = lambda *args, **options: connect(*args, factory=Doomed, **options)
    agent = make_agent(url, Path(folder))
    asyncio.run(agent.arun("Go")) if driver == "async" else agent.run("Go")


if __name__ == "__main__":
    main(*sys.argv[1:])
