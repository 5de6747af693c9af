"""Answering rows in this process."""

import contextlib
import logging
import os
from collections.abc import AsyncIterator
from dataclasses import replace
from functools import partial
from pathlib import Path

from react_agent.agent import Agent
from react_agent.batch.outcome import Answer, Outcome
from react_agent.drivers.config import Hosting
from react_agent.errors import RunBusyError, StoreError
from react_agent.providers.model import backend_of
from react_agent.run.state import State
from react_agent.store.journal import Journal
from react_agent.support.threads import off_loop

_log = logging.getLogger("react_agent")


class Local:
    def __init__(self, agent: Agent, hosting: Hosting, spare_journal: Path) -> None:
        """`spare_journal` is for an agent that has none: only a recorded run survives a kill."""
        self._agent, self._hosting = agent, hosting
        self._spare = spare_journal
        self.scope: str | None = None
        self.place = os.fspath(agent.store) if agent.store else ""
        self.slots = backend_of(agent.model).slots
        self.setup = {
            "model": agent.model.name,
            "tools": ", ".join(sorted(tool.name for tool in agent.tools)),
            "instructions": agent.instructions,
            "protocol": agent.protocol,
            "language": agent.language or "",
        }

    @contextlib.asynccontextmanager
    async def connect(self, other_places: list[str]) -> AsyncIterator[Answer]:
        await off_loop(backend_of(self._agent.model).prepare)
        with contextlib.ExitStack() as opened:
            own = self._agent.store or opened.enter_context(contextlib.closing(Journal(self._spare)))
            others = []
            for place in other_places:
                if (path := Path(place or self._spare)).is_file():
                    others.append(opened.enter_context(contextlib.closing(Journal(path))))
                elif place:
                    _log.warning(
                        f"Rows that were left unfinished in {place} cannot be found, and start over."
                    )
            yield partial(self._answer, own, others)

    async def _answer(
        self, own: Journal, others: list[Journal], run_id: str, question: str
    ) -> tuple[Outcome, bool]:
        journal = next((each for each in others if each.has(run_id)), own)
        hosting = replace(self._hosting, journal=journal, run_id=run_id)
        try:
            return Outcome.of(await self._agent.arun(question, hosting=hosting)), False
        except RunBusyError as error:
            return Outcome.failure(error), False
        except StoreError:
            raise
        except Exception as error:
            run = await off_loop(journal.load, run_id)
            return Outcome.failure(error, State(run.records).usage), False
