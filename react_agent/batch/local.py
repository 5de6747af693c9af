"""Answering rows in this process."""

import contextlib
from collections.abc import AsyncIterator
from functools import partial
from pathlib import Path

from react_agent.batch.outcome import Answer, Outcome
from react_agent.config import Config
from react_agent.drivers import aio, sessions
from react_agent.drivers.runner import prepare
from react_agent.errors import RunBusyError, StoreError
from react_agent.providers.model import backend_of
from react_agent.records import Run
from react_agent.state import State
from react_agent.store.journal import Journal
from react_agent.threads import off_loop


class Local:
    def __init__(self, config: Config, spare_journal: Path) -> None:
        """`spare_journal` is for an agent that has none: only a recorded run survives a kill."""
        self._config = config
        self._spare = Journal(spare_journal)
        self._journal = config.journal or self._spare
        self.scope: str | None = None
        self.slots = backend_of(config.model).slots
        self.setup = {
            "model": config.model.name,
            "tools": ", ".join(sorted(tool.name for tool in config.tools)),
            "instructions": config.instructions,
            "protocol": config.protocol.name,
        }

    @contextlib.asynccontextmanager
    async def connect(self) -> AsyncIterator[Answer]:
        await aio.run(lambda driver: prepare(driver, self._config))
        try:
            yield self._answer
        finally:
            self._spare.close()

    async def _answer(self, run_id: str, question: str) -> tuple[Outcome, bool]:
        session = partial(sessions.ensure, self._config, self._journal, Run(run_id, question))
        try:
            return Outcome.of(await aio.run(session)), False
        except RunBusyError as error:
            return Outcome.failure(error), False
        except StoreError:
            raise
        except Exception as error:
            run = await off_loop(self._journal.load, run_id)
            return Outcome.failure(error, State(run.records).usage), False
