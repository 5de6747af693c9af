"""Opens a run in the journal, and closes it.

A run of a session waits for its turn, and is given those before it.
"""

import asyncio
import time
from collections.abc import Callable
from concurrent.futures import Future
from dataclasses import replace
from functools import partial

from react_agent import errors
from react_agent.drivers.config import Config
from react_agent.drivers.driver import Driver, T
from react_agent.errors import RunBusyError, hook_failure
from react_agent.providers.model import backend_of
from react_agent.run.records import Run
from react_agent.run.result import Status, status_of
from react_agent.run.state import State
from react_agent.store import sessions
from react_agent.store.journal import Journal
from react_agent.store.open_run import OpenRun
from react_agent.store.storage import Lock
from react_agent.support.threads import in_thread

_POLL_SECONDS = 0.05


async def begin(journal: Journal, run: Run, config: Config, driver: Driver) -> OpenRun:
    host = config.host
    session_lock = None
    if run.session and not host.on_queued:  # If its turn never comes, it leaves nothing behind.
        session_lock = await _lock_session(journal, run, config, driver)
    open_run = journal.begin
    if host.run_id:
        open_run = journal.begin_once if host.begins_once else journal.begin_or_take
    try:
        stored = await _acquired(partial(open_run, run, session_lock), _cancel, driver)
    except BaseException:
        if session_lock:
            await _tidy_up(journal, partial(_release, session_lock), driver)
        raise
    stored.session_lock = session_lock
    return await _with_its_session(journal, stored, config, driver)


async def take(
    journal: Journal, which: Run | str | None, config: Config, driver: Driver
) -> OpenRun:
    stored = await _acquired(partial(_take, journal, which, config), _cancel, driver)
    return await _with_its_session(journal, stored, config, driver)


async def close(
    stored: OpenRun, status: Status, error: Exception | None, config: Config, driver: Driver
) -> None:
    assert config.recorder
    message = None if error is None else hook_failure(error) or str(error)
    closing = partial(stored.close, status, message, _kind_of(error))
    await _tidy_up(config.recorder, closing, driver)


def _kind_of(error: Exception | None) -> str | None:
    """The name of its nearest public class, such as "AuthError". A hook's own error has none."""
    if not isinstance(error, errors.AgentError) or hook_failure(error):
        return None
    return next(kind.__name__ for kind in type(error).__mro__ if kind.__name__ in errors.__all__)


async def _with_its_session(
    journal: Journal, stored: OpenRun, config: Config, driver: Driver
) -> OpenRun:
    """The run, once it has its session's turn and history. If that fails, it is closed."""
    run = stored.run
    try:
        if run.session:
            await _wait_for_turn(journal, stored, config, driver)
            await driver.block(sessions.give_history, journal, run, _largest_context(config, run))
    except BaseException:
        await _tidy_up(journal, partial(_cancel, stored), driver)
        raise
    return stored


async def _acquired(acquire: Callable[[], T], undo: Callable[[T], None], driver: Driver) -> T:
    """If the task is cancelled, its thread goes on, and what that acquires must be given up."""
    acquired: Future[T] = Future()
    try:
        await driver.block(lambda: acquired.set_result(acquire()))
    except BaseException:
        acquired.add_done_callback(lambda _: in_thread(undo, acquired.result()))
        raise
    return acquired.result()


async def _tidy_up(journal: Journal, work: Callable[[], None], driver: Driver) -> None:
    """Do some work even if the task is cancelled meanwhile, and never hold up an event loop.

    The work must be safe to do twice.
    """
    if not journal.is_remote:
        work()
        return
    try:
        await driver.block(work)
    except asyncio.CancelledError:  # Its thread may not have begun.
        in_thread(work)
        raise


def _cancel(stored: OpenRun) -> None:
    """A run that was waiting for a person still is."""
    stored.close(status_of(State(stored.run.records), Status.CANCELLED), None)


def _release(session_lock: Lock) -> None:
    session_lock.release(delete_file=False)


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
    newer = which.records[len(records) :] if has_gone_on_elsewhere else []
    try:
        for record in newer:
            stored.append(record, None)
            records.append(record)
    except BaseException:
        _cancel(stored)
        raise
    return stored


def _find(journal: Journal, run_id: str | None, config: Config) -> str:
    """With no id, the latest unfinished run. Given limits, it may be one that ended at a limit."""
    or_at_limit = config.per_run.limits is not None
    if config.session is not None:
        return sessions.find(journal, config.session, run_id, or_at_limit=or_at_limit)
    return journal.latest_unfinished(or_at_limit=or_at_limit).id if run_id is None else run_id


async def _wait_for_turn(journal: Journal, stored: OpenRun, config: Config, driver: Driver) -> None:
    """Get the session's lock. Runs that wait for it go in the order in which they were stored."""
    run = stored.run
    deadline = time.monotonic() + config.limits.seconds
    on_queued = config.host.on_queued
    while True:
        if not await driver.block(sessions.is_behind_another, journal, run):
            if not stored.session_lock:
                stored.session_lock = await _try_session_lock(journal, run, stored.lock, driver)
            if stored.session_lock:
                return
        elif stored.session_lock:  # The earlier run needs it.
            held = stored.session_lock
            stored.session_lock = None
            await _tidy_up(journal, partial(_release, held), driver)
        if on_queued:
            await on_queued(run.id)
            on_queued = None
        await _pause(deadline, driver)


async def _lock_session(journal: Journal, run: Run, config: Config, driver: Driver) -> Lock:
    """For a run that is not stored yet."""
    deadline = time.monotonic() + config.limits.seconds
    while not (lock := await _try_session_lock(journal, run, None, driver)):
        await _pause(deadline, driver)
    return lock


async def _try_session_lock(
    journal: Journal, run: Run, run_lock: Lock | None, driver: Driver
) -> Lock | None:
    lock = partial(sessions.lock, journal, str(run.session), run_lock)
    try:
        return await _acquired(lock, _release, driver) if journal.is_remote else lock()
    except RunBusyError:
        return None


async def _pause(deadline: float, driver: Driver) -> None:
    if time.monotonic() > deadline:
        raise RunBusyError(sessions.BUSY)
    await driver.sleep(_POLL_SECONDS)
