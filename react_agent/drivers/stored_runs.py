"""Opens a run in the journal.

A run of a session waits for its turn, and is given those before it.
"""

import time
from collections.abc import Callable
from concurrent.futures import Future
from dataclasses import replace
from functools import partial

from react_agent.drivers.config import Config
from react_agent.drivers.driver import Driver
from react_agent.errors import RunBusyError
from react_agent.providers.model import backend_of
from react_agent.run.records import Run
from react_agent.run.result import Status
from react_agent.run.state import State
from react_agent.store import sessions
from react_agent.store.database import RunLock
from react_agent.store.journal import Journal
from react_agent.store.open_run import OpenRun

_POLL_SECONDS = 0.05


async def begin(journal: Journal, run: Run, config: Config, driver: Driver) -> OpenRun:
    # A run's place in its session is the one that it is stored in, so the lock comes first.
    session_lock = await _lock_session(journal, run, config, driver)
    open_run = journal.begin_or_take if config.host.run_id else journal.begin
    return await _opened(journal, partial(open_run, run), session_lock, config, driver)


async def take(
    journal: Journal, which: Run | str | None, config: Config, driver: Driver
) -> OpenRun:
    open_run = partial(_take, journal, which, config)
    return await _opened(journal, open_run, None, config, driver)


async def _opened(
    journal: Journal,
    open_run: Callable[[], OpenRun],
    session_lock: RunLock | None,
    config: Config,
    driver: Driver,
) -> OpenRun:
    opened: Future[OpenRun] = Future()
    try:
        await driver.block(lambda: opened.set_result(open_run()))
        stored = opened.result()
        session_lock = session_lock or await _lock_session(journal, stored.run, config, driver)
        if stored.run.session:
            context = _largest_context(config, stored.run)
            await driver.block(sessions.give_history, journal, stored.run, context)
    except BaseException:
        # If the task is cancelled, its thread goes on, and the run that it opens must be closed.
        opened.add_done_callback(lambda _: opened.result().close(Status.CANCELLED, None))
        if session_lock:
            session_lock.release(delete_file=False)
        raise
    stored.session_lock = session_lock
    return stored


def _largest_context(config: Config, run: Run) -> int | None:
    """The most tokens that any of the run's models can be sent, or None if that is not known."""
    contexts = [backend_of(model).context for model in config.models]
    has_other_models = config.per_run.models is None and State(run.records).configured.models
    return None if has_other_models or not all(contexts) else max(filter(None, contexts))


def _take(journal: Journal, which: Run | str | None, config: Config) -> OpenRun:
    if not isinstance(which, Run):
        return journal.take(_find(journal, which, config))
    if not which.was_loaded:
        return journal.take(which.id)
    stored = journal.begin_or_take(replace(which, records=which.records.copy()))
    records = stored.run.records
    has_gone_on_elsewhere = records == which.records[: len(records)]
    if has_gone_on_elsewhere:
        for record in which.records[len(records) :]:
            stored.append(record, None)
            records.append(record)
    return stored


def _find(journal: Journal, run_id: str | None, config: Config) -> str:
    """With no id, the latest unfinished run. Given limits, it may be one that ended at a limit."""
    or_at_limit = config.per_run.limits is not None
    if config.session is not None:
        return sessions.find(journal, config.session, run_id, or_at_limit=or_at_limit)
    return journal.latest_unfinished(or_at_limit=or_at_limit).id if run_id is None else run_id


async def _lock_session(
    journal: Journal, run: Run, config: Config, driver: Driver
) -> RunLock | None:
    deadline = time.monotonic() + config.limits.seconds
    while run.session:
        try:
            return sessions.lock(journal, run.session)
        except RunBusyError:
            if time.monotonic() > deadline:
                raise
        await driver.sleep(_POLL_SECONDS)
    return None
