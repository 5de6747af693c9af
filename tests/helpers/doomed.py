"""A five-tool run that is killed at a chosen journal write.

Usage: python -m tests.helpers.doomed URL FOLDER WRITE before|after sync|async
The journal is that of REACT_AGENT_STORE, or else a file in the folder.
"""

import asyncio
import contextlib
import itertools
import os
import signal
import sys
from pathlib import Path

from react_agent import Agent, Model, tool


def make_agent(url, folder):
    def effect(name: str) -> str:
        with (folder / "effects").open("a") as file:
            print(name, file=file)
        return f"did {name}"

    tools = [tool(effect, name="send"), tool(effect, name="look", idempotent=True)]
    store = os.environ.get("REACT_AGENT_STORE", folder / "runs.db")
    return Agent(Model("openai:m", base_url=url), tools=tools, store=store)


def main(url, folder, write, moment, driver):
    agent = make_agent(url, Path(folder))
    writes = itertools.count()
    transaction = agent.store.storage.transaction

    @contextlib.contextmanager
    def doomed(**options):
        is_due = options.get("write") and next(writes) == int(write)
        with transaction(**options) as connection:
            yield connection
            if is_due and moment == "before":
                os.kill(os.getpid(), signal.SIGKILL)
        if is_due:
            os.kill(os.getpid(), signal.SIGKILL)

    agent.store.storage.transaction = doomed
    asyncio.run(agent.arun("Go")) if driver == "async" else agent.run("Go")


if __name__ == "__main__":
    main(*sys.argv[1:])
